/* Holds many contexts at once, each with a small system, and ends them from the oldest on.
 * Usage: many_contexts SETTINGS COUNT */
#include "tridiagonal.h"

int main(int count, char **arguments) {
  EXPECT(count == 3);
  long held = strtol(arguments[2], NULL, 10);
  struct example *examples = calloc((size_t)held, sizeof *examples);
  /* The second round starts once all that the first one shared is gone. */
  for (int round = 0; round < 2; round++, held = 2) {
    for (long i = 0; i < held; i++) {
      spargo_context *context = serial_context(arguments[1]);
      examples[i] = create_example(context);
      SUCCEEDS(spargo_context_destroy(&context));
    }
    for (long i = 0; i < held; i++) {
      if (i % 97 == 0 || i == held - 1) solve_and_check(&examples[i]);
      destroy_example(&examples[i]);
    }
  }
  free(examples);
  puts("passed");
}
