#include "base/eigen/ritz.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

static int64_t answer_bytes(const struct ritz *ritz, int64_t coefficients) {
  return (int64_t)sizeof *ritz->answer +
         (ritz->capacity + coefficients) * (int64_t)sizeof(double complex);
}

spargo_status ritz_create(struct arena *arena, spargo_type type, int capacity, struct ritz *ritz) {
  int64_t square = (int64_t)capacity * capacity;
  *ritz =
      (struct ritz){.context = arena->context, .epsilon = type_epsilon(type), .capacity = capacity};
  if (answer_bytes(ritz, square) > INT32_MAX)
    return FAIL(SPARGO_UNSUPPORTED,
                "a basis of %d columns is too wide; find fewer eigenpairs at a time", capacity);
  TRY(small_eigensolver_create(arena, type_is_complex(type), capacity, &ritz->dense));
  TRY(HOST_ARRAY(arena, ritz->b_gram.entries, square));
  TRY(HOST_ARRAY(arena, ritz->a_gram.entries, square));
  TRY(HOST_ARRAY(arena, ritz->leaks.entries, square));
  TRY(HOST_ARRAY(arena, ritz->work[0], square));
  TRY(HOST_ARRAY(arena, ritz->work[1], square));
  TRY(HOST_ARRAY(arena, ritz->values, capacity));
  TRY(HOST_ARRAY(arena, ritz->scales, capacity));
  return arena_allocate(arena, MEMORY_HOST, 1, answer_bytes(ritz, square), &ritz->answer);
}

static struct small shape_answer(const struct ritz *ritz, int rows, int columns) {
  ritz->answer->rows = rows;
  ritz->answer->columns = columns;
  return ritz_coefficients(ritz);
}

/* If the first rank has failed, its closing agreement meets the others here. */
static spargo_status share_answer(const struct ritz *ritz, int64_t most_coefficients) {
  return ranks_broadcast(ritz->context, 0, ritz->answer,
                         (size_t)answer_bytes(ritz, most_coefficients));
}

static spargo_status find_eigenpairs(const struct ritz *ritz, struct small a,
                                     const struct small *b) {
  if (!small_is_finite(a)) return refuse_not_finite();
  return small_eigenpairs(&ritz->dense, a, b, ritz->values) ? SPARGO_SUCCESS
                                                            : refuse_indefinite_mass();
}

/* Zero for a column that the projections could not free of the constraints: it was all theirs. */
static double unit_scale(const struct ritz *ritz, int column, double square) {
  for (int i = 0; i < ritz->leaks.rows; i++)
    if (cabs(*small_at(ritz->leaks, i, column)) > sqrt(ritz->epsilon * square)) return 0;
  return square > 0 ? 1 / sqrt(square) : 0;
}

/* SVQB (Stathopoulos and Wu, 2002) of what V leaves of W. With D that scales W's columns to 1,
 *   D (W^H B W - W^H B V V^H B W) D = U L U^H,  and the combinations are D U L^-1/2. */
static spargo_status whiten(const struct ritz *ritz, int first, double enough, bool drops) {
  const double beyond_rounding = -0.01;
  int count = ritz->b_gram.rows - first, kept = 0;
  struct small u = small_over(ritz->work[0], count, count);
  struct small cross = small_part(ritz->b_gram, first, 0, count, first);
  small_copy(small_part(ritz->b_gram, first, first, count, count), u);
  for (int j = 0; j < count; j++) {
    double square = creal(*small_at(u, j, j));
    if (square < 0) return refuse_indefinite_mass();
    ritz->scales[j] = unit_scale(ritz, j, square);
  }
  if (first)
    small_multiply(
        (struct small_product){cross, cross, u, .adjoint_b = true, .alpha = -1, .beta = 1});
  for (int j = 0; j < count; j++)
    for (int i = 0; i < count; i++) *small_at(u, i, j) *= ritz->scales[i] * ritz->scales[j];
  TRY(find_eigenpairs(ritz, u, NULL));
  if (ritz->values[0] < beyond_rounding) return refuse_indefinite_mass();

  double rounding = 8 * ritz->epsilon * fmax(ritz->values[count - 1], 1);
  struct small combinations = shape_answer(ritz, count, count);
  for (int j = count - 1; j >= 0 && (!drops || ritz->values[j] > rounding); j--, kept++)
    for (int i = 0; i < count; i++)
      *small_at(combinations, i, kept) =
          ritz->scales[i] * *small_at(u, i, j) / sqrt(fmax(ritz->values[j], rounding));
  ritz->answer->columns = kept;
  ritz->answer->is_needed = !(ritz->values[0] > enough);
  return SPARGO_SUCCESS;
}

spargo_status ritz_whiten(struct ritz *ritz, int first, double enough, bool drops) {
  PHASE(ritz->context, "small problems", 0);
  int64_t count = ritz->b_gram.rows - first;
  if (!ritz->context->rank) TRY(whiten(ritz, first, enough, drops));
  return share_answer(ritz, count * count);
}

static double distance_of(const struct ritz_request *request, double value) {
  return target_distance(request->target, request->is_inverted ? request->pole + 1 / value : value);
}

static void sort_nearest_first(const struct ritz *ritz, const struct ritz_request *request,
                               struct small vectors) {
  double *values = ritz->values;
  for (int j = 0; j < request->width; j++) {
    int best = j;
    for (int k = j + 1; k < vectors.columns; k++)
      if (distance_of(request, values[k]) < distance_of(request, values[best])) best = k;
    double value = values[best];
    values[best] = values[j];
    ritz->answer->entries[j] = values[j] = value;
    for (int i = 0; i < vectors.rows; i++) {
      double complex entry = *small_at(vectors, i, best);
      *small_at(vectors, i, best) = *small_at(vectors, i, j);
      *small_at(vectors, i, j) = entry;
    }
  }
}

/* With the Ritz vectors C = [C_x C_rest], and E the active columns of C_x less their rows of the
 * old X, the directions are C_rest orth(C_rest^H G E), where G is B's Gram matrix. So [X P] is
 * B-orthonormal with no work on tall blocks (Hetmaniuk and Lehoucq, 2006). */
static spargo_status extract(const struct ritz *ritz, const struct ritz_request *request) {
  int size = ritz->a_gram.rows, width = request->width, active = request->active_count;
  struct small vectors = ritz->a_gram, gram = ritz->b_gram;
  TRY(find_eigenpairs(ritz, vectors, &gram));
  sort_nearest_first(ritz, request, vectors);

  struct small rest = small_part(vectors, 0, width, size, size - width);
  struct small steps = small_over(ritz->work[0], size - width, active);
  struct small images = small_over(ritz->work[1], size, active);
  for (int k = 0; k < active; k++)
    small_copy(small_part(vectors, width, request->active[k], size - width, 1),
               small_part(steps, 0, k, size - width, 1));
  small_mirror(gram);
  small_multiply((struct small_product){small_part(gram, 0, width, size, size - width), steps,
                                        images, .alpha = 1});
  small_multiply((struct small_product){rest, images, steps, .adjoint_a = true, .alpha = 1});
  small_orthonormalize(&steps);

  struct small answer = shape_answer(ritz, size, width + steps.columns);
  small_copy(small_part(vectors, 0, 0, size, width), answer);
  small_multiply((struct small_product){
      rest, steps, small_part(answer, 0, width, size, steps.columns), .alpha = 1});
  return SPARGO_SUCCESS;
}

spargo_status ritz_extract(struct ritz *ritz, const struct ritz_request *request) {
  PHASE(ritz->context, "small problems", 0);
  if (!ritz->context->rank) TRY(extract(ritz, request));
  return share_answer(ritz, (int64_t)ritz->a_gram.rows * (request->width + request->active_count));
}

static spargo_status invert(const struct ritz *ritz) {
  int order = ritz->a_gram.rows;
  struct small vectors = ritz->a_gram, scaled = small_over(ritz->work[0], order, order);
  TRY(find_eigenpairs(ritz, vectors, NULL));
  double largest = fmax(-ritz->values[0], ritz->values[order - 1]);
  for (int j = 0; j < order; j++) {
    double value = copysign(fmax(fabs(ritz->values[j]), ritz->epsilon * largest), ritz->values[j]);
    for (int i = 0; i < order; i++)
      *small_at(scaled, i, j) = value ? *small_at(vectors, i, j) / value : 0;
  }
  small_multiply((struct small_product){scaled, vectors, shape_answer(ritz, order, order),
                                        .adjoint_b = true, .alpha = 1});
  ritz->answer->entries[0] = largest;
  return SPARGO_SUCCESS;
}

spargo_status ritz_invert(struct ritz *ritz) {
  if (!ritz->context->rank) TRY(invert(ritz));
  return share_answer(ritz, (int64_t)ritz->a_gram.rows * ritz->a_gram.rows);
}
