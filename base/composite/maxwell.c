/* The auxiliary-space preconditioner for lowest-order edge elements (Hiptmair and Xu, "Nodal
 * auxiliary space preconditioning in H(curl) and H(div) spaces", 2007). Between two smoothings on
 * the edges, it corrects in the range of the discrete gradient G, and in that of each
 * Pi_k = diag(G x_k / 2) |G|, which interpolates component k of a nodal field onto the edges. */
#include "base/algebra/derive.h"
#include "base/composite/selection.h"
#include "base/matrix/accuracy.h"
#include "base/part/relaxation.h"
#include "env/communication.h"

#include <math.h>

enum { EDGES_SLOT, GRADIENTS_SLOT, NODES_SLOT };

struct maxwell {
  struct sequence sequence;
  struct subspace edges;
  bool is_hermitian; /* which the cancellation in the gradients' matrix could hide */
  int count;
  struct subspace nodal[1 + MOST_AXES]; /* the gradients, and then the components */
  spargo_matrix *incidence;             /* the transpose of |G| */
};

static const struct field settings[] = {
    [EDGES_SLOT] = SLOT("precond.edges", SLOT_PART, "chebyshev", "The smoother of maxwell."),
    [GRADIENTS_SLOT] = SLOT("precond.gradients", SLOT_PART, "amg",
                            "What maxwell applies in the space of the gradients."),
    [NODES_SLOT] = SLOT("precond.nodes", SLOT_PART, "amg",
                        "What maxwell applies to each component of a field on the nodes."),
    {.key = NULL}};

static spargo_status create_absolute(const spargo_matrix *matrix, spargo_matrix **result) {
  TRY(derive_transposed(matrix, SPARGO_NO_TRANSPOSE, result));
  void *values = (*result)->storage.local.csr.values;
  MAP(context_of(matrix), absolute, matrix->op.type, matrix->summary.local_entries,
      .vectors = {values, values});
  return matrix_values_changed(*result);
}

static spargo_status analyse(struct part *part) {
  struct maxwell *maxwell = part->state;
  const struct hints *hints = part->system.hints;
  REQUIRE(hints && hints->gradient && hints->axes,
          "%s=maxwell needs the discrete gradient and the coordinates of the nodes", part->path);
  struct subspace *gradients = maxwell->nodal;
  TRY(part_has_hermitian_system(part, &maxwell->is_hermitian));
  maxwell->count = 1 + hints->axes;
  gradients->prolongator = object_retain(hints->gradient);
  TRY(derive_transposed(hints->gradient, SPARGO_TRANSPOSE, &gradients->restrictor));
  TRY(create_absolute(gradients->restrictor, &maxwell->incidence));
  for (int axis = 0; axis < hints->axes; axis++) {
    struct subspace *component = &maxwell->nodal[1 + axis];
    const void *half_edges = hints->half_edges[axis];
    TRY(create_absolute(hints->gradient, &component->prolongator));
    TRY(matrix_scale(component->prolongator, spargo_real(1), half_edges, false, NULL));
    TRY(derive_transposed(maxwell->incidence, SPARGO_NO_TRANSPOSE, &component->restrictor));
    TRY(matrix_scale(component->restrictor, spargo_real(1), NULL, true, half_edges));
  }
  TRY(sequence_start(part, matrix_of(part), &maxwell->sequence));
  sequence_add(&maxwell->sequence, &maxwell->edges, false);
  for (int k = 0; k < maxwell->count; k++) sequence_add(&maxwell->sequence, &maxwell->nodal[k], k);
  sequence_add(&maxwell->sequence, &maxwell->edges, false);
  return SPARGO_SUCCESS;
}

/* The size of the terms in each diagonal entry of a nodal space. Where nothing conducts, those of
 * the gradients cancel, and the node then takes no real part. A node with no terms gets 1. */
static spargo_status find_sizes(const struct part *part, int space, void *sizes) {
  const struct maxwell *maxwell = part->state;
  spargo_context *context = context_of(part);
  spargo_type type = part->op.type;
  void *terms = maxwell->sequence.residual;
  LAUNCH(context, visit_diagonal, type, rows_of(part), blocks_of(matrix_of(part)),
         .diagonal = terms);
  for (int twice = 0; twice < 2 && space; twice++)
    MAP(context, multiply, type, rows_of(part),
        .vectors = {terms, terms, part->system.hints->half_edges[space - 1]});
  TRY(multiply_add(maxwell->incidence, (struct multiply_add){.alpha = 1, .x = terms, .y = sizes}));
  MAP(context, replace_zeros, type, maxwell->incidence->op.rows->local_size, .vectors = {sizes});
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct part *part) {
  struct maxwell *maxwell = part->state;
  SCRATCH(scratch, context_of(part));
  void *sizes;
  TRY(subspace_add_part(part, &maxwell->edges,
                        (struct slot){.field = &settings[EDGES_SLOT], .sweeps = 1},
                        (struct system){.op = part->system.op}));
  TRY(BACKEND_VALUES(&scratch, sizes, maxwell->incidence->op.rows->local_size, part->op.type));
  TRY(matrix_prepare(maxwell->incidence, false));
  for (int k = 0; k < maxwell->count; k++) {
    struct slot slot = {.field = &settings[k ? NODES_SLOT : GRADIENTS_SLOT],
                        .hermitian =
                            maxwell->is_hermitian ? HERMITIAN_WANTED : HERMITIAN_AS_PARENT};
    TRY(ranks_agree(scratch.context, SPARGO_SUCCESS));
    TRY(find_sizes(part, k, sizes));
    TRY(subspace_project(&maxwell->nodal[k], matrix_of(part), false));
    TRY(subspace_mend_rows(&maxwell->nodal[k], sizes));
    TRY(subspace_add_part(
        part, &maxwell->nodal[k], slot,
        (struct system){.may_be_singular = true,
                        .is_symmetric = matrix_of(part)->properties.symmetric_to_rounding}));
  }
  return SPARGO_SUCCESS;
}

/* Jumps of the conductivity show among the gradients, and those of the permeability in the system.
 * The components have weak couplings wherever an edge lies nearly across an axis. */
static spargo_status finish(struct part *part) {
  const struct maxwell *maxwell = part->state;
  struct couplings couplings;
  TRY(subspaces_judge_contrast(part, (const struct subspace *[]){maxwell->nodal, NULL}));
  TRY(matrix_survey_couplings(matrix_of(part), false, maxwell->sequence.residual, &couplings));
  part->contrast = fmax(part->contrast, couplings.contrast);
  part->sees_contrast &= maxwell->nodal[1].part->kind == maxwell->nodal[0].part->kind;
  return SPARGO_SUCCESS;
}

static void release(struct part *part) {
  const struct maxwell *maxwell = part->state;
  for (int k = 0; k < LENGTH_OF(maxwell->nodal); k++) subspace_release(&maxwell->nodal[k]);
  object_release(maxwell->incidence);
}

const struct part_kind maxwell_kind = {.name = "maxwell",
                                       .settings = settings,
                                       .state_size = sizeof(struct maxwell),
                                       .multiplies = true,
                                       .has_adjoint = true,
                                       .analyse = analyse,
                                       .fill = fill,
                                       .finish = finish,
                                       .prepare = sequence_prepare_part,
                                       .apply = sequence_apply_part,
                                       .release = release};
