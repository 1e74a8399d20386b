#include "command.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int world_rank(void) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static _Noreturn void leave(int exit_status) {
  MPI_Barrier(MPI_COMM_WORLD); /* the launcher ends every rank once one has failed */
  MPI_Finalize();
  exit(exit_status);
}

void quit(int exit_status, const char *format, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (world_rank() == 0) fprintf(stderr, "spargo: %s\n", message);
  leave(exit_status);
}

void check(spargo_status status) {
  int rank = world_rank();
  struct {
    int rank, exit_status;
  } first = {status ? rank : INT_MAX,
             status <= SPARGO_UNSUPPORTED ? EXIT_BAD_INPUT : EXIT_NO_RESOURCES};
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
  if (first.rank == INT_MAX) return;
  if (first.rank == rank) fprintf(stderr, "spargo: %s\n", spargo_last_error());
  leave(first.exit_status);
}

void *allocate(int64_t count, size_t size) {
  void *memory = calloc(count > 0 ? (size_t)count : 1, size);
  double missing = largest_over_ranks(memory ? 0 : (double)count * (double)size);
  if (missing > 0 || !memory)
    quit(EXIT_NO_RESOURCES, "cannot allocate %.0f bytes of host memory; use a smaller problem",
         missing);
  return memory;
}

void abort_for_memory(void) {
  fputs("spargo: out of host memory\n", stderr);
  MPI_Abort(MPI_COMM_WORLD, EXIT_NO_RESOURCES);
  exit(EXIT_NO_RESOURCES);
}

bool is_built_in_vector(const char *name) {
  return !strcmp(name, "ones") || !strcmp(name, "rowsums");
}

int64_t parse_count(const char *text, int64_t most) {
  char *end;
  int64_t count = strtoll(text, &end, 10);
  return !*end && count >= 1 && count <= most ? count : 0;
}

double largest_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

int64_t combine_over_ranks(int64_t value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, operation, MPI_COMM_WORLD);
  return value;
}

int64_t integer_at(const spargo_report *report, const char *key) {
  int64_t value = 0;
  spargo_report_get_integer(report, key, &value);
  return value;
}

double real_at(const spargo_report *report, const char *key) {
  double value = 0;
  spargo_report_get_real(report, key, &value);
  return value;
}

struct text text_at(const spargo_report *report, const char *key) {
  struct text value = {""};
  spargo_report_get_text(report, key, sizeof value.text, value.text);
  return value;
}

int thread_count(const struct command *command) {
  return (int)integer_at(spargo_context_report(command->context), "threads");
}

double start_clock(spargo_context *context) {
  check(spargo_context_synchronize(context));
  return MPI_Wtime();
}

double stop_clock(spargo_context *context, double start) {
  spargo_status status = spargo_context_synchronize(context);
  double seconds = MPI_Wtime() - start;
  check(status);
  return largest_over_ranks(seconds);
}
