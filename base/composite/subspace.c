#include "base/composite/subspace.h"

#include "base/algebra/derive.h"
#include "base/amg/multigrid.h"
#include "base/composite/selection.h"
#include "base/krylov/stopping.h"
#include "base/matrix/accuracy.h"
#include "base/part/relaxation.h"
#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

enum { MANY_SWEEPS = 4 }; /* which win back the time of finding a format */

/* Adds zeros to the pattern where the diagonal has no entry. */
static spargo_status complete_diagonal(spargo_matrix **matrix) {
  spargo_context *context = context_of(*matrix);
  spargo_layout *rows = (*matrix)->op.rows;
  spargo_matrix *identity RELEASED = NULL, *sum RELEASED = NULL;
  int64_t missing;
  LAUNCH(context, visit_diagonal, (*matrix)->op.type, rows->local_size, blocks_of(*matrix),
         .length = rows->global_size, .missing = tallies_start(context));
  TRY(tallies_read(context, 1, &missing));
  TRY(ranks_reduce(context, &missing, 1, MPI_INT64_T, MPI_MAX));
  if (!missing) return SPARGO_SUCCESS;
  TRY(create_identity(rows, (*matrix)->op.type, &identity));
  TRY(matrix_create_plain(rows, rows, identity->op.type, &sum));
  TRY(derive_sum(spargo_real(1), *matrix, spargo_real(0), identity, sum));
  object_release(*matrix);
  *matrix = object_retain(sum);
  return SPARGO_SUCCESS;
}

spargo_status subspace_project(struct subspace *space, const spargo_matrix *a, bool keeps_image) {
  PHASE(context_of(a), "subspace", 0);
  spargo_matrix *passing RELEASED = NULL, **image = keeps_image ? &space->image : &passing;
  TRY(update_product(a, space->prolongator, image));
  return update_product(space->restrictor, *image, &space->matrix);
}

spargo_status subspace_mend_rows(struct subspace *space, const void *sizes) {
  const double above_rounding = 16;
  TRY(complete_diagonal(&space->matrix));
  spargo_matrix *matrix = space->matrix;
  LAUNCH(context_of(matrix), mend_rows, matrix->op.type, matrix->op.rows->local_size,
         blocks_of(matrix), sizes, above_rounding * type_epsilon(matrix->op.type));
  return matrix_values_changed(matrix);
}

spargo_status subspace_allocate(struct part *parent, struct subspace *space, bool has_spare) {
  spargo_type type = parent->op.type;
  int64_t rows = space->matrix->op.rows->local_size;
  TRY(BACKEND_VALUES(&parent->kept, space->b, rows, type));
  TRY(BACKEND_VALUES(&parent->kept, space->x, rows, type));
  return has_spare ? BACKEND_VALUES(&parent->kept, space->spare, rows, type) : SPARGO_SUCCESS;
}

spargo_status subspace_add_part(struct part *parent, struct subspace *space, struct slot slot,
                                struct system system) {
  if (space->part) return SPARGO_SUCCESS;
  if (space->matrix) {
    system.op = &space->matrix->op;
    if (slot.sweeps >= MANY_SWEEPS) {
      space->matrix->settings.format = FORMAT_AUTO;
      TRY(matrix_rebuild_format(space->matrix, FORMAT_AUTO));
    }
    TRY(subspace_allocate(parent, space, slot.sweeps));
  } else if (!slot.sweeps) {
    TRY(BACKEND_VALUES(&parent->kept, space->x, system.op->rows->local_size, parent->op.type));
  }
  return part_create_child(parent, slot, system, &space->part);
}

/* Multigrid needs no special virtue where the contrast is harmless. */
spargo_status subspaces_judge_contrast(struct part *parent, const struct subspace *const *spaces) {
  parent->contrast = 1;
  parent->sees_contrast = true;
  for (; *spaces; spaces++) {
    const struct part *part = (*spaces)->part;
    struct couplings couplings = {.contrast = part->contrast};
    if (!part->contrast)
      TRY(matrix_survey_couplings((*spaces)->matrix, false, (*spaces)->b, &couplings));
    bool is_harmless = couplings.contrast <= harmless_contrast(type_epsilon(part->op.type));
    parent->contrast = fmax(parent->contrast, couplings.contrast);
    bool is_kept = part->assemblies != (*spaces)->matrix->assemblies;
    parent->sees_contrast &=
        !is_kept && (part->sees_contrast || (is_harmless && part->kind == &amg_kind));
  }
  return SPARGO_SUCCESS;
}

spargo_status subspace_prepare(const struct subspace *space, bool adjoint) {
  if (!space->restrictor) return SPARGO_SUCCESS;
  TRY(matrix_prepare(space->restrictor, adjoint));
  TRY(matrix_prepare(space->prolongator, adjoint));
  return space->image ? matrix_prepare(space->image, false) : SPARGO_SUCCESS;
}

void subspace_release(const struct subspace *space) {
  const void *objects[] = {space->restrictor, space->prolongator, space->matrix, space->image};
  for (int i = 0; i < LENGTH_OF(objects); i++) object_release(objects[i]);
}

spargo_status subspace_restrict(const struct subspace *space, const void *r,
                                const struct request *request) {
  spargo_matrix *restrictor;
  TRY(matrix_or_adjoint(request->adjoint ? space->prolongator : space->restrictor, request->adjoint,
                        &restrictor));
  return multiply_add(
      restrictor, (struct multiply_add){.alpha = 1, .x = r, .y = space->b, .skip = request->skip});
}

spargo_status subspace_prolong(const struct subspace *space, const void *x, bool adds,
                               const struct request *request) {
  spargo_matrix *prolongator;
  TRY(matrix_or_adjoint(request->adjoint ? space->restrictor : space->prolongator, request->adjoint,
                        &prolongator));
  return multiply_add(prolongator, (struct multiply_add){.alpha = 1,
                                                         .x = x,
                                                         .beta = adds,
                                                         .z = adds ? request->y : NULL,
                                                         .y = request->y,
                                                         .skip = request->skip});
}

/* Smooths x, where the answer ends whichever buffer the last step wrote. */
static spargo_status smooth(struct part *smoother, const void *b, struct double_buffer buffers,
                            bool from_zero, const struct request *request) {
  struct double_buffer iterate = buffers;
  TRY(part_smooth(smoother, &(struct relaxation){.b = b,
                                                 .iterate = &iterate,
                                                 .from_zero = from_zero,
                                                 .adjoint = request->adjoint,
                                                 .skip = request->skip}));
  if (iterate.x != buffers.x)
    MAP(context_of(smoother), multiply, smoother->op.type, rows_of(smoother),
        .vectors = {buffers.x, iterate.x}, .skip = request->skip);
  return SPARGO_SUCCESS;
}

/* x = C b */
static spargo_status solve(const struct subspace *space, const void *b, void *x,
                           const struct request *request) {
  struct part *part = space->part;
  if (part->slot.sweeps)
    return smooth(part, b, (struct double_buffer){x, space->spare}, true, request);
  struct request inner = {.x = b, .y = x, .adjoint = request->adjoint, .skip = request->skip};
  return space->solve ? space->solve(space, &inner) : part_apply(part, inner);
}

static const struct correction *correction_at(const struct sequence *sequence, int k,
                                              const struct request *request) {
  return &sequence->corrections[request->adjoint ? sequence->count - 1 - k : k];
}

/* The corrections from `first` to below `end` share the residual r, so they may run side by side.
 */
static spargo_status correct(const struct sequence *sequence, int first, int end, const void *r,
                             const struct request *request) {
  spargo_context *context = context_of(sequence->matrix);
  spargo_status status = SPARGO_SUCCESS;
  if (end - first > 1) context_fork(context);
  for (int k = first; !status && k < end; k++) {
    const struct subspace *space = correction_at(sequence, k, request)->space;
    if (end - first > 1) context_branch(context);
    if (space->restrictor) status = subspace_restrict(space, r, request);
    if (!status)
      status = solve(space, space->restrictor ? space->b : r,
                     space->restrictor || k ? space->x : request->y, request);
  }
  if (end - first > 1) context_join(context);
  TRY(status);
  for (int k = first; k < end; k++) {
    const struct subspace *space = correction_at(sequence, k, request)->space;
    if (space->restrictor)
      TRY(subspace_prolong(space, space->x, k > 0, request));
    else if (k)
      MAP(context, axpby, space->part->op.type, rows_of(space->part),
          .vectors = {request->y, space->x}, .constants = {{1, 0}, {1, 0}}, .skip = request->skip);
  }
  return SPARGO_SUCCESS;
}

spargo_status sequence_start(struct part *parent, spargo_matrix *matrix,
                             struct sequence *sequence) {
  sequence->matrix = matrix;
  return BACKEND_VALUES(&parent->kept, sequence->residual, matrix->op.rows->local_size,
                        matrix->op.type);
}

spargo_status sequence_prepare(const struct sequence *sequence, bool adjoint) {
  for (int k = 0; k < sequence->count; k++)
    TRY(subspace_prepare(sequence->corrections[k].space, adjoint));
  return matrix_prepare(sequence->matrix, adjoint);
}

/* `last` is the one subspace that has changed y since the residual was r, or null. */
static spargo_status renew_residual(const struct sequence *sequence, const struct subspace *last,
                                    const void *r, const struct request *request) {
  bool has_image = last && last->image && !request->adjoint;
  spargo_matrix *a;
  TRY(matrix_or_adjoint(has_image ? last->image : sequence->matrix, request->adjoint, &a));
  return multiply_add(a, (struct multiply_add){.alpha = -1,
                                               .x = has_image ? last->x : request->y,
                                               .beta = 1,
                                               .z = has_image ? r : request->x,
                                               .y = sequence->residual,
                                               .skip = request->skip});
}

spargo_status sequence_apply(const struct sequence *sequence, const struct request *request) {
  const void *r = request->x;
  const struct subspace *last = NULL;
  for (int k = 0, end = 1; k < sequence->count; k = end++) {
    const struct subspace *space = correction_at(sequence, k, request)->space;
    if (!space->restrictor && space->part->slot.sweeps) { /* it finds its own residuals */
      struct double_buffer iterate = {request->y, sequence->residual};
      TRY(smooth(space->part, request->x, iterate, k == 0, request));
      last = NULL;
      continue;
    }
    while (end < sequence->count &&
           correction_at(sequence, end - request->adjoint, request)->shares_residual)
      end++;
    if (k) {
      TRY(renew_residual(sequence, last, r, request));
      r = sequence->residual;
    }
    TRY(correct(sequence, k, end, r, request));
    last = end - k > 1 ? NULL : space;
  }
  return SPARGO_SUCCESS;
}

spargo_status sequence_prepare_part(struct part *part, bool adjoint) {
  return sequence_prepare(part->state, adjoint);
}

spargo_status sequence_apply_part(struct part *part, const struct request *request) {
  return sequence_apply(part->state, request);
}
