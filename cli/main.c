/* The spargo command. See docs/command.md. */
#include "command.h"
#include "save.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void run(struct command *command) {
  check(spargo_context_create(MPI_COMM_WORLD, command->settings, &command->context));
  /* The context has taken these as its defaults. Left set, they would undo each change of format.
   */
  unsetenv("SPARGO_OPTIONS");
  check_outputs(command);
  command->run(command);
  if (integer_at(spargo_context_settings(command->context), "profile")) add_profile(command);
  check(spargo_context_destroy(&command->context));
  if (command->rank == 0) print_results(&command->results, command->json);
}

int main(int count, char **arguments) {
  signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is an error, with no file left behind */
  int threading;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
  struct command command = {.repeat = 1, .columns = 1};
  MPI_Comm_rank(MPI_COMM_WORLD, &command.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &command.ranks);
  parse_arguments(count, arguments, &command);
  if (command.run) run(&command);
  free_results(&command.results);
  free(command.settings);
  if (combine_over_ranks(fflush(stdout) || ferror(stdout), MPI_MAX))
    quit(EXIT_NO_RESOURCES, "cannot write to standard output");
  MPI_Finalize();
  return command.exit_status;
}
