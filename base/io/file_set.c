#include "base/io/file_set.h"

#include "base/io/numbers.h"
#include "env/communication.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEAST_DIGITS = 5, MOST_NUMBER_DIGITS = 9 };

static int measure_stem(const char *path) {
  int end = (int)strnlen(path, PATH_MAX);
  if (end > 3 && !strcmp(path + end - 3, ".gz")) end -= 3;
  int start = end;
  while (start > 0 && is_digit(path[start - 1])) start--;
  int digits = end - start;
  if (!start || path[start - 1] != '.' || digits < LEAST_DIGITS) return -1;
  return digits == LEAST_DIGITS || (digits <= MOST_NUMBER_DIGITS && path[start] != '0') ? start - 1
                                                                                        : -1;
}

bool is_numbered(const char *path) { return measure_stem(path) >= 0; }

static bool name_member(const struct file_set *set, int64_t number, bool gzipped, char *path) {
  return snprintf(path, PATH_MAX, "%.*s.%05" PRId64 "%s", set->stem_length, set->path, number,
                  gzipped ? ".gz" : "") < PATH_MAX &&
         !access(path, F_OK);
}

/* Of a file that is there in both forms, takes that of the set's own path. */
static bool find_member(const struct file_set *set, int64_t number, char *path) {
  bool gzipped = set->path[set->stem_length] && !is_digit(set->path[strlen(set->path) - 1]);
  return name_member(set, number, gzipped, path) || name_member(set, number, !gzipped, path) ||
         name_member(set, number, gzipped, path);
}

void file_set_name(const struct file_set *set, int64_t number, char path[PATH_MAX]) {
  if (set->stem_length < 0)
    snprintf(path, PATH_MAX, "%s", set->path);
  else
    find_member(set, number, path);
}

spargo_status find_file(struct arena *arena, const char *path, const char **found) {
  *found = path;
  if (!access(path, F_OK)) return SPARGO_SUCCESS;
  char *first;
  TRY(HOST_ARRAY(arena, first, PATH_MAX));
  struct file_set set = {.path = path, .stem_length = (int)strnlen(path, PATH_MAX)};
  if (set.stem_length < PATH_MAX && find_member(&set, 0, first)) *found = first;
  return SPARGO_SUCCESS;
}

static spargo_status count_members(struct file_set *set) {
  char missing[PATH_MAX], later[PATH_MAX];
  for (set->count = 0; find_member(set, set->count, missing);) set->count++;
  int64_t named = strtoll(set->path + set->stem_length + 1, NULL, 10);
  REQUIRE(named < set->count && !find_member(set, set->count + 1, later),
          "%s is one of a file for each rank, but %s is missing", set->path, missing);
  return SPARGO_SUCCESS;
}

spargo_status file_set_find(spargo_context *context, const char *path, struct file_set *set) {
  *set = (struct file_set){.path = path, .stem_length = measure_stem(path), .count = 1};
  if (set->stem_length >= 0 && !context->rank) TRY(count_members(set));
  return ranks_broadcast(context, 0, &set->count, sizeof set->count);
}

spargo_status member_open(const struct file_set *set, int64_t number, struct member *member) {
  char head[3] = "";
  int64_t got;
  file_set_name(set, number, member->path);
  TRY(input_open(&member->arena, member->path, &member->input));
  TRY(input_read(&member->input, 0, sizeof head, head, &got));
  input_seek(&member->input, byte_order_mark_length(head));
  return SPARGO_SUCCESS;
}

void member_close(struct member *member) {
  input_close(&member->input);
  arena_release(&member->arena);
}
