/* Every variant of the dense routines against plain loops. Entries that a routine must not read
 * hold NaN, and those that it must not write are compared too. Usage: layer_blas SETTINGS */
#include "expect.h"

#include <complex.h>
#include <math.h>

enum { M = 7, N = 5, K = 4, LEADING = 9, LENGTH = LEADING * LEADING };
typedef double complex number;

struct operand {
  number values[LENGTH];
  spargo_array array;
};

static spargo_context *context;
static spargo_stream *stream;
static spargo_type type;
static struct operand a, b, c;

static bool is_complex(void) { return type >= SPARGO_COMPLEX64; }
static bool is_single(void) { return type == SPARGO_REAL32 || type == SPARGO_COMPLEX64; }
static size_t bytes(void) { return LENGTH * (is_single() ? 4 : 8) * (is_complex() ? 2 : 1); }
static spargo_scalar scalar(number value) { return spargo_complex(creal(value), cimag(value)); }

static number any_number(void) {
  double re = drand48() - 0.5, im = drand48() - 0.5;
  return is_complex() ? __builtin_complex(re, im) : re;
}

union parts {
  float singles[2 * LENGTH];
  double doubles[2 * LENGTH];
};

static void upload(struct operand *operand) {
  union parts parts;
  for (int i = 0; i < 2 * LENGTH; i++) {
    number value = operand->values[is_complex() ? i / 2 : i % LENGTH];
    double part = is_complex() && i % 2 ? cimag(value) : creal(value);
    if (is_single()) parts.singles[i] = (float)part;
    if (!is_single()) parts.doubles[i] = part;
  }
  operand->array.type = type;
  SUCCEEDS(spargo_memory_copy(context, operand->array.data, &parts, (int64_t)bytes()));
}

static void expect_values(const struct operand *operand, const number *wanted) {
  union parts parts;
  SUCCEEDS(spargo_stream_synchronize(stream));
  SUCCEEDS(spargo_memory_copy(context, &parts, operand->array.data, (int64_t)bytes()));
  for (int i = 0; i < (is_complex() ? 2 : 1) * LENGTH; i++) {
    number value = wanted[is_complex() ? i / 2 : i];
    double part = is_complex() && i % 2 ? cimag(value) : creal(value);
    double found = is_single() ? parts.singles[i] : parts.doubles[i];
    EXPECT(isnan(part) ? isnan(found) : fabs(found - part) < (is_single() ? 2e-5 : 1e-13));
  }
}

/* Entry (i, j) of op(X). */
static number *entry(struct operand *x, spargo_transpose transpose, int i, int j) {
  return &x->values[transpose ? j + i * LEADING : i + j * LEADING];
}

static number read_entry(struct operand *x, spargo_transpose transpose, int i, int j) {
  number value = *entry(x, transpose, i, j);
  return transpose == SPARGO_CONJUGATE_TRANSPOSE ? conj(value) : value;
}

static void fill_matrix(struct operand *x, spargo_transpose transpose, int rows, int columns) {
  for (int i = 0; i < LENGTH; i++) x->values[i] = NAN;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) *entry(x, transpose, i, j) = any_number();
  upload(x);
}

static void gemm(spargo_transpose of_a, spargo_transpose of_b, int k, number beta) {
  number alpha = any_number();
  fill_matrix(&a, of_a, M, k);
  fill_matrix(&b, of_b, k, N);
  fill_matrix(&c, SPARGO_NO_TRANSPOSE, beta == 0 ? 0 : M, N);
  SUCCEEDS(spargo_blas_gemm(stream, of_a, of_b, M, N, k, scalar(alpha), a.array, LEADING, b.array,
                            LEADING, scalar(beta), c.array, LEADING));
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      number *result = entry(&c, SPARGO_NO_TRANSPOSE, i, j);
      *result = beta == 0 ? 0 : beta * *result;
      for (int l = 0; l < k; l++)
        *result += alpha * read_entry(&a, of_a, i, l) * read_entry(&b, of_b, l, j);
    }
  expect_values(&c, c.values);
}

static number *element(struct operand *x, int length, int increment, int i) {
  return &x->values[increment > 0 ? i * increment : (i + 1 - length) * increment];
}

static void fill_vector(struct operand *x, int length, int increment) {
  fill_matrix(x, SPARGO_NO_TRANSPOSE, 0, 0);
  for (int i = 0; i < length; i++) *element(x, length, increment, i) = any_number();
  upload(x);
}

static void gemv(spargo_transpose transpose, int incx, int incy, number beta) {
  int rows = transpose ? N : M, columns = transpose ? M : N;
  number alpha = any_number();
  fill_matrix(&a, SPARGO_NO_TRANSPOSE, M, N);
  fill_vector(&b, columns, incx);
  fill_vector(&c, beta == 0 ? 0 : rows, incy);
  SUCCEEDS(spargo_blas_gemv(stream, transpose, M, N, scalar(alpha), a.array, LEADING, b.array, incx,
                            scalar(beta), c.array, incy));
  for (int i = 0; i < rows; i++) {
    number *result = element(&c, rows, incy, i);
    *result = beta == 0 ? 0 : beta * *result;
    for (int j = 0; j < columns; j++)
      *result += alpha * read_entry(&a, transpose, i, j) * *element(&b, columns, incx, j);
  }
  expect_values(&c, c.values);
}

/* trmm against loops, and then trsm as its inverse. */
static void triangular(spargo_side side, spargo_triangle triangle, spargo_transpose transpose,
                       spargo_diagonal diagonal) {
  bool left = side == SPARGO_LEFT;
  int order = left ? M : N;
  struct operand whole = {.values = {0}}; /* with its zeros and unit diagonal written out */
  fill_matrix(&a, SPARGO_NO_TRANSPOSE, 0, 0);
  for (int i = 0; i < order; i++)
    for (int j = 0; j < order; j++) {
      int at = i + j * LEADING;
      if (i == j && diagonal == SPARGO_UNIT_DIAGONAL)
        whole.values[at] = 1;
      else if (triangle == SPARGO_UPPER ? i <= j : i >= j)
        whole.values[at] = a.values[at] = any_number() + 2 * (i == j);
    }
  upload(&a);
  fill_matrix(&b, SPARGO_NO_TRANSPOSE, M, N);
  number alpha = 1 + any_number();
  struct operand product = b;
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      number sum = 0;
      for (int l = 0; l < order; l++)
        sum += left ? read_entry(&whole, transpose, i, l) * b.values[l + j * LEADING]
                    : b.values[i + l * LEADING] * read_entry(&whole, transpose, l, j);
      product.values[i + j * LEADING] = alpha * sum;
    }
  SUCCEEDS(spargo_blas_trmm(stream, side, triangle, transpose, diagonal, M, N, scalar(alpha),
                            a.array, LEADING, b.array, LEADING));
  expect_values(&b, product.values);
  SUCCEEDS(spargo_blas_trsm(stream, side, triangle, transpose, diagonal, M, N, scalar(1 / alpha),
                            a.array, LEADING, b.array, LEADING));
  expect_values(&b, b.values);
}

static void every_variant(void) {
  for (spargo_transpose transpose = 0; transpose < 3; transpose++) {
    for (spargo_transpose other = 0; other < 3; other++) gemm(transpose, other, K, any_number());
    gemm(transpose, SPARGO_NO_TRANSPOSE, K, 0);
    gemm(transpose, SPARGO_NO_TRANSPOSE, 0, any_number());
    gemv(transpose, 1, 1, 0);
    gemv(transpose, 2, 3, any_number());
    gemv(transpose, -3, -2, any_number());
    for (unsigned bits = 0; bits < 8; bits++)
      triangular(bits & 1, bits >> 1 & 1, transpose, bits >> 2);
  }
}

static spargo_status multiply(int64_t m, spargo_scalar alpha, spargo_array left, int64_t lda) {
  return spargo_blas_gemm(stream, SPARGO_NO_TRANSPOSE, SPARGO_NO_TRANSPOSE, m, N, K, alpha, left,
                          lda, b.array, LEADING, spargo_real(0), c.array, LEADING);
}

static void bad_arguments(void) {
  spargo_scalar one = spargo_real(1);
  a.array.type = b.array.type = c.array.type = SPARGO_REAL64;
  spargo_array none = spargo_device_array(NULL, SPARGO_REAL64);
  SUCCEEDS(multiply(0, one, none, 1));
  REFUSED(multiply(M, one, none, M), "`a` is null");
  REFUSED(multiply(-1, one, a.array, M), "`m` is -1");
  REFUSED(multiply(INT64_C(1) << 31, one, a.array, M), "`m` is 2147483648");
  REFUSED(multiply(M, one, a.array, M - 1), "`lda` is 6");
  REFUSED(multiply(M, one, a.array, 1000), "allocation ends");
  REFUSED(multiply(M, spargo_complex(1, 1), a.array, M), "complex alpha");
  REFUSED(multiply(M, one, spargo_device_array(a.array.data, SPARGO_REAL32), M), "`a` is real32");
  REFUSED(multiply(M, one, spargo_device_array(a.array.data, SPARGO_INT64), M), "scalar types");
  REFUSED(spargo_blas_gemv(stream, 0, M, N, one, a.array, M, b.array, 0, one, c.array, 1), "incx");
  REFUSED(spargo_blas_gemv(stream, 3, M, N, one, a.array, M, b.array, 1, one, c.array, 1),
          "spargo_transpose");
  REFUSED(spargo_blas_trmm(stream, 2, 0, 0, 0, M, N, one, a.array, M, b.array, M), "spargo_side");
  REFUSED(spargo_blas_trsm(stream, 0, 2, 0, 0, M, N, one, a.array, M, b.array, M), "triangle");
  REFUSED(spargo_blas_trsm(stream, 0, 0, 0, 2, M, N, one, a.array, M, b.array, M), "diagonal");
  REFUSED(spargo_blas_trsm(NULL, 0, 0, 0, 0, M, N, one, a.array, M, b.array, M), "is null");
  if (on_cpu(context)) return;
  REFUSED(multiply(M, one, spargo_host_array(a.values, SPARGO_REAL64), M), "host array");
  REFUSED(multiply(M, one, spargo_device_array(a.values, SPARGO_REAL64), M), "host memory");
  REFUSED(multiply(M, one, spargo_device_array((char *)a.array.data + 4, SPARGO_REAL64), M),
          "aligned");
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  context = serial_context(arguments[1]);
  SUCCEEDS(spargo_stream_create(context, 0, &stream));
  struct operand *operands[] = {&a, &b, &c};
  for (int i = 0; i < 3; i++)
    operands[i]->array = spargo_device_array(backend_memory(context, sizeof a.values), type);
  for (type = SPARGO_REAL32; type <= SPARGO_COMPLEX128; type++) every_variant();
  bad_arguments();
  SUCCEEDS(spargo_stream_destroy(&stream));
  SUCCEEDS(spargo_context_destroy(&context));
  puts("passed");
}
