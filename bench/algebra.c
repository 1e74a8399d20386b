/* Times A^T, A + A, A A and P^T A P, with the phases inside each, and prints JSON. P is like the
 * prolongator of smoothed aggregation. Results are left in CSR, so no change of format is timed.
 * Usage: algebra MATRIX [SETTINGS] */
#include "bench/timing.h"

#include <math.h>

enum { RUNS = 3, LEVELS = 3 };
static const char PLAIN[] = "format=csr";

static void *zeros(int64_t count, size_t size) {
  void *array = calloc((size_t)count + 1, size);
  if (array) return array;
  fprintf(stderr, "algebra: out of memory\n");
  exit(EXIT_FAILURE);
}

/* A row whose neighbours are all free takes them as an aggregate, and each row that is left joins a
 * neighbour's. Returns how many there are, and numbers them from 1. */
static int64_t aggregate(int64_t rows, const int64_t *offsets, const int32_t *columns,
                         int32_t *aggregates) {
  int32_t count = 0;
  for (int64_t row = 0; row < rows; row++) {
    int64_t k = offsets[row];
    while (k < offsets[row + 1] && !aggregates[columns[k]]) k++;
    if (aggregates[row] || k < offsets[row + 1]) continue;
    aggregates[row] = ++count;
    for (k = offsets[row]; k < offsets[row + 1]; k++) aggregates[columns[k]] = count;
  }
  for (int64_t row = 0; row < rows; row++)
    for (int64_t k = offsets[row]; !aggregates[row] && k < offsets[row + 1]; k++)
      if (aggregates[columns[k]] > 0) aggregates[row] = -aggregates[columns[k]];
  return count;
}

/* P = (I - A / |A|) T, where T has a one for each row, in its aggregate's column. */
static spargo_matrix *prolongator_for(spargo_context *context, const spargo_matrix *a) {
  int64_t rows = integer_of(spargo_matrix_report(a), "rows");
  int64_t *offsets = zeros(rows + 1, sizeof *offsets);
  int64_t entries = integer_of(spargo_matrix_report(a), "entries");
  int32_t *columns = zeros(entries, sizeof *columns), *aggregates = zeros(rows, sizeof *aggregates);
  double *values = zeros(entries > rows ? entries : rows, sizeof *values), norm;
  spargo_array starts = spargo_host_array(offsets, SPARGO_INT64);
  spargo_array numbers = spargo_host_array(values, SPARGO_REAL64);
  check(spargo_matrix_get_rows(a, starts, spargo_host_array(columns, SPARGO_INT32), numbers));
  int64_t count = aggregate(rows, offsets, columns, aggregates);
  for (int64_t row = 0; row < rows; row++) {
    aggregates[row] = abs(aggregates[row]) - 1;
    values[row] = 1;
    offsets[row + 1] = row + 1;
  }

  spargo_layout *fine, *coarse;
  spargo_type type;
  spargo_matrix *tentative, *product, *p;
  check(spargo_matrix_get_shape(a, &fine, NULL, &type));
  check(spargo_layout_create(context, count, 1, &coarse));
  check(spargo_matrix_create(fine, coarse, type, PLAIN, &tentative));
  check(spargo_matrix_insert_rows(tentative, starts, spargo_host_array(aggregates, SPARGO_INT32),
                                  numbers));
  check(spargo_matrix_assemble(tentative));
  check(spargo_matrix_norm(a, SPARGO_MATRIX_NORM_INFINITY, &norm));
  check(spargo_matrix_create_product(a, tentative, PLAIN, &product));
  check(spargo_matrix_create_sum(spargo_real(1), tentative, spargo_real(-1 / norm), product, PLAIN,
                                 &p));
  check(spargo_matrix_destroy(&product));
  check(spargo_matrix_destroy(&tentative));
  check(spargo_layout_destroy(&coarse));
  free(offsets);
  free(columns);
  free(aggregates);
  free(values);
  return p;
}

typedef spargo_status operation(const spargo_matrix *a, const spargo_matrix *b,
                                spargo_matrix **result);

static spargo_status transpose(const spargo_matrix *a, const spargo_matrix *b, spargo_matrix **c) {
  (void)b;
  return spargo_matrix_create_transpose(a, SPARGO_TRANSPOSE, PLAIN, c);
}

static spargo_status sum(const spargo_matrix *a, const spargo_matrix *b, spargo_matrix **c) {
  return spargo_matrix_create_sum(spargo_real(1), a, spargo_real(1), b, PLAIN, c);
}

static spargo_status product(const spargo_matrix *a, const spargo_matrix *b, spargo_matrix **c) {
  return spargo_matrix_create_product(a, b, PLAIN, c);
}

static spargo_status galerkin(const spargo_matrix *a, const spargo_matrix *p, spargo_matrix **c) {
  return spargo_matrix_create_galerkin(a, p, SPARGO_TRANSPOSE, PLAIN, c);
}

static void print_phases(spargo_context *context) {
  int count;
  check(spargo_profile_collect(context, &count));
  for (int i = 0; i < count; i++) {
    const spargo_report *phase;
    char name[SPARGO_TEXT_SIZE];
    double seconds;
    check(spargo_profile_get_phase(context, i, &phase));
    check(spargo_report_get_text(phase, "phase", sizeof name, name));
    check(spargo_report_get_real(phase, "most_seconds", &seconds));
    printf(", \"%s_ms\": %.3f", name, 1e3 * seconds);
  }
}

/* The time is that of the fastest run, and one more is profiled for its phases. Returns the
 * result, or null if it is refused. */
static spargo_matrix *measure(spargo_context *context, int level, const char *name, operation *run,
                              const spargo_matrix *a, const spargo_matrix *b) {
  const spargo_report *memory = spargo_context_report(context);
  spargo_matrix *result = NULL;
  double least = INFINITY;
  int64_t held = integer_of(memory, "live_bytes");
  check(spargo_context_reset_peak(context));
  printf(",\n{\"level\": %d, \"operation\": \"%s\"", level, name);
  for (int i = 0; i <= RUNS; i++) {
    check(spargo_matrix_destroy(&result));
    check(spargo_context_configure(context, i == RUNS ? "profile=yes" : "profile=no"));
    check(spargo_profile_reset(context));
    double start = seconds_when_idle(context);
    if (run(a, b, &result)) {
      fprintf(stderr, "algebra: %s: %s\n", name, spargo_last_error());
      printf(", \"refused\": true}");
      return NULL;
    }
    if (i < RUNS) least = fmin(least, seconds_when_idle(context) - start);
  }
  const spargo_report *report = spargo_matrix_report(result);
  printf(", \"ms\": %.3f, \"rows\": %lld, \"entries\": %lld, \"peak_mb\": %.1f", 1e3 * least,
         (long long)integer_of(report, "rows"), (long long)integer_of(report, "entries"),
         1e-6 * (double)(integer_of(memory, "peak_bytes") - held));
  print_phases(context);
  printf("}");
  return result;
}

static void discard(spargo_matrix *matrix) { check(spargo_matrix_destroy(&matrix)); }

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) {
    fprintf(stderr, "Usage: algebra MATRIX [SETTINGS], with a square, real matrix\n");
    return 2;
  }
  spargo_context *context;
  spargo_matrix *a;
  check(spargo_context_create_serial(argc > 2 ? argv[2] : "", &context));
  check(spargo_matrix_read(context, argv[1], PLAIN, &a));
  long long rows = integer_of(spargo_matrix_report(a), "rows");
  if (rows != integer_of(spargo_matrix_report(a), "cols")) {
    fprintf(stderr, "algebra: the matrix is not square\n");
    return 2;
  }
  printf("[{\"rows\": %lld, \"entries\": %lld}", rows,
         (long long)integer_of(spargo_matrix_report(a), "entries"));
  discard(measure(context, 0, "A^T", transpose, a, NULL));
  discard(measure(context, 0, "A + A", sum, a, a));
  discard(measure(context, 0, "A A", product, a, a));
  /* Coarser levels have fewer and longer rows, which is other work for a GPU. */
  for (int level = 0; a && level < LEVELS; level++) {
    spargo_matrix *p = prolongator_for(context, a);
    discard(measure(context, level, "P^T", transpose, p, NULL));
    discard(measure(context, level, "A P", product, a, p));
    spargo_matrix *coarse = measure(context, level, "P^T A P", galerkin, a, p);
    discard(p);
    discard(a);
    a = coarse;
  }
  printf("]\n");
  discard(a);
  check(spargo_context_destroy(&context));
  return EXIT_SUCCESS;
}
