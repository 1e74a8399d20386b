/* Prints a line of JSON for each rank: where its context landed, or why it has none.
 * Usage: placement SETTINGS [RANK:NAME=VALUE]...
 * Each assignment sets a variable on one rank. PLACEMENT_HOST names its host, and PLACEMENT_GROUP
 * gives it a communicator of the ranks that have the same. */
#include "expect.h"

/* Replaces MPI's own, through its profiling interface. */
int MPI_Get_processor_name(char *name, int *length) {
  const char *host = getenv("PLACEMENT_HOST");
  *length = snprintf(name, MPI_MAX_PROCESSOR_NAME, "%s", host ? host : "only");
  return MPI_SUCCESS;
}

static void describe(const spargo_report *report, FILE *line) {
  int count;
  SUCCEEDS(spargo_report_count_keys(report, &count));
  for (int i = 0; i < count; i++) {
    const char *key;
    char value[SPARGO_TEXT_SIZE];
    SUCCEEDS(spargo_report_describe_key(report, i, &key, NULL, NULL));
    SUCCEEDS(spargo_report_get_text(report, key, sizeof value, value));
    fprintf(line, ", \"%s\": \"%s\"", key, value);
  }
}

int main(int count, char **arguments) {
  EXPECT(count >= 2);
  MPI_Init(NULL, NULL);
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 2; i < count; i++) {
    char *colon;
    if (strtol(arguments[i], &colon, 10) == rank) putenv(colon + 1);
  }
  const char *group = getenv("PLACEMENT_GROUP");
  MPI_Comm communicator;
  MPI_Comm_split(MPI_COMM_WORLD, group ? *group : 0, rank, &communicator);

  spargo_context *context;
  spargo_status status = spargo_context_create(communicator, arguments[1], &context);
  char ours[4096] = "", (*all)[sizeof ours] = calloc((size_t)ranks, sizeof ours);
  FILE *line = fmemopen(ours, sizeof ours, "w");
  fprintf(line, "\"status\": %d, \"error\": \"%s\"", status, spargo_last_error());
  if (context) describe(spargo_context_report(context), line);
  fclose(line);
  MPI_Gather(ours, sizeof ours, MPI_CHAR, all, sizeof ours, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < ranks; i++) printf("{%s}\n", all[i]);

  free(all);
  SUCCEEDS(spargo_context_destroy(&context));
  MPI_Comm_free(&communicator);
  MPI_Finalize();
}
