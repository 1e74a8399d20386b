#include "base/krylov/null_space.h"

#include "env/communication.h"

#include <math.h>

enum { MOST_NULL_VECTORS = 1000 }; /* whose dot products must fit the context's buffer */

spargo_status basis_remove(struct krylov *krylov, const struct basis *basis, void *w) {
  krylov_dots(krylov, w, basis->vectors, basis->count, basis->dots);
  TRY(krylov_reduce(krylov, basis->dots, basis->count));
  krylov_subtract(krylov, w, basis->vectors, basis->count, basis->dots, NULL);
  return SPARGO_SUCCESS;
}

spargo_status find_norm(const spargo_operator *op, const void *vector, double *norm) {
  return norm_of_entries(context_of(op->owner), op->type, op->rows->local_size, (void *)vector,
                         norm);
}

spargo_status null_space_split(struct krylov *krylov, const struct null_space *null_space,
                               const void *b, double *whole, double *unreachable) {
  void *rest = krylov->vectors[RESIDUAL];
  krylov_copy(krylov, null_space->projected, b);
  /* Twice, for a b that is nearly all unreachable. */
  for (int pass = 0; pass < 2; pass++)
    TRY(basis_remove(krylov, &null_space->left, null_space->projected));
  krylov_copy(krylov, rest, b);
  KRYLOV_MAP(krylov, axpby, .vectors = {rest, null_space->projected},
             .constants = {{-1, 0}, {1, 0}});
  TRY(find_norm(krylov->system, b, whole));
  return find_norm(krylov->system, rest, unreachable);
}

/* By Gram-Schmidt, twice. */
static spargo_status orthonormalize(const spargo_operator *op, const struct basis *basis, int k,
                                    const char *name) {
  spargo_context *context = context_of(op->owner);
  spargo_scalar *dot = sums_on_host(context);
  int64_t size = op->rows->local_size;
  void *w = basis->vectors[k];
  double before, after;
  TRY(find_norm(op, w, &before));
  for (int i = 0; i < 2 * k; i++) {
    void *v = basis->vectors[i % k];
    MAP(context, dot, op->type, size, .vectors = {v, w}, .sums = dot, .sum_count = 1);
    TRY(sums_collect(context, 1, ADD));
    MAP(context, axpby, op->type, size, .vectors = {w, v},
        .constants = {{-dot->re, -dot->im}, {1, 0}});
  }
  TRY(find_norm(op, w, &after));
  REQUIRE(isfinite(1 / after) && after > (type_is_single(op->type) ? 1e-5 : 1e-13) * before,
          "column %d of `%s` is zero, is not finite, or depends on those before it", k, name);
  MAP(context, scale, op->type, size, .vectors = {w, w}, .constants = {{1 / after, 0}});
  return SPARGO_SUCCESS;
}

static spargo_status make_basis(struct arena *arena, const spargo_operator *op,
                                const spargo_vector *given, const char *name, struct basis *basis) {
  int64_t size = op->rows->local_size;
  TRY(vector_check_shape(given, name, op->rows, op->type, given->columns));
  REQUIRE(given->columns <= MOST_NULL_VECTORS, "`%s` has %d columns, and the most is %d", name,
          given->columns, MOST_NULL_VECTORS);
  basis->count = given->columns;
  TRY(HOST_ARRAY(arena, basis->vectors, basis->count));
  TRY(ZEROED_ARRAY(arena, basis->dots, basis->count));
  for (int k = 0; k < basis->count; k++) {
    TRY(BACKEND_VALUES(arena, basis->vectors[k], size, op->type));
    context_copy(arena->context, basis->vectors[k], vector_column(given, k),
                 size * type_size(op->type));
  }
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  for (int k = 0; k < basis->count; k++) TRY(orthonormalize(op, basis, k, name));
  return SPARGO_SUCCESS;
}

spargo_status null_space_create(const spargo_operator *op, const spargo_vector *right,
                                const spargo_vector *left, struct null_space **created) {
  spargo_context *context = context_of(op->owner);
  TRY(shape_compare(context, op->type, right ? right->columns : 0));
  TRY(shape_compare(context, op->type, left ? left->columns : 0));
  REQUIRE(right || !left, "a left null space needs a right one");
  if (!right) return SPARGO_SUCCESS;
  TRY(object_create(context, sizeof **created, NULL, created));
  struct null_space *space = *created;
  TRY(BACKEND_VALUES(arena_of(space), space->projected, op->rows->local_size, op->type));
  TRY(make_basis(arena_of(space), op, right, "right", &space->right));
  space->left = space->right;
  return left ? make_basis(arena_of(space), op, left, "left", &space->left) : SPARGO_SUCCESS;
}
