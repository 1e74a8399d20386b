/* Runs many file jobs in one launch: copy_files SETTINGS [KIND INPUT OUTPUT ARGUMENT]...
 *
 *   matrix    ARGUMENT is its settings; a right-hand side goes to OUTPUT.rhs.mtx
 *   vector    ARGUMENT is "ROWS TYPE"; the layout deals rows out in reverse
 *   dealt     as matrix, but written from a layout that deals rows out in reverse
 *   starved   as matrix, after failing each allocation of the last rank in turn
 *
 * Prints each job's status and message. Aborts if ranks disagree, or a job keeps memory. */
#include <spargo.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;
static spargo_context *context;

static void insist(int condition, const char *what) {
  if (condition) return;
  fprintf(stderr, "rank %d: %s (%s)\n", rank, what, spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

#define MUST(call) insist(!(call), #call)

static int64_t integer_at(const spargo_report *report, const char *key) {
  int64_t value;
  MUST(spargo_report_get_integer(report, key, &value));
  return value;
}

static void *allocate(int64_t count, size_t size) {
  void *memory = calloc((size_t)count + 1, size);
  insist(memory != NULL, "out of memory");
  return memory;
}

static spargo_layout *deal_rows(int64_t rows) {
  int64_t *indices = allocate(rows, sizeof *indices), count = 0;
  for (int64_t row = rows - 1 - rank; row >= 0; row -= ranks) indices[count++] = row;
  spargo_layout *layout;
  MUST(spargo_layout_create_from_indices(context, count, spargo_host_array(indices, SPARGO_INT64),
                                         1, &layout));
  free(indices);
  return layout;
}

static spargo_matrix *deal_matrix(spargo_matrix *matrix) {
  spargo_layout *layout;
  spargo_type type;
  int64_t first, end, count = integer_at(spargo_matrix_report(matrix), "local_entries");
  MUST(spargo_matrix_get_shape(matrix, &layout, NULL, &type));
  MUST(spargo_layout_get_range(layout, &first, &end));
  int64_t *offsets = allocate(end - first + 1, 8), *rows = allocate(count, 8);
  spargo_array columns = spargo_host_array(allocate(count, 8), SPARGO_INT64);
  spargo_array values = spargo_host_array(allocate(count, 16), type);
  MUST(spargo_matrix_get_rows(matrix, spargo_host_array(offsets, SPARGO_INT64), columns, values));
  for (int64_t row = first; row < end; row++)
    for (int64_t i = offsets[row - first]; i < offsets[row - first + 1]; i++) rows[i] = row;

  spargo_matrix *dealt;
  layout = deal_rows(integer_at(spargo_matrix_report(matrix), "rows"));
  MUST(spargo_matrix_create(layout, layout, type, "", &dealt));
  MUST(spargo_matrix_insert_triplets(dealt, count, spargo_host_array(rows, SPARGO_INT64), columns,
                                     values));
  MUST(spargo_matrix_assemble(dealt));
  spargo_layout_destroy(&layout);
  spargo_matrix_destroy(&matrix);
  free(offsets);
  free(rows);
  free(columns.data);
  free(values.data);
  return dealt;
}

static spargo_status copy_matrix(char **job) {
  spargo_matrix *matrix;
  spargo_vector *rhs;
  spargo_status status = spargo_matrix_read_system(context, job[1], job[3], &matrix, &rhs);
  insist(!status || (!matrix && !rhs), "a failed read gave an object");
  if (!status && !strcmp(job[0], "dealt")) matrix = deal_matrix(matrix);
  if (!status) status = spargo_matrix_write(matrix, job[2]);
  char path[4096];
  snprintf(path, sizeof path, "%s.rhs.mtx", job[2]);
  if (!status && rhs) status = spargo_vector_write(rhs, path);
  spargo_vector_destroy(&rhs);
  spargo_matrix_destroy(&matrix);
  return status;
}

static spargo_status copy_vector(char **job) {
  char *type;
  spargo_layout *layout = deal_rows(strtoll(job[3], &type, 10));
  spargo_vector *vector;
  spargo_status status =
      spargo_vector_read(layout, (spargo_type)strtol(type, NULL, 10), job[1], &vector);
  if (!status) status = spargo_vector_write(vector, job[2]);
  spargo_vector_destroy(&vector);
  spargo_layout_destroy(&layout);
  return status;
}

static int64_t bytes_held(void) {
  const spargo_report *report = spargo_context_report(context);
  return integer_at(report, "live_bytes") + integer_at(report, "host_bytes");
}

static spargo_status run_job(char **job) {
  int64_t before = bytes_held();
  spargo_status status = strcmp(job[0], "vector") ? copy_matrix(job) : copy_vector(job);
  insist(bytes_held() == before, "the job kept memory");
  char ours[2048], first[2048];
  snprintf(ours, sizeof ours, "%d %s", status, status ? spargo_last_error() : "");
  memcpy(first, ours, sizeof first);
  MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
  insist(!strcmp(ours, first), "the ranks disagree");
  return status;
}

static spargo_status starve_job(char **job) {
  spargo_status status = SPARGO_OUT_OF_MEMORY;
  int allocation = 1;
  for (; status == SPARGO_OUT_OF_MEMORY; allocation++) {
    char setting[64];
    snprintf(setting, sizeof setting, "fail_allocation=%d", rank == ranks - 1 ? allocation : 0);
    MUST(spargo_context_configure(context, setting));
    status = run_job(job);
  }
  insist(allocation > 10, "too few allocations failed");
  MUST(spargo_context_configure(context, "fail_allocation=0"));
  return status;
}

int main(int count, char **arguments) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MUST(spargo_context_create(MPI_COMM_WORLD, arguments[1], &context));
  for (char **job = arguments + 2; job + 4 <= arguments + count; job += 4) {
    spargo_status status = strcmp(job[0], "starved") ? run_job(job) : starve_job(job);
    if (rank == 0) printf("%d %s\n", status, status ? spargo_last_error() : "");
  }
  MUST(spargo_context_destroy(&context));
  return MPI_Finalize();
}
