/* Block preconditioners for a saddle point [F G; B C] (Murphy, Golub and Wathen, "A note on
 * preconditioning for indefinite linear systems", 2000). They correct the primal unknowns by a part
 * on F, and the constraints by an approximate Schur complement: both at once in the diagonal form,
 * the constraints first in the triangular one, and between two primal corrections in the full one.
 */
#include "base/composite/complement.h"
#include "base/composite/coupling.h"

enum { PRIMAL_SLOT, COMPLEMENT_SLOT };
enum { FORM_AUTO, FORM_DIAGONAL, FORM_TRIANGULAR, FORM_FULL };

struct schur {
  struct sequence sequence;
  int form;
  struct subspace primal;
  struct complement complement;
};

static const struct field settings[] = {
    [PRIMAL_SLOT] = SLOT("precond.primal", SLOT_PART, "amg",
                         "What schur applies to the unknowns that are not constraints."),
    [COMPLEMENT_SLOT] = SLOT("precond.complement", SLOT_PART, "auto",
                             "What schur applies to its approximate Schur complement. auto is amg, "
                             "or schur where that is a saddle point too."),
    SETTING(struct schur, form, "precond.form", CHOICE, "auto",
            .choices = "auto|diagonal|triangular|full",
            .help =
                "The block factors that schur applies. auto: triangular, or diagonal for minres."),
    {.key = NULL}};

static spargo_status add_primal_part(struct part *part, const struct constraints_found *found) {
  struct schur *schur = part->state;
  struct hints *hints RELEASED = NULL;
  struct labelling given = labelling_of(part->op.rows, part->system.hints);
  struct selection_of_fields kept = {given, all_fields(given)};
  if (found->are_fields) kept.fields &= ~found->selection.fields;
  TRY(subspace_restrict_hints(&schur->primal, part->system.hints, kept, &hints));
  TRY(subspace_project(&schur->primal, matrix_of(part), false));
  return subspace_add_part(part, &schur->primal, (struct slot){.field = &settings[PRIMAL_SLOT]},
                           (struct system){.hints = hints, .may_be_singular = true});
}

static spargo_status analyse(struct part *part) {
  struct schur *schur = part->state;
  SCRATCH(scratch, context_of(part));
  spargo_matrix *a = matrix_of(part);
  struct constraints_found found;
  const struct hints *hints = part->system.hints;
  TRY(find_constraints(&scratch, a, hints, &found));
  struct selection_of_fields rest = found.selection;
  rest.fields ^= all_fields(rest.labelling);
  REQUIRE(found.selection.fields,
          "%s=schur finds no constraints, since no diagonal entry is zero or of the wrong sign; "
          "give `fields`, with the constraints as the last",
          part->path);
  TRY(subspace_select(&schur->complement.space, a, found.selection, 1));
  TRY(subspace_select(&schur->primal, a, rest, 1));
  REQUIRE(schur->primal.restrictor->summary.rows,
          "%s=schur takes every unknown for a constraint, since the diagonal is zero", part->path);
  if (hints && hints->schur_complement) TRY(check_complement_size(a, hints));
  if (schur->form == FORM_AUTO)
    schur->form = part_must_be_hermitian(part) ? FORM_DIAGONAL : FORM_TRIANGULAR;
  /* The other sign makes the diagonal form definite, if F is. */
  TRY(complement_start(part, &schur->complement, hints ? hints->schur_complement : NULL,
                       schur->form == FORM_DIAGONAL));
  TRY(add_primal_part(part, &found));

  /* The full form is Hermitian, but not definite. */
  if (schur->form != FORM_DIAGONAL) part->own_traits |= PART_NOT_HERMITIAN;
  TRY(sequence_start(part, a, &schur->sequence));
  if (schur->form == FORM_FULL) sequence_add(&schur->sequence, &schur->primal, false);
  sequence_add(&schur->sequence, &schur->complement.space, false);
  sequence_add(&schur->sequence, &schur->primal, schur->form == FORM_DIAGONAL);
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct part *part) {
  struct schur *schur = part->state;
  SCRATCH(scratch, context_of(part));
  struct constraints_found found;
  bool is_same;
  if (part->is_new) return SPARGO_SUCCESS;
  TRY(find_constraints(&scratch, matrix_of(part), part->system.hints, &found));
  TRY(subspace_is_selection(&schur->complement.space, found.selection, &is_same));
  part->is_outgrown = !is_same;
  return is_same ? subspace_project(&schur->primal, matrix_of(part), false) : SPARGO_SUCCESS;
}

static spargo_status finish(struct part *part) {
  struct schur *schur = part->state;
  TRY(complement_update(part, &schur->complement, &schur->primal, &settings[COMPLEMENT_SLOT],
                        schur->sequence.residual));
  return subspaces_judge_contrast(
      part, (const struct subspace *[]){&schur->primal, &schur->complement.space, NULL});
}

static spargo_status prepare(struct part *part, bool adjoint) {
  const struct schur *schur = part->state;
  if (schur->complement.convection) TRY(matrix_prepare(schur->complement.convection, adjoint));
  return sequence_prepare(&schur->sequence, adjoint);
}

static void release(struct part *part) {
  const struct schur *schur = part->state;
  subspace_release(&schur->primal);
  subspace_release(&schur->complement.space);
  object_release(schur->complement.convection);
}

const struct part_kind schur_kind = {.name = "schur",
                                     .settings = settings,
                                     .state_size = sizeof(struct schur),
                                     .multiplies = true,
                                     .has_adjoint = true,
                                     .analyse = analyse,
                                     .fill = fill,
                                     .finish = finish,
                                     .prepare = prepare,
                                     .apply = sequence_apply_part,
                                     .release = release};
