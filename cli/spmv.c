/* spargo spmv */
#include "matrix.h"
#include "problems.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BATCHES = 9, FEWEST_BATCHES = 3 };
static const double seconds_for_each_format = 0.045;

struct trial {
  spargo_context *context;
  spargo_matrix *a;
  spargo_vector *x, *y;
  int threads, columns;
  struct rows rows;          /* with no arrays */
  double *expected, *actual; /* this rank's part of y */
};

/* A function of the index, so that any rank knows all of x. From 0.5 to 1.5, and exact in single
 * precision. */
static double x_at(int64_t index, int column, int part) {
  uint64_t hash =
      ((uint64_t)index * 2 + (uint64_t)part + ((uint64_t)column << 44)) * 0x9E3779B97F4A7C15;
  return 0.5 + (double)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 44) * 0x1p-20;
}

static void make_vectors(struct trial *trial) {
  spargo_layout *rows, *columns;
  spargo_type type;
  int64_t first, end;
  int parts = trial->rows.parts;
  check(spargo_matrix_get_shape(trial->a, &rows, &columns, &type));
  check(spargo_vector_create(columns, type, trial->columns, &trial->x));
  check(spargo_vector_create(rows, type, trial->columns, &trial->y));
  check(spargo_layout_get_range(columns, &first, &end));
  double *values = allocate((end - first) * trial->columns * parts, sizeof *values);
#pragma omp parallel for num_threads(trial->threads)
  for (int64_t i = first; i < end; i++)
    for (int column = 0; column < trial->columns; column++)
      for (int part = 0; part < parts; part++)
        values[(column * (end - first) + i - first) * parts + part] = x_at(i, column, part);
  check(spargo_vector_set_values(trial->x, host_values(values, parts)));
  free(values);
}

/* `value_parts` is 1 for a real row, even if x is complex. */
static void expect_row(const struct trial *trial, int64_t row, int64_t length,
                       const int64_t *columns, const double *values, int value_parts) {
  int parts = trial->rows.parts;
  for (int column = 0; column < trial->columns; column++) {
    double re = 0, im = 0;
    for (int64_t i = 0; i < length; i++) {
      double a_re = values[i * value_parts], a_im = value_parts == 2 ? values[2 * i + 1] : 0;
      double x_re = x_at(columns[i], column, 0),
             x_im = parts == 2 ? x_at(columns[i], column, 1) : 0;
      re += a_re * x_re - a_im * x_im;
      im += a_re * x_im + a_im * x_re;
    }
    double *expected = trial->expected + (column * trial->rows.count + row) * parts;
    expected[0] = re;
    if (parts == 2) expected[1] = im;
  }
}

/* A built-in problem's rows come from its generator, so that a huge one is not copied back. */
static void expect_from_problem(const struct trial *trial, const char *name) {
  struct problem problem;
  create_problem(name, &problem);
#pragma omp parallel for num_threads(trial->threads)
  for (int64_t row = 0; row < trial->rows.count; row++) {
    int64_t columns[LONGEST_PROBLEM_ROW];
    double values[LONGEST_PROBLEM_ROW];
    int length = problem_row(&problem, trial->rows.first + row, columns, values);
    expect_row(trial, row, length, columns, values, 1);
  }
  destroy_problem(&problem);
}

static void expect_from_rows(const struct trial *trial) {
  struct rows rows = copy_rows(trial->a);
#pragma omp parallel for num_threads(trial->threads) schedule(dynamic, 1024)
  for (int64_t row = 0; row < rows.count; row++) {
    int64_t start = rows.offsets[row];
    expect_row(trial, row, rows.offsets[row + 1] - start, rows.columns + start,
               rows.values + start * rows.parts, rows.parts);
  }
  free_rows(&rows);
}

/* The largest error over the largest expected entry; infinite if any is not a number. */
static double relative_error(const struct trial *trial) {
  check(spargo_vector_get_values(trial->y, host_values(trial->actual, trial->rows.parts)));
  int64_t count = trial->rows.count * trial->columns * trial->rows.parts;
  double error = 0, size = 0;
#pragma omp parallel for num_threads(trial->threads) reduction(max : error, size)
  for (int64_t i = 0; i < count; i++) {
    double difference = fabs(trial->actual[i] - trial->expected[i]);
    if (!(difference <= error)) error = isnan(difference) ? INFINITY : difference;
    if (fabs(trial->expected[i]) > size) size = fabs(trial->expected[i]);
  }
  error = largest_over_ranks(error);
  size = largest_over_ranks(size);
  return size > 0 ? error / size : error;
}

/* Seconds for each of `count` products. */
static double time_batch(const struct trial *trial, int count) {
  spargo_status status = SPARGO_SUCCESS;
  double start = start_clock(trial->context);
  for (int i = 0; i < count; i++) {
    spargo_status next = spargo_matrix_multiply(trial->a, SPARGO_NO_TRANSPOSE, spargo_real(1),
                                                trial->x, spargo_real(0), trial->y);
    if (next) status = next; /* carries on, since the other ranks do */
  }
  double seconds = stop_clock(trial->context, start);
  check(status);
  return seconds / count;
}

static int compare_seconds(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static double time_products(const struct trial *trial) {
  time_batch(trial, 1);
  double fitting = seconds_for_each_format / fmax(time_batch(trial, 2), 1e-7);
  int batches = (int)fmin(fmax(fitting, FEWEST_BATCHES), MOST_BATCHES);
  double seconds[MOST_BATCHES];
  for (int i = 0; i < batches; i++) seconds[i] = time_batch(trial, (int)fmax(fitting / batches, 1));
  qsort(seconds, (size_t)batches, sizeof *seconds, compare_seconds);
  return seconds[batches / 2];
}

/* The matrix has the format already, so its kernels are loaded and its memory has been pooled. */
static void measure(const struct trial *trial, const char *format, struct results *results) {
  check(set_format(trial->a, "csr"));
  double start = start_clock(trial->context);
  check(set_format(trial->a, format));
  double convert_seconds = stop_clock(trial->context, start);
  check(
      spargo_vector_fill(trial->y, spargo_real(NAN))); /* so that the last format's y cannot pass */
  double seconds = time_products(trial);

  const spargo_report *report = spargo_matrix_report(trial->a);
  begin_item(results);
  add_text(results, "format", format);
  add_text(results, "chosen", text_at(report, "format").text);
  add_real(results, "seconds", seconds);
  add_real(results, "convert_seconds", convert_seconds);
  add_from_report(results, report, "bytes");
  add_real(results, "bandwidth_gb_s", real_at(report, "bytes") / seconds * 1e-9);
  add_real(results, "relative_error", relative_error(trial));
}

void run_spmv(struct command *command) {
  const spargo_report *settings = spargo_context_settings(command->context);
  struct text default_format = text_at(settings, "format"), reason = {""};
  struct formats formats = list_formats(command->formats ? command->formats : default_format.text);
  struct trial trial = {.context = command->context,
                        .a = load_matrix(command, NULL),
                        .threads = thread_count(command),
                        .columns = command->columns};
  trial.rows = describe_rows(trial.a);
  make_vectors(&trial);
  int64_t count = trial.rows.count * trial.columns * trial.rows.parts;
  trial.expected = allocate(count, sizeof *trial.expected);
  trial.actual = allocate(count, sizeof *trial.actual);
  if (command->problem && !strcmp(text_at(settings, "symmetric").text, "no"))
    expect_from_problem(&trial, command->problem);
  else
    expect_from_rows(&trial);

  add_integer(&command->results, "columns", trial.columns);
  begin_list(&command->results, "results");
  for (struct format *format = formats.each; format < formats.each + formats.count; format++) {
    const char *name = format->name.text;
    check(set_format(trial.a, formats.count == 1 ? name : "csr")); /* a lone refusal is an error */
    if (!try_format(trial.a, format)) continue;
    if (!strcmp(name, "auto")) reason = text_at(spargo_matrix_report(trial.a), "format_reason");
    measure(&trial, name, &command->results);
  }
  end_list(&command->results);
  add_text(&command->results, "format_reason", reason.text);
  finish_formats(&formats, &command->results);
  free(trial.expected);
  free(trial.actual);
  check(spargo_vector_destroy(&trial.x));
  check(spargo_vector_destroy(&trial.y));
  check(spargo_matrix_destroy(&trial.a));
}
