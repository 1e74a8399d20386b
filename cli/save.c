#include "save.h"

#include "vectors.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum role { INPUT, GUESS, SOLUTION, DATA, TEXT }; /* outputs from SOLUTION on */

struct named_file {
  const char *flag, *path;
  enum role role;
  const char *ending; /* of text */
};

static void check_writable(const struct command *command, const struct named_file *output) {
  if (output->role != TEXT) {
    check(spargo_file_check_writable(command->context, output->path));
    return;
  }
  const char *ending = strrchr(output->path, '.');
  if (!ending || strcasecmp(ending, output->ending) != 0)
    quit(EXIT_BAD_INPUT, "cannot write %s: end its name with %s", output->path, output->ending);
  check(spargo_file_write_text(command->context, output->path, NULL));
}

static void check_apart(const struct command *command, const struct named_file *output,
                        const struct named_file *other) {
  if (!other->path || (output->role == SOLUTION && other->role == GUESS)) return;
  int same;
  check(spargo_file_is_same(command->context, output->path, other->path, &same));
  if (same)
    quit(EXIT_BAD_INPUT, "%s %s would replace %s %s; it needs another file", output->flag,
         output->path, other->flag, other->path);
}

static const char *unless_built_in(const char *vector) {
  return vector && is_built_in_vector(vector) ? NULL : vector;
}

void check_outputs(const struct command *command) {
  const struct path_list axes = list_axis_files(command->coordinates);
  const struct named_file files[] = {
      {"the matrix", command->input, .role = INPUT},
      {"--rhs", unless_built_in(command->rhs), .role = INPUT},
      {"--null-space", unless_built_in(command->null_space), .role = INPUT},
      {"--near-null-space", command->near_null_space, .role = INPUT},
      {"--coordinates", axes.count > 0 ? axes.paths[0] : NULL, .role = INPUT},
      {"--coordinates", axes.count > 1 ? axes.paths[1] : NULL, .role = INPUT},
      {"--coordinates", axes.count > 2 ? axes.paths[2] : NULL, .role = INPUT},
      {"--fields", command->fields, .role = INPUT},
      {"--gradient", command->gradient, .role = INPUT},
      {"--schur-complement", command->schur_complement, .role = INPUT},
      {"--mass", command->mass, .role = INPUT},
      {"--constraints", unless_built_in(command->constraints), .role = INPUT},
      {"--guess", command->guess, .role = GUESS},
      {"the output", command->output, .role = SOLUTION},
      {"--rhs-output", command->rhs_output, .role = DATA},
      {"--values", command->values, .role = TEXT, .ending = ".csv"},
      {"--history", command->history, .role = TEXT, .ending = ".csv"},
      {"--plot", command->plot, .role = TEXT, .ending = ".svg"},
      {"--spy", command->spy, .role = TEXT, .ending = ".svg"},
  };
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
    if (!files[i].path || files[i].role < SOLUTION) continue;
    check_writable(command, &files[i]);
    for (size_t j = 0; j < i; j++) check_apart(command, &files[i], &files[j]);
  }
}

void save_file(const struct command *command, const char *path,
               void (*print)(FILE *file, const void *contents), const void *contents) {
  char *text = NULL;
  size_t length;
  if (command->rank == 0) {
    FILE *stream = open_memstream(&text, &length);
    if (!stream) abort_for_memory();
    print(stream, contents);
    if (ferror(stream) || fclose(stream) || !text) abort_for_memory();
  }
  check(spargo_file_write_text(command->context, path, text));
  free(text);
}
