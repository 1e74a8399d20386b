#include "base/dense/small.h"

#include "env/accelerator/blas_module.h"

#include <math.h>

void small_copy(struct small source, struct small target) {
  for (int j = 0; j < source.columns; j++)
    for (int i = 0; i < source.rows; i++) *small_at(target, i, j) = *small_at(source, i, j);
}

bool small_is_finite(struct small a) {
  for (int j = 0; j < a.columns; j++)
    for (int i = 0; i < a.rows; i++)
      if (!isfinite(creal(*small_at(a, i, j)) + cimag(*small_at(a, i, j)))) return false;
  return true;
}

void small_mirror(struct small a) {
  for (int j = 0; j < a.columns; j++) {
    *small_at(a, j, j) = creal(*small_at(a, j, j));
    for (int i = 0; i < j; i++) *small_at(a, i, j) = conj(*small_at(a, j, i));
  }
}

void small_multiply(struct small_product product) {
  struct backend_stream stream = {.width = 1};
  struct small a = product.a, b = product.b, c = product.c;
  if (!c.rows || !c.columns) return;
  cpu_backend.dense(
      &stream,
      &(struct dense_call){
          .routine = DENSE_GEMM,
          .type = SPARGO_COMPLEX128,
          .transpose_a = product.adjoint_a ? SPARGO_CONJUGATE_TRANSPOSE : SPARGO_NO_TRANSPOSE,
          .transpose_b = product.adjoint_b ? SPARGO_CONJUGATE_TRANSPOSE : SPARGO_NO_TRANSPOSE,
          .m = c.rows,
          .n = c.columns,
          .k = product.adjoint_a ? a.rows : a.columns,
          .alpha = {product.alpha, 0},
          .beta = {product.beta, 0},
          .a = {a.entries, a.stride},
          .b = {b.entries, b.stride},
          .c = {c.entries, c.stride}});
}

static double complex dot(int length, const double complex *x, const double complex *y) {
  double complex sum = 0;
  for (int i = 0; i < length; i++) sum += conj(x[i]) * y[i];
  return sum;
}

/* By modified Gram-Schmidt, twice. */
void small_orthonormalize(struct small *a) {
  const double negligible = 1e-12;
  int kept = 0;
  for (int j = 0; j < a->columns; j++) {
    double complex *w = small_at(*a, 0, j);
    double before = sqrt(creal(dot(a->rows, w, w)));
    for (int k = 0; k < 2 * kept; k++) {
      const double complex *v = small_at(*a, 0, k % kept);
      double complex along = dot(a->rows, v, w);
      for (int i = 0; i < a->rows; i++) w[i] -= along * v[i];
    }
    double after = sqrt(creal(dot(a->rows, w, w)));
    if (!(after > negligible * before)) continue;
    for (int i = 0; i < a->rows; i++) *small_at(*a, i, kept) = w[i] / after;
    kept++;
  }
  a->columns = kept;
}

/* Integers have 64 bits, of which a LAPACK with 32 uses the low half. The last two arguments are
 * the lengths of Fortran's strings. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an integer's low half must come first");
#define PENCIL_PARAMETERS                                                                          \
  const int64_t *form, const char *job, const char *triangle, const int64_t *order, double *a,     \
      const int64_t *a_stride, double *b, const int64_t *b_stride, double *values, double *work,   \
      const int64_t *work_length
typedef void dsygvd(PENCIL_PARAMETERS, int64_t *integer_work, const int64_t *integer_length,
                    int64_t *info, size_t, size_t);
typedef void zhegvd(PENCIL_PARAMETERS, double *real_work, const int64_t *real_length,
                    int64_t *integer_work, const int64_t *integer_length, int64_t *info, size_t,
                    size_t);

/* Enough for either routine. */
static int64_t work_length(int64_t order) { return 1 + 6 * order + 2 * order * order; }
static int64_t integer_length(int64_t order) { return 3 + 5 * order; }

spargo_status small_eigensolver_create(struct arena *arena, bool is_complex, int largest_order,
                                       struct small_eigensolver *solver) {
  int64_t order = largest_order, parts = is_complex ? 2 : 1;
  if (work_length(order) > INT32_MAX)
    return FAIL(SPARGO_UNSUPPORTED, "a dense eigenproblem of order %d is too large for LAPACK",
                largest_order);
  solver->is_complex = is_complex;
  TRY(lapack_find(is_complex ? "zhegvd_" : "dsygvd_", &solver->routine));
  TRY(HOST_ARRAY(arena, solver->a, parts * order * order));
  TRY(HOST_ARRAY(arena, solver->b, parts * order * order));
  TRY(HOST_ARRAY(arena, solver->work, parts * work_length(order)));
  TRY(HOST_ARRAY(arena, solver->real_work, is_complex ? work_length(order) : 0));
  return HOST_ARRAY(arena, solver->integer_work, integer_length(order));
}

static void pack(const struct small_eigensolver *solver, int order, const struct small *a,
                 double *packed) {
  for (int j = 0; j < order; j++)
    for (int i = 0; i < order; i++) {
      double complex entry = a ? *small_at(*a, i, j) : i == j;
      *packed++ = creal(entry);
      if (solver->is_complex) *packed++ = i == j ? 0 : cimag(entry);
    }
}

bool small_eigenpairs(const struct small_eigensolver *solver, struct small a, const struct small *b,
                      double *values) {
  const int64_t form = 1, order = a.rows, length = work_length(order),
                integers = integer_length(order);
  int64_t info = 0;
  if (!order) return true;
  pack(solver, a.rows, &a, solver->a);
  pack(solver, a.rows, b, solver->b);
  if (solver->is_complex)
    ((zhegvd *)solver->routine)(&form, "V", "L", &order, solver->a, &order, solver->b, &order,
                                values, solver->work, &length, solver->real_work, &length,
                                solver->integer_work, &integers, &info, 1, 1);
  else
    ((dsygvd *)solver->routine)(&form, "V", "L", &order, solver->a, &order, solver->b, &order,
                                values, solver->work, &length, solver->integer_work, &integers,
                                &info, 1, 1);
  const double *packed = solver->a;
  for (int j = 0; j < order; j++)
    for (int i = 0; i < order; i++, packed += solver->is_complex ? 2 : 1)
      *small_at(a, i, j) = __builtin_complex(packed[0], solver->is_complex ? packed[1] : 0);
  return !info;
}
