/* The front of dense BLAS. It checks every argument, since CBLAS and cuBLAS print on a bad one. */
#include "spargo/blas.h"

#include "env/accelerator/call.h"
#include "env/accelerator/memory.h"

#include <limits.h>

#define REQUIRE_CHOICE(value, last, type)                                                          \
  REQUIRE((unsigned)(value) <= (last), "`%s` is %d, which is not a " #type, #value, value)
#define REQUIRE_TRANSPOSE(value) REQUIRE_CHOICE(value, SPARGO_CONJUGATE_TRANSPOSE, spargo_transpose)

static spargo_status narrow(const char *name, int64_t value, int64_t least, int *narrowed) {
  REQUIRE(value >= least && value <= INT_MAX,
          "`%s` is %" PRId64 ", and must be from %" PRId64 " to %d", name, value, least, INT_MAX);
  *narrowed = (int)value;
  return SPARGO_SUCCESS;
}

/* An array in which `count` runs of `length` entries lie `stride` apart. */
static spargo_status check_array(spargo_context *context, spargo_type type, const char *name,
                                 spargo_array array, int64_t stride, int64_t length,
                                 int64_t count) {
  REQUIRE(type_is_scalar(array.type), "`%s` cannot be %s: BLAS takes the four scalar types", name,
          type_name(array.type));
  REQUIRE(array.type == type, "`%s` is %s, and `a` is %s", name, type_name(array.type),
          type_name(type));
  REQUIRE(array.space == SPARGO_DEVICE || context->backend->uses_host_memory,
          "`%s` is a host array, and BLAS works on the backend's memory", name);
  int64_t size = type_size(type);
  TRY(memory_check_runs(context, name, array.data, stride * size, length * size, count));
  if (!length || !count) return SPARGO_SUCCESS;
  /* A misaligned access would ruin CUDA for the whole process. */
  REQUIRE(context->backend->uses_host_memory || (uintptr_t)array.data % size == 0,
          "`%s` is not aligned to its %" PRId64 "-byte entries", name, size);
  return context_check_pointer(context, array.data, name);
}

/* The matrix is `rows` by `columns` once `transpose` is applied. */
static spargo_status take_matrix(spargo_context *context, spargo_type type, const char *name,
                                 spargo_array array, int64_t leading, spargo_transpose transpose,
                                 int rows, int columns, struct dense_array *taken) {
  int stored_rows = transpose ? columns : rows, stored_columns = transpose ? rows : columns;
  const char leading_name[] = {'l', 'd', *name, '\0'};
  TRY(narrow(leading_name, leading, MAXIMUM(stored_rows, 1), &taken->stride));
  taken->data = array.data;
  return check_array(context, type, name, array, leading, stored_rows, stored_columns);
}

static spargo_status take_vector(spargo_context *context, spargo_type type, const char *name,
                                 spargo_array array, int64_t increment, int length,
                                 struct dense_array *taken) {
  const char increment_name[] = {'i', 'n', 'c', *name, '\0'};
  TRY(narrow(increment_name, increment, -INT_MAX, &taken->stride));
  REQUIRE(increment, "`%s` cannot be 0", increment_name);
  taken->data = array.data;
  return check_array(context, type, name, array, imaxabs(increment), 1, length);
}

static spargo_status take_sizes(int64_t m, int64_t n, int64_t k, struct dense_call *dense) {
  TRY(narrow("m", m, 0, &dense->m));
  TRY(narrow("n", n, 0, &dense->n));
  return narrow("k", k, 0, &dense->k);
}

static spargo_status launch(spargo_stream *stream, const struct dense_call *dense) {
  REQUIRE(type_is_complex(dense->type) || (dense->alpha.im == 0 && dense->beta.im == 0),
          "a complex alpha or beta cannot scale %s arrays", type_name(dense->type));
  if (dense->m && dense->n) stream->handle.context->backend->dense(&stream->backend, dense);
  return stream_check(&stream->backend);
}

spargo_status spargo_blas_gemm(spargo_stream *stream, spargo_transpose transpose_a,
                               spargo_transpose transpose_b, int64_t m, int64_t n, int64_t k,
                               spargo_scalar alpha, spargo_array a, int64_t lda, spargo_array b,
                               int64_t ldb, spargo_scalar beta, spargo_array c, int64_t ldc) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  REQUIRE_TRANSPOSE(transpose_a);
  REQUIRE_TRANSPOSE(transpose_b);
  struct dense_call dense = {.routine = DENSE_GEMM,
                             .type = a.type,
                             .transpose_a = transpose_a,
                             .transpose_b = transpose_b,
                             .alpha = alpha,
                             .beta = beta};
  spargo_context *context = call.context;
  TRY(take_sizes(m, n, k, &dense));
  TRY(take_matrix(context, a.type, "a", a, lda, transpose_a, dense.m, dense.k, &dense.a));
  TRY(take_matrix(context, a.type, "b", b, ldb, transpose_b, dense.k, dense.n, &dense.b));
  TRY(take_matrix(context, a.type, "c", c, ldc, SPARGO_NO_TRANSPOSE, dense.m, dense.n, &dense.c));
  return launch(stream, &dense);
}

spargo_status spargo_blas_gemv(spargo_stream *stream, spargo_transpose transpose, int64_t m,
                               int64_t n, spargo_scalar alpha, spargo_array a, int64_t lda,
                               spargo_array x, int64_t incx, spargo_scalar beta, spargo_array y,
                               int64_t incy) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  REQUIRE_TRANSPOSE(transpose);
  struct dense_call dense = {.routine = DENSE_GEMV,
                             .type = a.type,
                             .transpose_a = transpose,
                             .alpha = alpha,
                             .beta = beta};
  spargo_context *context = call.context;
  TRY(take_sizes(m, n, 0, &dense));
  TRY(take_matrix(context, a.type, "a", a, lda, SPARGO_NO_TRANSPOSE, dense.m, dense.n, &dense.a));
  TRY(take_vector(context, a.type, "x", x, incx, transpose ? dense.m : dense.n, &dense.b));
  TRY(take_vector(context, a.type, "y", y, incy, transpose ? dense.n : dense.m, &dense.c));
  return launch(stream, &dense);
}

static spargo_status triangular(spargo_stream *stream, enum dense_routine routine, spargo_side side,
                                spargo_triangle triangle, spargo_transpose transpose,
                                spargo_diagonal diagonal, int64_t m, int64_t n, spargo_scalar alpha,
                                spargo_array a, int64_t lda, spargo_array b, int64_t ldb) {
  REQUIRE_CHOICE(side, SPARGO_RIGHT, spargo_side);
  REQUIRE_CHOICE(triangle, SPARGO_LOWER, spargo_triangle);
  REQUIRE_TRANSPOSE(transpose);
  REQUIRE_CHOICE(diagonal, SPARGO_UNIT_DIAGONAL, spargo_diagonal);
  struct dense_call dense = {.routine = routine,
                             .type = a.type,
                             .side = side,
                             .triangle = triangle,
                             .transpose_a = transpose,
                             .diagonal = diagonal,
                             .alpha = alpha};
  spargo_context *context = stream->handle.context;
  TRY(take_sizes(m, n, 0, &dense));
  int order = side == SPARGO_LEFT ? dense.m : dense.n;
  TRY(take_matrix(context, a.type, "a", a, lda, transpose, order, order, &dense.a));
  TRY(take_matrix(context, a.type, "b", b, ldb, SPARGO_NO_TRANSPOSE, dense.m, dense.n, &dense.b));
  return launch(stream, &dense);
}

spargo_status spargo_blas_trmm(spargo_stream *stream, spargo_side side, spargo_triangle triangle,
                               spargo_transpose transpose, spargo_diagonal diagonal, int64_t m,
                               int64_t n, spargo_scalar alpha, spargo_array a, int64_t lda,
                               spargo_array b, int64_t ldb) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return triangular(stream, DENSE_TRMM, side, triangle, transpose, diagonal, m, n, alpha, a, lda, b,
                    ldb);
}

spargo_status spargo_blas_trsm(spargo_stream *stream, spargo_side side, spargo_triangle triangle,
                               spargo_transpose transpose, spargo_diagonal diagonal, int64_t m,
                               int64_t n, spargo_scalar alpha, spargo_array a, int64_t lda,
                               spargo_array b, int64_t ldb) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return triangular(stream, DENSE_TRSM, side, triangle, transpose, diagonal, m, n, alpha, a, lda, b,
                    ldb);
}
