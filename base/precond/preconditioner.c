#include "base/precond/preconditioner.h"

#include "base/amg/multigrid.h"
#include "env/communication.h"
#include "env/profile.h"

spargo_status problem_refuse(const struct problem *problem, const char *flaw, int64_t row) {
  char name[SPARGO_TEXT_SIZE];
  row = layout_to_global(problem->layout, row);
  REQUIRE(problem->kind != PRECOND_NONE, "the triangle has %s in row %" PRId64 " (counting from 0)",
          flaw, row);
  choice_to_text(PRECOND_CHOICES, problem->kind, name);
  return FAIL(SPARGO_BAD_INPUT,
              "precond=%s meets %s in row %" PRId64 " (counting from 0); use precond=ilut, which "
              "pivots",
              name, flaw, row);
}

spargo_status add_product(struct preconditioner *built, const struct csr *matrix) {
  struct format_request request = {context_of(built), built->op.type, 1};
  return format_create(&request, FORMAT_AUTO, matrix, &built->stages[built->stage_count++].format);
}

spargo_status apply_locally(struct preconditioner *preconditioner, const void *x, void *y) {
  spargo_context *context = context_of(preconditioner);
  spargo_type type = preconditioner->op.type;
  if (preconditioner->kind == PRECOND_CHEBYSHEV)
    return chebyshev_apply(&preconditioner->chebyshev, x, y);
  if (preconditioner->diagonal)
    MAP(context, multiply, type, preconditioner->rows,
        .vectors = {y, (void *)x, preconditioner->diagonal});
  for (int i = 0; i < preconditioner->stage_count; i++) {
    const struct stage *stage = &preconditioner->stages[i];
    const void *input = i ? preconditioner->between : x;
    void *output = i + 1 < preconditioner->stage_count ? preconditioner->between : y;
    if (stage->format)
      format_multiply(stage->format,
                      &(struct product){input, output, .alpha = {1, 0}, .columns = 1,
                                        .skip = context->skip, .workspace = context->workspace});
    else
      triangle_solve(context, type, &stage->triangle, input, output);
  }
  return SPARGO_SUCCESS;
}

static spargo_status prepare(void *owner) {
  struct preconditioner *preconditioner = owner;
  spargo_matrix *matrix = preconditioner->chebyshev.matrix;
  if (preconditioner->subdomain) return subdomain_prepare(preconditioner->subdomain);
  if (!matrix) return SPARGO_SUCCESS;
  TRY(operator_prepare(&matrix->op, matrix->op.type));
  preconditioner->op.version = matrix->op.version; /* a recorded `apply` holds its products */
  return SPARGO_SUCCESS;
}

static spargo_status apply(void *owner, const void *x, void *y) {
  struct preconditioner *preconditioner = owner;
  if (preconditioner->multigrid) return multigrid_apply(preconditioner->multigrid, x, y);
  return (preconditioner->subdomain ? subdomain_apply : apply_locally)(preconditioner, x, y);
}

static spargo_status adjoint_of(void *owner, spargo_operator **adjoint);

static const struct operator_calls calls = {
    .prepare = prepare, .apply = apply, .adjoint = adjoint_of, .only_queues = true};
static const struct operator_calls calls_without_adjoint = {
    .prepare = prepare, .apply = apply, .only_queues = true};

static void finalize(void *object) {
  struct preconditioner *preconditioner = object;
  for (int i = 0; i < preconditioner->stage_count; i++)
    object_release(preconditioner->stages[i].format);
  object_release(preconditioner->chebyshev.matrix);
  object_release(preconditioner->chebyshev.block);
  object_release(preconditioner->multigrid);
  object_release(preconditioner->subdomain);
  object_release(preconditioner->analysis);
  object_release(preconditioner->adjoint);
  operator_finalize(&preconditioner->op);
}

spargo_status preconditioner_create_empty(const spargo_operator *op,
                                          struct preconditioner **created) {
  TRY(object_create(context_of(op->owner), sizeof **created, finalize, created));
  return operator_initialize(&(*created)->op, &calls, *created, op->columns, op->rows, op->type);
}

/* The stages' adjoints, in reverse. */
static spargo_status build_adjoint(const struct preconditioner *forward,
                                   struct preconditioner **created) {
  TRY(preconditioner_create_empty(&forward->op, created));
  struct preconditioner *built = *created;
  struct arena *arena = arena_of(built);
  spargo_type type = built->op.type;
  built->rows = forward->rows;
  built->between = forward->between;
  built->subdomain = object_retain(forward->subdomain);
  built->reads_overlap = forward->adds_overlap;
  built->adds_overlap = forward->reads_overlap;
  for (int i = forward->stage_count - 1; i >= 0; i--) {
    const struct stage *stage = &forward->stages[i];
    struct csr matrix;
    if (stage->format) {
      TRY(csr_transpose(arena, type, &stage->format->source, true, &matrix));
      TRY(add_product(built, &matrix));
    } else {
      TRY(triangle_create_adjoint(arena, type, &stage->triangle,
                                  &built->stages[built->stage_count++].triangle));
    }
  }
  return SPARGO_SUCCESS;
}

static spargo_status adjoint_of(void *owner, spargo_operator **adjoint) {
  struct preconditioner *forward = owner, *built = NULL;
  if (!forward->adjoint) {
    spargo_status status = build_adjoint(forward, &built);
    TRY(object_deliver(context_of(forward), status, built, &forward->adjoint));
  }
  *adjoint = &forward->adjoint->op;
  return SPARGO_SUCCESS;
}

spargo_status preconditioner_create(spargo_matrix *matrix, const struct settings *settings,
                                    const struct modes *modes, const struct preconditioner *earlier,
                                    struct preconditioner **created) {
  static spargo_status (*const builders[])(struct preconditioner *, const struct problem *) = {
      [PRECOND_JACOBI] = build_diagonal,
      [PRECOND_L1_JACOBI] = build_diagonal,
      [PRECOND_BLOCK_JACOBI] = build_explicit_inverse,
      [PRECOND_CHEBYSHEV] = build_chebyshev,
      [PRECOND_SGS] = build_factors,
      [PRECOND_ILU] = build_factors,
      [PRECOND_IC] = build_factors,
      [PRECOND_ILUT] = build_threshold_factors,
      [PRECOND_FSAI] = build_explicit_inverse};
  spargo_context *context = context_of(matrix);
  PHASE(context, "preconditioner", 0);
  SCRATCH(scratch, context);
  TRY(matrix_check_assembled(matrix));
  TRY(preconditioner_create_empty(&matrix->op, created));
  struct preconditioner *built = *created;
  if (settings->precond == PRECOND_AMG) {
    built->op.calls = &calls_without_adjoint;
    if (earlier) built->multigrid = object_retain(earlier->multigrid);
    TRY(earlier ? multigrid_refresh(built->multigrid)
                : multigrid_create(matrix, settings, modes, &built->multigrid));
    const struct preconditioner *smoother = built->multigrid->levels->smoother;
    built->on_host = context->ranks > 1 || (smoother && smoother->on_host);
    return SPARGO_SUCCESS;
  }
  bool schwarz = settings->precond == PRECOND_SCHWARZ;
  struct problem problem = {.settings = settings,
                            .kind = schwarz ? PRECOND_JACOBI + settings->precond_local
                                            : settings->precond,
                            .type = matrix->op.type,
                            .local = matrix->storage.local.csr,
                            .remote = matrix->storage.remote.csr,
                            .layout = matrix->op.rows,
                            .matrix = matrix};
  /* Chebyshev's matrix must outlive the set-up. */
  if (schwarz && context->ranks > 1)
    TRY(subdomain_set_up(built, earlier,
                         problem.kind == PRECOND_CHEBYSHEV ? arena_of(built) : &scratch, &problem));
  built->kind = problem.kind;
  built->rows = problem.local.rows;
  if (earlier) built->analysis = object_retain(earlier->analysis);
  TRY(builders[problem.kind](built, &problem));
  if (built->stage_count > 1)
    TRY(BACKEND_VALUES(arena_of(built), built->between, built->rows, problem.type));
  if (!built->stage_count) built->op.calls = &calls_without_adjoint;
  return SPARGO_SUCCESS;
}
