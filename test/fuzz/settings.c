/* Any text, as settings. What is accepted must read back as text that means the same, and a solve
 * with it must be right or say that it is not. */
#include "fuzz.h"

#include <math.h>

enum { SIZE = 12, MOST_ITERATIONS = 30 };

static void check_read_back(spargo_context *context) {
  const spargo_report *report = spargo_context_settings(context);
  int count;
  INSIST(!spargo_report_count_keys(report, &count));
  for (int i = 0; i < count; i++) {
    const char *key;
    char before[SPARGO_TEXT_SIZE], after[SPARGO_TEXT_SIZE], pair[2 * SPARGO_TEXT_SIZE];
    INSIST(!spargo_report_describe_key(report, i, &key, NULL, NULL));
    INSIST(!spargo_report_get_text(report, key, sizeof before, before));
    snprintf(pair, sizeof pair, "%s=%s", key, before);
    INSIST(!spargo_context_configure(context, pair));
    INSIST(!spargo_report_get_text(report, key, sizeof after, after) && !strcmp(before, after));
  }
}

static spargo_status assemble(spargo_layout *layout, spargo_matrix **matrix) {
  spargo_status status = spargo_matrix_create(layout, layout, SPARGO_REAL64, "", matrix);
  for (int64_t i = 0; !status && i < SIZE; i++) {
    int64_t rows[] = {i, i, i}, columns[] = {i - 1, i, i + 1 < SIZE ? i + 1 : -1};
    double values[] = {-1, 2, -1};
    status = spargo_matrix_insert_triplets(*matrix, 3, spargo_host_array(rows, SPARGO_INT64),
                                           spargo_host_array(columns, SPARGO_INT64),
                                           spargo_host_array(values, SPARGO_REAL64));
  }
  return status ? status : spargo_matrix_assemble(*matrix);
}

static void check_residual(const spargo_context *context, const spargo_vector *answer) {
  double x[SIZE + 2] = {0}, residual = 0, rtol, atol;
  INSIST(!spargo_vector_get_values(answer, spargo_host_array(x + 1, SPARGO_REAL64)));
  INSIST(!spargo_report_get_real(spargo_context_settings(context), "atol", &atol));
  if (spargo_report_get_real(spargo_context_settings(context), "rtol", &rtol) || rtol < 0)
    rtol = 1e-8; /* auto */
  for (int i = 1; i <= SIZE; i++) residual = hypot(residual, 1 + x[i - 1] - 2 * x[i] + x[i + 1]);
  INSIST(residual <= fmax(rtol * sqrt(SIZE), atol) + 1e-13);
}

static void solve(spargo_context *context) {
  spargo_layout *layout = NULL;
  spargo_matrix *matrix = NULL;
  spargo_vector *x = NULL, *b = NULL;
  spargo_solver *solver = NULL;
  char limit[32];
  snprintf(limit, sizeof limit, "max_iterations=%d", MOST_ITERATIONS);
  spargo_status status = spargo_layout_create(context, SIZE, 1, &layout);
  if (!status) status = assemble(layout, &matrix);
  if (!status) status = spargo_matrix_create_vectors(matrix, &x, &b);
  if (!status) status = spargo_vector_fill(b, spargo_real(1));
  if (!status) status = spargo_solver_create(spargo_matrix_operator(matrix), limit, &solver);
  if (!status) status = spargo_solver_solve(solver, b, x);
  INSIST(status != SPARGO_DEVICE_FAILURE && status != SPARGO_SYSTEM_FAILURE);
  if (!status) check_residual(context, x);
  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&b);
  spargo_matrix_destroy(&matrix);
  spargo_layout_destroy(&layout);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = text_of(data, size);
  spargo_context *context;
  INSIST(!spargo_context_create_serial("backend=cpu", &context));
  spargo_status status = spargo_context_configure(context, text);
  INSIST(!status || status == SPARGO_BAD_INPUT);
  if (!status) {
    check_read_back(context);
    INSIST(!spargo_context_configure(context, "threads=1"));
    solve(context);
  }
  spargo_context_destroy(&context);
  free(text);
  return 0;
}
