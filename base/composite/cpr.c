/* Constrained pressure residual (Wallis, "Incomplete Gaussian elimination as a preconditioning for
 * generalized conjugate gradient acceleration", 1983), for a reservoir's fully implicit Jacobian.
 * It corrects the pressures, then the transported unknowns, and then all of each cell's together.
 */
#include "base/algebra/derive.h"
#include "base/composite/coupling.h"
#include "base/composite/pairing.h"
#include "base/part/relaxation.h"
#include "env/communication.h"

enum { PRESSURE_SLOT, TRANSPORT_SLOT, CELLS_SLOT };

struct cpr {
  struct sequence sequence;
  int64_t transport_sweeps;
  int cell_size;
  /* Unless each rank has whole cells with adjacent unknowns, the sequence works on a copy that
   * does. In it a well's row is the pressure of a cell of its own, whose other rows are the
   * identity's. */
  struct subspace ordered;
  void *padding; /* 1 in those rows */
  struct subspace pressure, transport, cells;
};

static const struct field settings[] = {
    [PRESSURE_SLOT] =
        SLOT("precond.pressure", SLOT_PART, "amg", "What cpr applies to the pressure equation."),
    [TRANSPORT_SLOT] = SLOT("precond.transport", SLOT_PART, "downwind",
                            "What cpr then sweeps the other unknowns with."),
    [CELLS_SLOT] =
        SLOT("precond.cells", SLOT_PART, "block_jacobi", "What cpr applies last, to all unknowns."),
    SETTING(struct cpr, transport_sweeps, "precond.transport_sweeps", INTEGER, "auto",
            .choices = "auto", .most = 1000,
            .help = "The sweeps of cpr's transport stage. 0 leaves it out. auto: 1, or 2 on "
                    "several ranks."),
    {.key = NULL}};

/* The fields that have an unknown for each pressure are the cells'. Any others are wells. */
static spargo_status select_fields(struct part *part, struct labelling labelling,
                                   struct subspace *fields, uint32_t *wells) {
  struct cpr *cpr = part->state;
  for (int field = 0; field < labelling.count; field++) {
    struct subspace *space = &fields[cpr->cell_size];
    TRY(subspace_select(space, matrix_of(part),
                        (struct selection_of_fields){labelling, 1U << field}, 1));
    if (space->restrictor->summary.rows == fields->restrictor->summary.rows) {
      REQUIRE(++cpr->cell_size <= LARGEST_CELL, "%s=cpr takes at most %d unknowns in a cell",
              part->path, LARGEST_CELL);
      continue;
    }
    *wells |= 1U << field;
    subspace_release(space);
    *space = (struct subspace){.part = NULL};
  }
  REQUIRE(cpr->cell_size > 1,
          "%s=cpr finds no field with as many unknowns as field 0, which must be the pressures",
          part->path);
  return subspace_select(&fields[cpr->cell_size], matrix_of(part),
                         (struct selection_of_fields){labelling, *wells}, 1);
}

/* `fields` ends with the wells. */
static spargo_status lay_out_cells(struct part *part, const struct subspace *fields) {
  struct cpr *cpr = part->state;
  spargo_context *context = context_of(part);
  SCRATCH(scratch, context);
  spargo_type type = part->op.type;
  spargo_layout *rows = part->op.rows, *ordered RELEASED = NULL;
  const spargo_layout *pressures = fields->restrictor->op.rows;
  const spargo_layout *wells = fields[cpr->cell_size].restrictor->op.rows;
  struct place_in_cells_arguments place = {.cell_size = cpr->cell_size, .ranks = context->ranks};
  int64_t *first_cells;
  TRY(HOST_ARRAY(&scratch, first_cells, context->ranks));
  for (int rank = 0; rank < context->ranks; rank++)
    first_cells[rank] = pressures->starts[rank] + wells->starts[rank];
  TRY(UPLOAD(&scratch, place.first_cells, first_cells, context->ranks));
  TRY(UPLOAD(&scratch, place.first_pressures, pressures->starts, context->ranks));
  TRY(BACKEND_ARRAY(&scratch, place.places, rows->local_size));
  for (int unknown = 0; unknown <= cpr->cell_size; unknown++) {
    const spargo_matrix *chosen = fields[unknown].restrictor;
    place.count = chosen->op.rows->local_size;
    place.rows = chosen->storage.local.csr.indices;
    place.are_wells = unknown == cpr->cell_size;
    place.unknown = place.are_wells ? 0 : unknown;
    place.first = place.are_wells ? first_cells[context->rank] + pressures->local_size
                                  : chosen->op.rows->starts[context->rank];
    place.partners = NULL;
    if (rows->directory && place.unknown)
      TRY(pair_fields(&scratch, fields->restrictor, chosen, &place.partners));
    LAUNCH_WITH(context, place_in_cells, &place);
  }
  TRY(layout_create_from_count(context,
                               (pressures->local_size + wells->local_size) * cpr->cell_size,
                               cpr->cell_size, &ordered));
  spargo_matrix *identity RELEASED = NULL;
  TRY(create_identity(rows, type, &identity));
  struct placed_csr moved = matrix_place_block(identity, &identity->storage.local);
  moved.columns = (struct index_map){.count = rows->local_size, .globals = place.places};
  TRY(matrix_create_plain(rows, ordered, type, &cpr->ordered.prolongator));
  TRY(matrix_insert_csr(cpr->ordered.prolongator, moved, EVERY_ENTRY));
  return matrix_assemble(cpr->ordered.prolongator);
}

static spargo_status copy_in_order(struct part *part) {
  struct cpr *cpr = part->state;
  TRY(subspace_project(&cpr->ordered, matrix_of(part), false));
  return subspace_mend_rows(&cpr->ordered, cpr->padding);
}

static spargo_status order_by_cells(struct part *part, struct labelling labelling) {
  struct cpr *cpr = part->state;
  spargo_context *context = context_of(part);
  spargo_type type = part->op.type;
  struct subspace fields[LARGEST_CELL + 1] = {{.part = NULL}}, *ordered = &cpr->ordered;
  uint32_t wells = 0;
  spargo_status status = select_fields(part, labelling, fields, &wells);
  if (!status) status = lay_out_cells(part, fields);
  for (int i = 0; i < LENGTH_OF(fields); i++) subspace_release(&fields[i]);
  TRY(status);
  spargo_layout *rows = ordered->prolongator->op.columns;
  TRY(derive_transposed(ordered->prolongator, SPARGO_TRANSPOSE, &ordered->restrictor));
  TRY(BACKEND_VALUES(&part->kept, cpr->padding, rows->local_size, type));
  LAUNCH(context, reduce_rows, type, rows->local_size, blocks_of(ordered->restrictor), ADD,
         .results = cpr->padding);
  MAP(context, axpby, type, rows->local_size, .vectors = {cpr->padding, NULL},
      .constants = {{1, 0}, {-1, 0}});
  TRY(copy_in_order(part));
  return subspace_allocate(part, ordered, false);
}

static spargo_status has_whole_cells(const struct part *part, struct labelling labelling,
                                     bool *are_whole) {
  *are_whole = labelling.count <= LARGEST_CELL && rows_of(part) % labelling.count == 0 &&
               (!labelling.labels || part->system.hints->fields_alternate);
  return ranks_reduce(context_of(part), are_whole, 1, MPI_C_BOOL, MPI_LAND);
}

/* The restrictor is to come from the cells' weights. */
static spargo_status select_unknowns(struct cpr *cpr, uint32_t unknowns, struct subspace *space) {
  struct selection_of_fields selection = {{.count = cpr->cell_size}, unknowns};
  TRY(subspace_select(space, cpr->sequence.matrix, selection, __builtin_popcount(unknowns)));
  sequence_add(&cpr->sequence, space, false);
  return object_destroy(&space->restrictor);
}

static spargo_status analyse(struct part *part) {
  struct cpr *cpr = part->state;
  struct labelling labelling;
  bool are_balances, are_whole;
  TRY(find_cells(matrix_of(part), part->system.hints, &labelling, &are_balances));
  REQUIRE(labelling.count > 1,
          "%s=cpr cannot tell the cells: give a block size, with each cell's pressure first, or "
          "`fields`, with the pressures as field 0",
          part->path);
  /* A second sweep carries the flow across the borders between ranks. */
  if (cpr->transport_sweeps == AUTOMATIC)
    cpr->transport_sweeps = MINIMUM(context_of(part)->ranks, 2);
  TRY(has_whole_cells(part, labelling, &are_whole));
  if (are_whole)
    cpr->cell_size = labelling.count;
  else
    TRY(order_by_cells(part, labelling));
  TRY(sequence_start(part, are_whole ? matrix_of(part) : cpr->ordered.matrix, &cpr->sequence));
  TRY(select_unknowns(cpr, 1, &cpr->pressure));
  if (cpr->transport_sweeps) TRY(select_unknowns(cpr, (1U << cpr->cell_size) - 2, &cpr->transport));
  sequence_add(&cpr->sequence, &cpr->cells, false);
  return SPARGO_SUCCESS;
}

/* For each equation of a cell, the sum of its entries in each column. */
static spargo_status sum_columns(struct arena *arena, const struct cpr *cpr, const void **sums) {
  spargo_context *context = arena->context;
  const spargo_matrix *a = cpr->sequence.matrix;
  spargo_type type = a->op.type;
  int size = cpr->cell_size;
  int64_t rows = a->op.rows->local_size;
  spargo_matrix *transposed RELEASED = NULL;
  TRY(matrix_create_plain(a->op.rows, a->op.rows, type, &transposed));
  TRY(derive_transpose_in_blocks(a, SPARGO_TRANSPOSE, (struct block_shape){size, size},
                                 transposed));
  TRY(matrix_prepare(transposed, false));
  void *all, *indicator = cpr->sequence.residual;
  TRY(BACKEND_VALUES(arena, all, rows * size, type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  for (int equation = 0; equation < size; equation++) {
    void *sum = element_at(all, type, equation * rows);
    LAUNCH(context, indicate_fields, type, rows, {.count = size}, 1U << equation, indicator);
    TRY(multiply_add(transposed, (struct multiply_add){.alpha = 1, .x = indicator, .y = sum}));
    sums[equation] = sum;
  }
  return SPARGO_SUCCESS;
}

static spargo_status allocate_weights(struct arena *arena, spargo_type type, int64_t rows,
                                      int64_t columns, int cell_size, struct csr *weights) {
  *weights = (struct csr){.rows = rows, .columns = columns, .entries = rows * cell_size};
  TRY(ZEROED_ARRAY(arena, weights->offsets, rows + 1));
  return csr_allocate_entries(arena, type, weights);
}

static spargo_status take_weights(struct subspace *space, const spargo_matrix *a,
                                  struct arena *arena, const struct csr *weights) {
  object_destroy(&space->restrictor);
  TRY(matrix_create_plain(space->prolongator->op.columns, a->op.rows, a->op.type,
                          &space->restrictor));
  TRY(matrix_complete(space->restrictor, arena, weights));
  return subspace_project(space, a, true);
}

static spargo_status decouple(struct part *part) {
  struct cpr *cpr = part->state;
  spargo_context *context = context_of(part);
  SCRATCH(scratch, context);
  const spargo_matrix *a = cpr->sequence.matrix;
  spargo_type type = a->op.type;
  int size = cpr->cell_size;
  int64_t rows = a->op.rows->local_size, cells = rows / size, singular;
  struct decouple_cells_arguments weights = {type, cells, a->storage.local.csr, .cell_size = size};
  TRY(sum_columns(&scratch, cpr, weights.sums));
  TRY(allocate_weights(&scratch, type, cells, rows, size, &weights.pressure));
  TRY(allocate_weights(&scratch, type, rows - cells, rows, size, &weights.transport));
  weights.singular = tallies_start(context);
  LAUNCH_WITH(context, decouple_cells, &weights);
  TRY(tallies_read(context, 1, &singular));
  REQUIRE(!singular, "%s=cpr meets a singular diagonal block in cell %" PRId64 " (counting from 0)",
          part->path, layout_to_global(cpr->pressure.prolongator->op.columns, cells - singular));
  TRY(take_weights(&cpr->pressure, a, &scratch, &weights.pressure));
  if (!cpr->transport_sweeps) return SPARGO_SUCCESS;
  return take_weights(&cpr->transport, a, &scratch, &weights.transport);
}

static spargo_status add_parts(struct part *part) {
  struct cpr *cpr = part->state;
  struct hints *hints RELEASED = NULL;
  TRY(subspace_add_part(part, &cpr->pressure, (struct slot){.field = &settings[PRESSURE_SLOT]},
                        (struct system){.may_be_singular = true, .magnifies_errors = true}));
  struct slot sweeps = {.field = &settings[TRANSPORT_SLOT],
                        .sweeps = (int)cpr->transport_sweeps,
                        .is_undamped = true};
  if (sweeps.sweeps)
    TRY(subspace_add_part(part, &cpr->transport, sweeps, (struct system){.unit_diagonal = true}));
  TRY(object_create(context_of(part), sizeof *hints, NULL, &hints));
  hints->block_size = cpr->cell_size;
  return subspace_add_part(part, &cpr->cells, (struct slot){.field = &settings[CELLS_SLOT]},
                           (struct system){.op = &cpr->sequence.matrix->op, .hints = hints});
}

static spargo_status fill(struct part *part) {
  struct cpr *cpr = part->state;
  if (cpr->ordered.matrix && !part->is_new) TRY(copy_in_order(part));
  TRY(decouple(part));
  return part->is_new ? add_parts(part) : SPARGO_SUCCESS;
}

static spargo_status finish(struct part *part) {
  const struct cpr *cpr = part->state;
  return subspaces_judge_contrast(part, (const struct subspace *[]){&cpr->pressure, NULL});
}

static spargo_status prepare(struct part *part, bool adjoint) {
  const struct cpr *cpr = part->state;
  TRY(subspace_prepare(&cpr->ordered, adjoint));
  return sequence_prepare(&cpr->sequence, adjoint);
}

static spargo_status apply(struct part *part, const struct request *request) {
  const struct cpr *cpr = part->state;
  const struct subspace *ordered = &cpr->ordered;
  if (!ordered->matrix) return sequence_apply(&cpr->sequence, request);
  TRY(subspace_restrict(ordered, request->x, request));
  TRY(sequence_apply(&cpr->sequence, &(struct request){.x = ordered->b,
                                                       .y = ordered->x,
                                                       .adjoint = request->adjoint,
                                                       .skip = request->skip}));
  return subspace_prolong(ordered, ordered->x, false, request);
}

static void release(struct part *part) {
  const struct cpr *cpr = part->state;
  const struct subspace *spaces[] = {&cpr->ordered, &cpr->pressure, &cpr->transport};
  for (int i = 0; i < LENGTH_OF(spaces); i++) subspace_release(spaces[i]);
}

const struct part_kind cpr_kind = {.name = "cpr",
                                   .settings = settings,
                                   .state_size = sizeof(struct cpr),
                                   .traits = PART_NOT_HERMITIAN,
                                   .multiplies = true,
                                   .has_adjoint = true,
                                   .analyse = analyse,
                                   .fill = fill,
                                   .finish = finish,
                                   .prepare = prepare,
                                   .apply = apply,
                                   .release = release};
