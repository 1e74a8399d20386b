/* spargo convert */
#include "matrix.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The file need not exist yet, but its folder does. */
static void resolve(const char *path, char resolved[2 * PATH_MAX]) {
  if (realpath(path, resolved)) return;
  char copy[PATH_MAX], folder[PATH_MAX];
  const char *slash = strrchr(path, '/');
  snprintf(copy, sizeof copy, "%s", path);
  snprintf(resolved, (size_t)2 * PATH_MAX, "%s/%s", realpath(dirname(copy), folder) ? folder : copy,
           slash ? slash + 1 : path);
}

static bool is_same_place(const char *a, const char *b) {
  char first[2 * PATH_MAX], second[2 * PATH_MAX];
  resolve(a, first);
  resolve(b, second);
  return !strcmp(first, second);
}

void run_convert(struct command *command) {
  check(spargo_file_check_writable(command->context, command->output));
  if (command->rhs_output) {
    check(spargo_file_check_writable(command->context, command->rhs_output));
    if (is_same_place(command->output, command->rhs_output))
      quit(EXIT_BAD_INPUT, "--rhs-output needs another file than the matrix's");
  }
  spargo_vector *rhs;
  spargo_matrix *matrix = load_matrix(command, &rhs);
  if (command->rhs_output && !rhs)
    quit(EXIT_BAD_INPUT, "%s holds no right-hand side for --rhs-output",
         command->problem ? command->problem : command->input);

  check(spargo_matrix_write(matrix, command->output));
  add_text(&command->results, "output", command->output);
  if (command->rhs_output) {
    check(spargo_vector_write(rhs, command->rhs_output));
    add_text(&command->results, "rhs_output", command->rhs_output);
  } else if (rhs) {
    add_text(&command->results, "advice",
             "the file also holds a right-hand side, which --rhs-output FILE writes");
  }
  check(spargo_vector_destroy(&rhs));
  check(spargo_matrix_destroy(&matrix));
}
