/* Files that the ranks of another program wrote, one each: STEM.00000, STEM.00001 and so on. Any
 * may have .gz added. */
#ifndef SPARGO_BASE_IO_FILE_SET_H
#define SPARGO_BASE_IO_FILE_SET_H

#include "base/io/input.h"

#include <limits.h>

struct file_set {
  const char *path; /* of any of them */
  int stem_length;  /* or -1 if the path has no number, and is the only file */
  int64_t count;
};

/* One of a set's files, open. */
struct member {
  struct arena arena;
  struct input input;
  char path[PATH_MAX];
};

/* The file to open for `path`: itself, or else the first of a set with that stem. */
spargo_status find_file(struct arena *arena, const char *path, const char **found);

bool is_numbered(const char *path);
/* Collective. The set that holds `path`, as rank 0 sees it. */
spargo_status file_set_find(spargo_context *context, const char *path, struct file_set *set);
void file_set_name(const struct file_set *set, int64_t number, char path[PATH_MAX]);

/* Leaves the input at the start of the text. */
spargo_status member_open(const struct file_set *set, int64_t number, struct member *member);
void member_close(struct member *member);

#define MEMBER(name, owner)                                                                        \
  struct member name __attribute__((cleanup(member_close))) = {.arena.context = (owner)}

#endif
