#include "base/io/input.h"

#include "base/io/numbers.h"
#include "base/layout/arrays.h"
#include "env/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  WINDOW_BYTES = 16 << 20, /* unless a line is longer */
  THREAD_BYTES = 1 << 19,  /* the least that is worth a thread's while to read */
  SMALL_BYTES = 1 << 16,
  BEST_COMPRESSION = 1032 /* of deflate */
};

spargo_status input_open(struct arena *arena, const char *path, struct input *input) {
  *input = (struct input){
      .arena = arena, .path = path, .threads = MAXIMUM(arena->context->host_stream.width, 1)};
  struct stat file;
  REQUIRE(!stat(path, &file), "cannot open %s: %s", path, strerror(errno));
  REQUIRE(S_ISREG(file.st_mode), "cannot read %s: it is %s", path,
          S_ISDIR(file.st_mode) ? "a folder" : "a pipe or a device; save the data in a file");
  input->descriptor = open(path, O_RDONLY | O_CLOEXEC);
  REQUIRE(input->descriptor >= 0, "cannot open %s: %s", path, strerror(errno));
  input->gzip = gzdopen(input->descriptor, "r");
  if (!input->gzip) {
    close(input->descriptor);
    return FAIL(SPARGO_OUT_OF_MEMORY, "cannot open %s: out of memory", path);
  }
  gzbuffer(input->gzip, SMALL_BYTES);
  input->compressed = !gzdirect(input->gzip);
  input->stored_bytes = file.st_size;
  input->most_bytes = file.st_size * (input->compressed ? BEST_COMPRESSION : 1);
  input->capacity = MINIMUM(WINDOW_BYTES, input->most_bytes + 1);
  return HOST_ARRAY(arena, input->window, input->capacity + 1 + NUMBER_PADDING);
}

void input_close(struct input *input) {
  if (input->gzip) gzclose(input->gzip);
  input->gzip = NULL;
}

static spargo_status fail_to_read(const struct input *input, int code) {
  return FAIL(code == ENOMEM ? SPARGO_OUT_OF_MEMORY : SPARGO_SYSTEM_FAILURE, "cannot read %s: %s",
              input->path, strerror(code));
}

static spargo_status read_compressed(struct input *input, int64_t offset, int64_t bytes,
                                     void *target, int64_t *got) {
  if (gzseek(input->gzip, offset, SEEK_SET) >= 0)
    *got = (int64_t)gzfread(target, 1, (size_t)bytes, input->gzip);
  int code;
  gzerror(input->gzip, &code);
  if (code == Z_ERRNO || code == Z_MEM_ERROR)
    return fail_to_read(input, code == Z_ERRNO ? errno : ENOMEM);
  REQUIRE(code == Z_OK, "%s: the gzip data is %s; copy or download the file again", input->path,
          code == Z_BUF_ERROR ? "cut short" : "damaged");
  return SPARGO_SUCCESS;
}

/* Returns an errno. */
static int read_fully(int descriptor, int64_t offset, int64_t bytes, char *target) {
  for (int64_t done = 0; done < bytes;) {
    ssize_t more = pread(descriptor, target + done, (size_t)(bytes - done), offset + done);
    if (more < 0 && errno == EINTR) continue;
    if (more <= 0) return more ? errno : ENODATA;
    done += more;
  }
  return 0;
}

spargo_status input_read(struct input *input, int64_t offset, int64_t bytes, void *target,
                         int64_t *got) {
  *got = 0;
  if (input->compressed) return read_compressed(input, offset, bytes, target, got);
  bytes = MAXIMUM(0, MINIMUM(bytes, input->stored_bytes - offset));
  int code = 0;
  PARALLEL_FOR(bytes > THREAD_BYTES ? input->threads : 1, reduction(max : code))
  for (int64_t start = 0; start < bytes; start += THREAD_BYTES) {
    int ours = read_fully(input->descriptor, offset + start, MINIMUM(THREAD_BYTES, bytes - start),
                          (char *)target + start);
    code = MAXIMUM(code, ours);
  }
  *got = bytes;
  return code ? fail_to_read(input, code) : SPARGO_SUCCESS;
}

spargo_status input_size(struct input *input, int64_t *size) {
  *size = input->compressed ? gztell(input->gzip) : input->stored_bytes;
  for (int64_t got = input->compressed; got; *size += got) {
    char ignored[SMALL_BYTES / 4];
    TRY(input_read(input, *size, sizeof ignored, ignored, &got));
  }
  return SPARGO_SUCCESS;
}

void input_seek(struct input *input, int64_t offset) {
  input->next = offset - input->window_offset;
  if (input->next >= 0 && input->next <= input->whole) return;
  input->window_offset = offset;
  input->next = input->whole = input->filled = 0;
}

static spargo_status widen_window(struct input *input) {
  int64_t bytes = 2 * input->capacity + 1 + NUMBER_PADDING;
  TRY(array_grow(input->arena, MEMORY_HOST, input->filled, bytes, 1, &input->window));
  input->capacity *= 2;
  return SPARGO_SUCCESS;
}

/* Leaves at least one whole line in the window, unless the file has ended. */
static spargo_status refill(struct input *input, int64_t bytes) {
  if (input->next < input->whole) return SPARGO_SUCCESS;
  memmove(input->window, input->window + input->next, (size_t)(input->filled - input->next));
  input->window_offset += input->next;
  input->filled -= input->next;
  input->next = input->whole = 0;
  for (int64_t got = 1; got && !input->whole;) {
    if (input->filled == input->capacity) TRY(widen_window(input));
    char *window = input->window;
    int64_t before = input->filled, wanted = MINIMUM(bytes, input->capacity - before);
    TRY(input_read(input, input->window_offset + before, wanted, window + before, &got));
    input->filled += got;
    if (!got && before) window[input->filled++] = '\n';
    /* A CR that was read last may be half of a CRLF. */
    int64_t whole = input->filled - (got && window[input->filled - 1] == '\r');
    int64_t searched = MAXIMUM(before - 1, 0);
    while (whole > searched && !is_line_end(window[whole - 1])) whole--;
    if (whole > searched) input->whole = whole;
  }
  return SPARGO_SUCCESS;
}

spargo_status input_line(struct input *input, struct span *line) {
  *line = (struct span){NULL, NULL};
  TRY(refill(input, SMALL_BYTES));
  if (input->next == input->whole) return SPARGO_SUCCESS;
  line->begin = input->window + input->next;
  line->end = skip_line(line->begin) - 1;
  input->next = line->end + 1 - input->window;
  input->next += input->next < input->whole && line->end[0] == '\r' && line->end[1] == '\n';
  return SPARGO_SUCCESS;
}

spargo_status input_lines(struct input *input, int64_t limit, struct span *lines) {
  *lines = (struct span){NULL, NULL};
  if (input_position(input) >= limit) return SPARGO_SUCCESS;
  TRY(refill(input, MAXIMUM(limit - input_position(input), SMALL_BYTES)));
  if (input->next == input->whole) return SPARGO_SUCCESS;
  int64_t last = MINIMUM(input->whole, limit - input->window_offset) - 1;
  *lines = (struct span){input->window + input->next, skip_line(input->window + last)};
  input->next = lines->end - input->window;
  return SPARGO_SUCCESS;
}

spargo_status input_seek_part(struct input *input, int64_t end, int64_t part, int64_t parts,
                              int64_t *limit) {
  *limit = end;
  if (parts == 1) return SPARGO_SUCCESS;
  int64_t start = input_position(input);
  if (end == INT64_MAX) TRY(input_size(input, &end));
  int64_t bytes = MAXIMUM(end - start, 0);
  int64_t ours = start + share_start(bytes, part, parts);
  *limit = start + share_start(bytes, part + 1, parts);
  if (ours == start) return SPARGO_SUCCESS;
  struct span theirs;
  input_seek(input, ours - 1);
  return input_line(input, &theirs);
}

struct word take_word(const char **cursor) {
  struct word word = {""};
  const char *end = skip_word(*cursor);
  for (int i = 0; i < end - *cursor && i + 1 < LENGTH_OF(word.text); i++)
    word.text[i] = (char)((*cursor)[i] | ' ');
  *cursor = skip_blanks(end);
  return word;
}

struct excerpt excerpt_of(const char *begin, const char *end) {
  struct excerpt excerpt = {""};
  size_t used = 0;
  for (; begin < end && used + 8 < sizeof excerpt.text; begin++) {
    unsigned char byte = *begin == '\t' ? ' ' : (unsigned char)*begin;
    used +=
        (size_t)snprintf(excerpt.text + used, 5, byte < ' ' || byte > '~' ? "\\x%02X" : "%c", byte);
  }
  if (begin < end) snprintf(excerpt.text + used, 4, "...");
  return excerpt;
}

/* Lines are counted only here, so that a rank can start reading in the middle of a file. */
void input_locate_error(struct input *input, int64_t offset) {
  int64_t line = 1;
  char previous = '\0';
  for (int64_t done = 0, got = 1; got && done < offset; done += got) {
    char bytes[SMALL_BYTES / 4];
    if (input_read(input, done, MINIMUM((int64_t)sizeof bytes, offset - done), bytes, &got)) return;
    for (int64_t i = 0; i < got; previous = bytes[i++])
      line += bytes[i] == '\r' || (bytes[i] == '\n' && previous != '\r');
  }
  error_format("%s, line %" PRId64 ": %s", input->path, line, spargo_last_error());
}
