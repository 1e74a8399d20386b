/* The bytes and lines of a file that may be gzipped. Offsets count uncompressed bytes. All local.
 */
#ifndef SPARGO_BASE_IO_INPUT_H
#define SPARGO_BASE_IO_INPUT_H

#include "env/context.h"

#include <string.h>
#include <zlib.h>

struct span {
  const char *begin, *end;
};

struct input {
  struct arena *arena;
  const char *path;
  int threads;
  int descriptor;
  gzFile gzip;
  bool compressed;
  int64_t stored_bytes;
  int64_t most_bytes; /* that it could hold, to test a header's claims before believing them */

  /* A window on the text. Whole lines lie from `next` to `whole`, and part of one may follow. */
  char *window;
  int64_t capacity, window_offset, next, whole, filled;
};

spargo_status input_open(struct arena *arena, const char *path, struct input *input);
/* Accepts a zeroed input. */
void input_close(struct input *input);

/* Decompresses the rest of a gzipped file, which also tests its checksum. */
spargo_status input_size(struct input *input, int64_t *size);
/* `*got` is less than `bytes` only at the end of the file. */
spargo_status input_read(struct input *input, int64_t offset, int64_t bytes, void *target,
                         int64_t *got);

/* Lines end at LF, CRLF or CR, and the last gets an end if it has none. A span lasts until the next
 * call, and has a null `begin` at the end of the file. */
void input_seek(struct input *input, int64_t offset);
/* The next line, without its end. */
spargo_status input_line(struct input *input, struct span *line);
/* As many lines as the window holds, of those that begin before `limit`. */
spargo_status input_lines(struct input *input, int64_t limit, struct span *lines);

/* Where a rank's even share of `total` things starts. */
static inline int64_t share_start(int64_t total, int64_t rank, int64_t ranks) {
  return total / ranks * rank + MINIMUM(rank, total % ranks);
}

/* Divides the bytes from here to `end`, which is INT64_MAX for the file's, into even parts. Moves
 * to the lines of one: those that begin in it, before `*limit`. */
spargo_status input_seek_part(struct input *input, int64_t end, int64_t part, int64_t parts,
                              int64_t *limit);

/* Moves to this rank's part. */
static inline spargo_status input_seek_share(struct input *input, int64_t end, int64_t *limit) {
  const spargo_context *context = input->arena->context;
  return input_seek_part(input, end, context->rank, context->ranks, limit);
}

static inline int64_t input_offset(const struct input *input, const char *place) {
  return input->window_offset + (place - input->window);
}

static inline int64_t input_position(const struct input *input) {
  return input->window_offset + input->next;
}

static inline int byte_order_mark_length(const char head[3]) {
  return memcmp(head, "\xEF\xBB\xBF", 3) ? 0 : 3;
}

static inline bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }
static inline bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

static inline const char *skip_blanks(const char *text) {
  while (is_blank(*text)) text++;
  return text;
}

static inline const char *skip_word(const char *text) {
  while (!is_blank(*text) && !is_line_end(*text)) text++;
  return text;
}

static inline struct span word_at(const char *text) { return (struct span){text, skip_word(text)}; }

static inline const char *skip_line(const char *text) {
  while (!is_line_end(*text)) text++;
  return text + 1;
}

struct word {
  char text[24];
};

/* In lower case, and empty at the end of the line. */
struct word take_word(const char **cursor);

/* The start of a file's text, made fit for a message. */
struct excerpt {
  char text[64];
};
struct excerpt excerpt_of(const char *begin, const char *end);

/* Puts the path, and the line that holds `offset`, before this thread's error message. */
void input_locate_error(struct input *input, int64_t offset);

#define FAIL_AT(input, offset, ...)                                                                \
  (error_format(__VA_ARGS__), input_locate_error(input, offset), SPARGO_BAD_INPUT)

#define REQUIRE_AT(condition, input, offset, ...)                                                  \
  do {                                                                                             \
    if (!(condition)) return FAIL_AT(input, offset, __VA_ARGS__);                                  \
  } while (0)

#endif
