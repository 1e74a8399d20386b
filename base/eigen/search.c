#include "base/eigen/search.h"

#include "env/communication.h"

#include <math.h>

enum { MOST_PASSES = 5 };

void search_release(struct search *search) { inverse_release(&search->inverse); }

/* To about the length of a vector x with x^H B x = 1. */
static spargo_status normalize(const struct search *search, struct tall block) {
  const struct tall_space *space = &search->space;
  TRY(tall_norms(1, &(struct norms){.block = block, .results = search->norms}));
  for (int j = 0; j < block.columns; j++) {
    double factor = 1 / search->norms[j] / sqrt(search->pencil.b_size);
    if (!isfinite(search->norms[j])) return refuse_not_finite();
    MAP(space->context, scale, space->type, space->rows,
        .vectors = {tall_column(block, j), tall_column(block, j)},
        .constants = {{isfinite(factor) ? factor : 0, 0}});
  }
  return SPARGO_SUCCESS;
}

static bool is_in_range(const struct search *search) {
  double most = type_is_single(search->space.type) ? 1e6 : 1e100;
  struct small gram = search->ritz.b_gram;
  for (int j = search->size; j < gram.rows; j++) {
    double square = fabs(creal(*small_at(gram, j, j)));
    if (!(square < most && square > 1 / most)) return false;
  }
  return true;
}

/* Takes Y and [X P] out of W, and finds B W and the Gram matrices. Y goes out twice, since a
 * preconditioner magnifies it most. */
static spargo_status project(struct search *search, int count) {
  struct ritz *ritz = &search->ritz;
  int first = search->size, size = first + count;
  struct tall w = tall_part(search->s, first, count);
  TRY(tall_project(search->y, search->by, w));
  TRY(tall_project(tall_part(search->s, 0, first), tall_part(search->bs, 0, first), w));
  TRY(tall_project(search->y, search->by, w));
  if (search->normalizes || !first) TRY(normalize(search, w));
  TRY(pencil_apply_b(&search->pencil, w, tall_part(search->bs, first, count)));
  ritz->b_gram = small_over(ritz->b_gram.entries, size, size);
  ritz->leaks = small_over(ritz->leaks.entries, search->by.columns, count);
  const struct gram grams[] = {
      {tall_part(search->s, 0, size), tall_part(search->bs, 0, size), ritz->b_gram},
      {search->by, w, ritz->leaks}};
  return tall_grams(LENGTH_OF(grams), grams);
}

/* Replaces W with the combinations that were found for it, and returns their count. */
static int recombine(struct search *search, int count) {
  struct small combinations = ritz_coefficients(&search->ritz);
  struct tall w = tall_part(search->s, search->size, count);
  struct tall combined = tall_part(search->spare, 0, combinations.columns);
  tall_load(&search->space, combinations);
  tall_combine(w, combined);
  tall_copy(combined, w);
  return combined.columns;
}

/* Leaves a W, perhaps of fewer columns, with which the Gram matrix of S is well enough conditioned
 * for its Cholesky factor. Usually one pass shows that it is already (Duersch et al., 2018). */
static spargo_status make_independent(struct search *search, double enough, int *count) {
  for (int pass = 0; *count && pass < MOST_PASSES; pass++) {
    TRY(project(search, *count));
    if (!search->normalizes && search->size && !is_in_range(search)) {
      search->normalizes = true;
      TRY(project(search, *count));
    }
    TRY(ritz_whiten(&search->ritz, search->size, enough, pass > 0));
    if (!search->ritz.answer->is_needed) return SPARGO_SUCCESS;
    *count = recombine(search, *count);
  }
  *count = 0;
  return SPARGO_SUCCESS;
}

/* Solves (A - s B) z = x, on the complement of the constraints. */
static spargo_status solve_shifted(const struct search *search, struct tall x, struct tall z) {
  TRY(inverse_apply(&search->inverse, x, z));
  return tall_project(search->obliques, search->by, z);
}

static spargo_status refine(const struct search *search, struct tall x, struct tall z) {
  struct tall excess = tall_part(search->spare, 0, x.columns);
  struct tall error = tall_part(search->spare, x.columns, x.columns);
  TRY(inverse_undo(&search->inverse, z, excess));
  tall_add(-1, x, excess);
  TRY(tall_project(search->by, search->y, excess));
  TRY(solve_shifted(search, excess, error));
  tall_add(-1, error, z);
  return tall_project(search->obliques, search->by, z);
}

/* Of W, whose B W is known. */
static spargo_status find_images(struct search *search, int count) {
  struct tall w = tall_part(search->s, search->size, count),
              aw = tall_part(search->as, search->size, count),
              bw = tall_part(search->bs, search->size, count);
  if (!search->is_inverted) return pencil_apply_a(&search->pencil, w, aw);
  TRY(solve_shifted(search, bw, aw));
  return search->refines ? refine(search, bw, aw) : SPARGO_SUCCESS;
}

static void rotate(struct search *search, struct tall *block, struct small coefficients) {
  struct tall old = *block;
  tall_combine(tall_part(old, 0, coefficients.rows),
               tall_part(search->spare, 0, coefficients.columns));
  *block = search->spare;
  search->spare = old;
}

static spargo_status rayleigh_ritz(struct search *search, int count, int active_count,
                                   const int *active) {
  struct ritz *ritz = &search->ritz;
  int size = search->size + count;
  TRY(find_images(search, count));
  ritz->a_gram = small_over(ritz->a_gram.entries, size, size);
  struct tall tests = search->is_inverted ? search->bs : search->s;
  TRY(tall_grams(
      1, &(struct gram){tall_part(tests, 0, size), tall_part(search->as, 0, size), ritz->a_gram}));
  struct ritz_request request = {.target = search->inverse.target,
                                 .is_inverted = search->is_inverted,
                                 .pole = search->inverse.pole,
                                 .width = search->width,
                                 .active_count = active_count,
                                 .active = active};
  /* Here X holds the pairs near the shift and no others, and they only need their order. */
  if (request.target.which == SPARGO_EIGEN_NEAREST && !search->is_inverted)
    request.target.which = SPARGO_EIGEN_LOWEST;
  TRY(ritz_extract(ritz, &request));

  struct small coefficients = ritz_coefficients(ritz);
  for (int j = 0; j < search->width; j++) search->values[j] = ritz_value(ritz, j);
  search->size = coefficients.columns;
  tall_load(&search->space, coefficients);
  rotate(search, &search->s, coefficients);
  /* By recurrence, a smooth vector's image would keep the rounding of the rough ones'. */
  if (search->pencil.is_precise && !search->is_inverted)
    TRY(pencil_apply_a(&search->pencil, tall_part(search->s, 0, search->size),
                       tall_part(search->as, 0, search->size)));
  else
    rotate(search, &search->as, coefficients);
  if (search->pencil.b)
    rotate(search, &search->bs, coefficients);
  else
    search->bs = search->s;
  return SPARGO_SUCCESS;
}

spargo_status search_advance(struct search *search, int count, const int *active) {
  int independent = count;
  TRY(make_independent(search, cbrt(search->ritz.epsilon), &independent));
  return independent ? rayleigh_ritz(search, independent, count, active) : SPARGO_SUCCESS;
}

/* Moves the columns that are not zero to the front, and counts them. */
static spargo_status close_gaps(const struct search *search, int *count) {
  int given = *count;
  if (!given) return SPARGO_SUCCESS;
  TRY(tall_norms(
      1, &(struct norms){.block = tall_part(search->s, 0, given), .results = search->norms}));
  *count = 0;
  for (int j = 0; j < given; j++)
    if (search->norms[j] != 0)
      tall_copy(tall_part(search->s, j, 1), tall_part(search->s, (*count)++, 1));
  return SPARGO_SUCCESS;
}

spargo_status search_start(struct search *search, int given, int width) {
  const double nearly_orthonormal = 0.25;
  search->width = width;
  search->size = 0;
  TRY(close_gaps(search, &given));
  for (int tries = 0; tries < MOST_PASSES; tries++) {
    struct tall missing = tall_part(search->s, given, width - given);
    struct tall random = tall_part(search->spare, 0, missing.columns);
    /* Rough vectors would leave the rounding of their large images in A X. But a nearly singular
     * inverse makes them all alike, so later tries do without it. */
    tall_randomize(tries ? missing : random);
    if (!tries) TRY(inverse_apply(&search->inverse, random, missing));
    given = width;
    TRY(make_independent(search, nearly_orthonormal, &given));
    if (given == width) return rayleigh_ritz(search, width, 0, NULL);
  }
  return refuse_indefinite_mass();
}

/* Two passes of SVQB make them orthonormal. */
static spargo_status take_constraints(struct search *search, const spargo_vector *constraints) {
  int count = constraints->columns;
  tall_from_vector(constraints, search->s);
  for (int pass = 0; pass < 2; pass++) {
    TRY(project(search, count));
    TRY(ritz_whiten(&search->ritz, 0, 1, true));
    REQUIRE(recombine(search, count) == count,
            "a column of `constraints` is zero, or depends on the others");
  }
  search->y.columns = search->by.columns = count;
  tall_copy(tall_part(search->s, 0, count), search->y);
  return pencil_apply_b(&search->pencil, search->y, search->by);
}

/* With Z = C Y, the inverse on Y's complement is C - Z (Y^H B Z)^-1 Y^H B C. */
spargo_status search_constrain_inverse(struct search *search) {
  struct ritz *ritz = &search->ritz;
  int count = search->y.columns;
  struct tall z = tall_part(search->as, 0, count);
  if (!count || !search->inverse.solver) return SPARGO_SUCCESS;
  TRY(inverse_apply(&search->inverse, search->by, z));
  ritz->a_gram = small_over(ritz->a_gram.entries, count, count);
  TRY(tall_grams(1, &(struct gram){search->by, z, ritz->a_gram}));
  TRY(ritz_invert(ritz));
  search->largest_on_constraints = ritz_value(ritz, 0);
  tall_load(&search->space, ritz_coefficients(ritz));
  tall_combine(z, search->obliques);
  return SPARGO_SUCCESS;
}

static spargo_status allocate(struct arena *arena, int width, int fixed, struct search *search) {
  const spargo_operator *a = search->pencil.a;
  struct tall_space *space = &search->space;
  int capacity = MAXIMUM(MAXIMUM(3 * width, fixed), PENCIL_WORK_COLUMNS);
  bool is_near_shift = search->inverse.target.which == SPARGO_EIGEN_NEAREST;
  TRY(ritz_create(arena, a->type, capacity, &search->ritz));
  TRY(tall_space_create(arena, a->rows, a->type, (int64_t)capacity * (capacity + fixed + 4),
                        space));
  TRY(tall_create(arena, space, capacity, &search->s));
  TRY(tall_create(arena, space, capacity, &search->as));
  TRY(tall_create(arena, space, capacity, &search->spare));
  TRY(tall_create(arena, space, fixed, &search->y));
  TRY(tall_create(arena, space, is_near_shift ? fixed : 0, &search->obliques));
  search->bs = search->s;
  search->by = search->y;
  if (search->pencil.b) {
    TRY(tall_create(arena, space, capacity, &search->bs));
    TRY(tall_create(arena, space, fixed, &search->by));
  }
  search->y.columns = search->by.columns = 0; /* until they are taken */
  TRY(HOST_ARRAY(arena, search->norms, capacity));
  return HOST_ARRAY(arena, search->values, width);
}

spargo_status search_create(struct arena *arena, spargo_eigensolver *eigensolver, int width,
                            struct search *search) {
  spargo_solver *solver = eigensolver->solver;
  const spargo_vector *constraints = eigensolver->constraints;
  int fixed = constraints ? constraints->columns : 0;
  *search = (struct search){
      .pencil = {.a = solver->system, .b = eigensolver->mass, .result = &eigensolver->result},
      .inverse = {.pencil = &search->pencil, .target = eigensolver->target, .given = solver},
      .dimensions = solver->op.rows->global_size - fixed};
  TRY(allocate(arena, width, fixed, search));
  TRY(pencil_examine(arena, &search->pencil, search->spare));
  if (constraints) TRY(take_constraints(search, constraints));
  return inverse_set_up(&search->inverse, search->spare);
}
