/* What the parts of the spargo command share. */
#ifndef SPARGO_CLI_COMMAND_H
#define SPARGO_CLI_COMMAND_H

#include "results.h"

#include <spargo.h>

enum { EXIT_NOT_CONVERGED = 1, EXIT_BAD_INPUT = 2, EXIT_NO_RESOURCES = 3 };

struct command {
  void (*run)(struct command *command);
  /* From the arguments. Text that was not given is null. */
  const char *input, *output, *problem, *rhs, *guess, *damping, *formats, *spy, *rhs_output;
  const char *null_space, *near_null_space, *coordinates, *fields, *gradient, *schur_complement,
      *history, *plot;
  const char *mass, *constraints, *shift, *values; /* these and the next two are eigen's */
  int count;
  bool highest;
  char *settings;
  int repeat, columns;
  bool json, measure;

  spargo_context *context; /* on MPI_COMM_WORLD */
  int rank, ranks;
  struct results results; /* every rank may add to its own; rank 0's are printed at the end */
  int exit_status;
};

/* Collective. Fills in the command from the arguments. Null `run` means that it has printed help.
 */
void parse_arguments(int count, char **arguments, struct command *command);

void run_convert(struct command *command);
void run_devices(struct command *command);
void run_eigen(struct command *command);
void run_info(struct command *command);
void run_solve(struct command *command);
void run_least_squares(struct command *command);
void run_spmv(struct command *command);

/* Collective. Adds the table of phases to the results. */
void add_profile(struct command *command);

/* Collective. If the call failed on any rank, prints its message once and ends every rank. */
void check(spargo_status status);
/* Collective. Zeroed memory for free(), or ends every rank. */
void *allocate(int64_t count, size_t size) __attribute__((returns_nonnull));
/* Collective. Prints rank 0's message, and ends every rank. */
_Noreturn void quit(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Local, for the few bytes whose lack the ranks cannot agree on. */
_Noreturn void abort_for_memory(void);

/* Whether a vector's name is `ones` or `rowsums`, and so not a file's. */
bool is_built_in_vector(const char *name);

/* A whole number from 1 to `most`, or 0 for any other text. */
int64_t parse_count(const char *text, int64_t most);

/* Collective. */
double largest_over_ranks(double value);
int64_t combine_over_ranks(int64_t value, MPI_Op operation);

/* For keys that the report is known to have. Local. */
int64_t integer_at(const spargo_report *report, const char *key);
double real_at(const spargo_report *report, const char *key);
struct text {
  char text[SPARGO_TEXT_SIZE];
};
struct text text_at(const spargo_report *report, const char *key);

/* The CPU threads that this rank may use. */
int thread_count(const struct command *command);

/* Collective. The time once every rank's queued work is done, and the longest time since then. */
double start_clock(spargo_context *context);
double stop_clock(spargo_context *context, double start);

#endif
