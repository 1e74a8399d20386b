#include "base/eigen/pencil.h"

#include "base/algebra/derive.h"
#include "base/matrix/accuracy.h"
#include "env/communication.h"

#include <math.h>

spargo_status refuse_indefinite_mass(void) {
  return FAIL(SPARGO_BAD_INPUT, "the mass B is not positive definite: x^H B x is not positive for "
                                "some x. Leave out any unknowns that have no mass");
}

spargo_status refuse_not_finite(void) {
  return FAIL(SPARGO_BAD_INPUT,
              "there is a NaN or an infinity in A, B, the starting vectors or the "
              "constraints, or the preconditioner gives one");
}

spargo_status apply_to_block(spargo_operator *op, struct tall x, struct tall y, int64_t *count) {
  const struct tall_space *space = x.space;
  if (!x.columns) return SPARGO_SUCCESS;
  *count += x.columns;
  TRY(operator_widen(op, x.columns));
  spargo_status status =
      operator_apply(op, space->type,
                     (struct request){x.data, y.data, x.columns, .x_stride = space->stride,
                                      .y_stride = space->stride});
  if (status != SPARGO_NOT_CONVERGED) return status;
  return FAIL(SPARGO_BAD_INPUT, "an operator of the eigenproblem is a solver, and has %s",
              spargo_last_error());
}

spargo_status pencil_apply(const struct pencil *pencil, spargo_operator *op, struct tall x,
                           struct tall y) {
  const struct tall_space *space = x.space;
  if (!pencil->is_precise || !op->matrix)
    return apply_to_block(op, x, y, &pencil->result->products);
  pencil->result->products += x.columns;
  for (int j = 0; j < x.columns; j++) {
    void *image = tall_column(y, j);
    TRY(matrix_residual(op->matrix, NULL, tall_column(x, j), image, pencil->magnitudes));
    MAP(space->context, scale, space->type, space->rows, .vectors = {image, image},
        .constants = {{-1, 0}});
  }
  return SPARGO_SUCCESS;
}

spargo_status pencil_apply_b(const struct pencil *pencil, struct tall x, struct tall y) {
  if (pencil->b) return apply_to_block(pencil->b, x, y, &pencil->result->mass_products);
  tall_copy(x, y);
  return SPARGO_SUCCESS;
}

void pencil_divide(const struct pencil *pencil, struct tall x, struct tall y) {
  const struct tall_space *space = x.space;
  for (int j = 0; j < x.columns; j++)
    MAP(space->context, divide, space->type, space->rows,
        .vectors = {tall_column(y, j), tall_column(x, j), pencil->b_diagonal});
}

static spargo_status find_dot(struct tall x, struct tall y, double complex *dot) {
  const struct tall_space *space = x.space;
  spargo_scalar *sum = sums_on_host(space->context);
  MAP(space->context, dot, space->type, space->rows, .vectors = {x.data, y.data}, .sums = sum,
      .sum_count = 1);
  TRY(sums_collect(space->context, 1, ADD));
  *dot = __builtin_complex(sum->re, sum->im);
  return SPARGO_SUCCESS;
}

/* From random x and y: the size is |op x| / |x|, and x^H op y should be (op x)^H y. */
static spargo_status probe(spargo_operator *op, struct tall work, int64_t *count, double *size,
                           bool *is_hermitian) {
  double norms[4], epsilon = type_epsilon(op->type);
  double complex forward, backward;
  tall_randomize(tall_part(work, 0, 2));
  TRY(apply_to_block(op, tall_part(work, 0, 2), tall_part(work, 2, 2), count));
  TRY(tall_norms(1, &(struct norms){.block = tall_part(work, 0, 4), .results = norms}));
  if (!isfinite(norms[2] + norms[3])) return refuse_not_finite();
  *size = norms[2] / norms[0];
  if (op->matrix) return SPARGO_SUCCESS;
  TRY(find_dot(tall_part(work, 0, 1), tall_part(work, 3, 1), &forward));
  TRY(find_dot(tall_part(work, 2, 1), tall_part(work, 1, 1), &backward));
  /* The entries of x and y are of order 1, so each dot is of the order of an image's norm. */
  *is_hermitian = cabs(forward - backward) <= sqrt(epsilon) * (norms[2] + norms[3]);
  return SPARGO_SUCCESS;
}

static spargo_status check_hermitian(spargo_operator *op, const char *name, struct tall work,
                                     int64_t *count, double *size) {
  spargo_context *context = work.space->context;
  bool is_hermitian = false;
  TRY(ranks_agree(context, operator_prepare(op, op->type, false)));
  TRY(probe(op, work, count, size, &is_hermitian));
  if (op->matrix) {
    const struct matrix_properties *found = &op->matrix->properties;
    TRY(ranks_agree(context, matrix_inspect(op->matrix)));
    is_hermitian =
        found->hermitian_to_rounding || (found->suits_cg && !found->has_identity_columns);
  }
  REQUIRE(is_hermitian, "%s is not %s, as the eigensolver needs it to be%s", name,
          type_is_complex(op->type) ? "Hermitian" : "symmetric",
          op->matrix && op->matrix->properties.has_identity_columns
              ? "; constrain the columns of fixed unknowns as well as their rows"
              : "");
  return SPARGO_SUCCESS;
}

/* The ordinary size is a harmonic mean, on which penalties have no effect. It is added to each
 * row's, since a row may be all zeros. */
static spargo_status find_row_sizes(struct pencil *pencil, const struct tall_space *space) {
  spargo_context *context = space->context;
  const spargo_matrix *a = pencil->a->matrix;
  void *sizes = pencil->inverse_sizes;
  MAP(context, fill, space->type, space->rows, .vectors = {sizes});
  if (a) {
    LAUNCH(context, reduce_rows, space->type, space->rows, blocks_of(a), ADD, .magnitudes = true,
           .results = sizes);
    MAP(context, norm_2_divided, space->type, space->rows, .vectors = {NULL, sizes},
        .sums = sums_on_host(context), .sum_count = NORM_2_SUMS);
    TRY(sums_collect(context, NORM_2_SUMS, ADD));
    pencil->a_size = sqrt((double)a->summary.rows) / norm_from_sums(sums_on_host(context));
  }
  if (!pencil->a_size || isinf(pencil->a_size)) pencil->a_size = 1;
  MAP(context, correct, space->type, space->rows, .vectors = {sizes},
      .constants = {{pencil->a_size, 0}});
  MAP(context, divide, space->type, space->rows, .vectors = {sizes, NULL, sizes});
  return SPARGO_SUCCESS;
}

struct curvature_search {
  spargo_operator *op;
  void *diagonal; /* may be null */
  int most_steps;
  int64_t *count; /* of the products */
};

/* CG with Jacobi's preconditioner D, from a random residual. Until it meets a direction of negative
 * curvature, it cannot reduce the residual's part along a negative eigenvector. Gives the last
 * p^H op p / r^H D^-1 r, which is the first that is not positive. */
static spargo_status find_curvature(struct curvature_search search, struct tall work,
                                    double *curvature) {
  const double reduction = 1e-8 / (double)search.op->rows->global_size; /* of a square */
  const struct tall_space *space = work.space;
  struct tall r = tall_part(work, 0, 1), z = tall_part(work, 1, 1), p = tall_part(work, 2, 1),
              image = tall_part(work, 3, 1);
  double complex square, energy;
  double first = 0, last = 0;
  *curvature = 1;
  tall_randomize(r);
  for (int step = 0; step < search.most_steps; step++) {
    MAP(space->context, divide, space->type, space->rows,
        .vectors = {z.data, r.data, search.diagonal});
    TRY(find_dot(r, z, &square));
    if (!step) first = creal(square);
    if (creal(square) / first <= reduction) break;
    if (step)
      MAP(space->context, axpby, space->type, space->rows, .vectors = {p.data, z.data},
          .constants = {{1, 0}, {creal(square) / last, 0}});
    else
      tall_copy(z, p);
    last = creal(square);
    TRY(apply_to_block(search.op, p, image, search.count));
    TRY(find_dot(p, image, &energy));
    *curvature = creal(energy) / last;
    if (!(*curvature > 0)) break;
    tall_add(-1 / *curvature, image, r);
  }
  return SPARGO_SUCCESS;
}

static void copy_diagonal(const spargo_matrix *matrix, void *diagonal) {
  LAUNCH(context_of(matrix), visit_diagonal, matrix->op.type, matrix->op.rows->local_size,
         blocks_of(matrix), .diagonal = diagonal);
}

/* It finds the eigenvalues that lie far beyond zero, which the inverse of A would hide. */
spargo_status pencil_seems_semidefinite(const struct pencil *pencil, double sign, struct tall work,
                                        bool *seems) {
  enum { FEW_STEPS = 20 };
  const spargo_matrix *a = pencil->a->matrix;
  const struct tall_space *space = work.space;
  void *diagonal = tall_column(work, PENCIL_WORK_COLUMNS - 1);
  double curvature;
  copy_diagonal(a, diagonal);
  MAP(space->context, extreme, space->type, space->rows, .vectors = {diagonal},
      .constants = {{-sign, 0}}, .sums = sums_on_host(space->context), .sum_count = 1);
  TRY(sums_collect(space->context, 1, KEEP_LARGEST));
  *seems = sums_on_host(space->context)->re < 0;
  if (!*seems) return SPARGO_SUCCESS;
  TRY(find_curvature(
      (struct curvature_search){pencil->a, diagonal, FEW_STEPS, &pencil->result->products}, work,
      &curvature));
  *seems = curvature > -sqrt(type_epsilon(space->type));
  return SPARGO_SUCCESS;
}

spargo_status pencil_examine(struct arena *arena, struct pencil *pencil, struct tall work) {
  enum { MOST_STEPS = 200 };
  const struct tall_space *space = work.space;
  const spargo_matrix *mass = pencil->b ? pencil->b->matrix : NULL;
  TRY(BACKEND_VALUES(arena, pencil->inverse_sizes, space->rows, space->type));
  TRY(BACKEND_VALUES(arena, pencil->magnitudes, space->rows, space->type));
  if (mass) TRY(BACKEND_VALUES(arena, pencil->b_diagonal, space->rows, space->type));
  TRY(ranks_agree(space->context, SPARGO_SUCCESS));
  TRY(check_hermitian(pencil->a, "A", work, &pencil->result->products, &pencil->a_size));
  TRY(find_row_sizes(pencil, space));
  pencil->b_size = 1;
  if (!pencil->b) return SPARGO_SUCCESS;
  TRY(check_hermitian(pencil->b, "the mass B", work, &pencil->result->mass_products,
                      &pencil->b_size));
  if (mass && !mass->properties.positive_diagonal) return refuse_indefinite_mass();
  if (mass) copy_diagonal(mass, pencil->b_diagonal);
  double curvature;
  TRY(find_curvature((struct curvature_search){pencil->b, pencil->b_diagonal, MOST_STEPS,
                                               &pencil->result->mass_products},
                     work, &curvature));
  return curvature > 0 ? SPARGO_SUCCESS : refuse_indefinite_mass();
}
