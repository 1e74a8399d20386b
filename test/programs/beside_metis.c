/* A partition leaves the program's signal handlers and random numbers as they were, and a SIGTERM
 * that arrives meanwhile reaches its handler. Usage: beside_metis SETTINGS */
#include "tridiagonal.h"

#include <signal.h>

static volatile sig_atomic_t terminations;
static bool interrupts;

static void count_termination(int signal, siginfo_t *details, void *unused) {
  (void)unused;
  terminations += signal == SIGTERM && details->si_signo == SIGTERM;
}

/* Replaces the C library's, which METIS calls as it works. */
__attribute__((visibility("default"))) int rand(void) {
  if (interrupts) {
    interrupts = false;
    raise(SIGTERM);
  }
  return (int)random();
}

static void expect_handler(int signal, const struct sigaction *wanted) {
  struct sigaction found;
  EXPECT(!sigaction(signal, NULL, &found));
  EXPECT(found.sa_sigaction == wanted->sa_sigaction && found.sa_flags == wanted->sa_flags);
  EXPECT(sigismember(&found.sa_mask, SIGUSR1));
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  MPI_Init(NULL, NULL);
  spargo_context *context;
  SUCCEEDS(spargo_context_create(MPI_COMM_WORLD, arguments[1], &context));
  struct example example = create_example(context);
  struct sigaction ours = {.sa_sigaction = count_termination, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaddset(&ours.sa_mask, SIGUSR1);
  EXPECT(!sigaction(SIGTERM, &ours, NULL) && !sigaction(SIGABRT, &ours, NULL));
  EXPECT(!sigaction(SIGTERM, NULL, &ours));

  int64_t first_indices[2];
  srandom(7);
  long drawn = random();
  for (int round = 0; round < 2; round++) {
    spargo_layout *layout;
    int signals = round && !reported(context, "rank");
    interrupts = signals;
    srandom(7);
    SUCCEEDS(spargo_layout_create_from_graph(example.matrix, &layout));
    EXPECT(random() == drawn && terminations == signals);
    expect_handler(SIGTERM, &ours);
    expect_handler(SIGABRT, &ours);
    SUCCEEDS(spargo_layout_to_global(layout, 1, (int64_t[]){0}, &first_indices[round]));
    SUCCEEDS(spargo_layout_destroy(&layout));
  }
  EXPECT(first_indices[0] == first_indices[1]);
  destroy_example(&example);
  SUCCEEDS(spargo_context_destroy(&context));
  MPI_Finalize();
  puts("passed");
}
