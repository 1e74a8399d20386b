/* Dirichlet constraints. The blocks hold the constrained values, and the rows that differ are kept
 * beside them as they were given. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/route.h"

struct constraints {
  struct object object;
  struct constrained_block local, remote;
};

/* The blocks' values may have moved since the constraints were made. */
static struct constrained_block over(struct constrained_block constrained,
                                     const struct block *block) {
  constrained.matrix = block->csr;
  return constrained;
}

static void constrain_entries(const spargo_matrix *matrix, bool lift) {
  if (!matrix->constraints) return;
  struct constrained_block blocks[] = {over(matrix->constraints->local, &matrix->storage.local),
                                       over(matrix->constraints->remote, &matrix->storage.remote)};
  for (int i = 0; i < LENGTH_OF(blocks); i++)
    LAUNCH(context_of(matrix), constrain_entries, .type = matrix->op.type,
           .count = blocks[i].hidden.entries, .block = blocks[i], .lift = lift);
}

void constraints_impose(const spargo_matrix *matrix) { constrain_entries(matrix, false); }

void constraints_lift(const spargo_matrix *matrix) { constrain_entries(matrix, true); }

/* Collective. Gives the local indices, in host memory, of those that any rank lists of this one's.
 */
static spargo_status deliver_indices(struct arena *arena, const spargo_matrix *matrix,
                                     int64_t count, spargo_array indices, int64_t *received,
                                     int64_t **locals) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *layout = matrix->op.rows;
  const int64_t *translated;
  int64_t *globals, *places, kept = 0;
  int *owners;
  struct route route;
  TRY(matrix_translate(&scratch, matrix, layout, count, indices, 1, &translated));
  TRY(DOWNLOAD(&scratch, globals, translated, count));
  for (int64_t i = 0; i < count; i++) {
    TRY(matrix_check_index(matrix, layout, globals[i], "index"));
    if (globals[i] >= 0) globals[kept++] = globals[i];
  }
  TRY(HOST_ARRAY(&scratch, owners, kept));
  TRY(HOST_ARRAY(&scratch, places, kept));
  TRY(layout_find_owners(layout, kept, globals, owners, places));
  TRY(route_plan(&scratch, kept, owners, &route));
  *received = route.received;
  return route_send(arena, &route, sizeof *places, places, locals);
}

static spargo_status mark_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                               spargo_array indices, const void **marks) {
  SCRATCH(scratch, arena->context);
  int64_t received, *locals, *uploaded;
  void *fixed;
  TRY(deliver_indices(&scratch, matrix, count, indices, &received, &locals));
  TRY(UPLOAD(&scratch, uploaded, locals, received));
  TRY(array_zeroed(arena, matrix->op.rows->local_size, type_size(matrix->op.type), &fixed));
  LAUNCH(arena->context, mark_fixed, .type = matrix->op.type, .count = received,
         .indices = uploaded, .marks = fixed);
  *marks = fixed;
  return SPARGO_SUCCESS;
}

static spargo_status mark_ghosts(struct arena *arena, struct halo *halo, const void *marks,
                                 const void **ghost_marks) {
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  TRY(halo_prepare(halo));
  TRY(halo_exchange(halo, marks, halo->values));
  return array_duplicate(arena, MEMORY_BACKEND, halo->values, halo->ghosts.host.count,
                         type_size(halo->type), ghost_marks);
}

static spargo_status choose_rows(struct arena *arena, const spargo_matrix *matrix,
                                 struct constrained_block *block) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  int64_t *lengths, lacking;
  TRY(BACKEND_ARRAY(&scratch, lengths, block->matrix.rows + 1));
  LAUNCH(context, choose_constrained_rows, .type = matrix->op.type, .count = block->matrix.rows,
         .block = *block, .lengths = lengths, .lacking = tallies_start(context));
  TRY(tallies_read(context, 1, &lacking));
  REQUIRE(!lacking,
          "cannot fix the unknown %" PRId64 " (a global index, counting from %d), whose diagonal "
          "entry is not in the pattern; store a zero there at the first assembly",
          numbering_to_global(&matrix->op.rows->owned, lacking - 1) + matrix->indexing.first,
          matrix->indexing.first);
  return csr_choose_rows(arena, matrix->op.type, &block->matrix, lengths, &block->hidden);
}

/* Collective. Takes over the marks of the fixed rows, which the other arena holds. */
static spargo_status create(const spargo_matrix *matrix, bool columns, struct arena *holder,
                            const void *marks, struct constraints **constraints) {
  const struct storage *storage = &matrix->storage;
  TRY(object_create(context_of(matrix), sizeof **constraints, NULL, constraints));
  struct arena *arena = arena_of(*constraints);
  struct constrained_block *local = &(*constraints)->local, *remote = &(*constraints)->remote;
  *local = (struct constrained_block){
      .matrix = storage->local.csr, .fixed_rows = marks, .has_diagonal = true};
  arena_move(holder, arena, marks);
  if (columns) local->fixed_columns = local->fixed_rows;
  TRY(choose_rows(arena, matrix, local));
  if (!storage->halo) return SPARGO_SUCCESS;
  *remote =
      (struct constrained_block){.matrix = storage->remote.csr, .fixed_rows = local->fixed_rows};
  if (columns) TRY(mark_ghosts(arena, storage->halo, local->fixed_rows, &remote->fixed_columns));
  return choose_rows(arena, matrix, remote);
}

/* Collective. With no marks, removes the constraints. */
static spargo_status replace(spargo_matrix *matrix, bool columns, struct arena *holder,
                             const void *marks) {
  struct constraints *constraints RELEASED = NULL;
  if (marks) TRY(create(matrix, columns, holder, marks, &constraints));
  TRY(ranks_agree(context_of(matrix), SPARGO_SUCCESS));
  matrix_open_values(matrix);
  object_release(matrix->constraints);
  matrix->constraints = object_retain(constraints);
  matrix->lost_constraints = false;
  return matrix_values_changed(matrix);
}

bool constraints_cover_columns(const spargo_matrix *matrix) {
  return matrix->constraints && matrix->constraints->local.fixed_columns;
}

spargo_status constraints_copy(const spargo_matrix *source, spargo_matrix *copy) {
  SCRATCH(scratch, context_of(copy));
  struct halo *halo RELEASED = NULL;
  void *marks;
  TRY(BACKEND_VALUES(&scratch, marks, copy->op.rows->local_size, copy->op.type));
  TRY(halo_create_between(source->op.rows, copy->op.rows, copy->op.type, 1, &halo));
  TRY(halo_exchange(halo, source->constraints->local.fixed_rows, marks));
  return replace(copy, constraints_cover_columns(source), &scratch, marks);
}

static spargo_status constrain(spargo_matrix *matrix, spargo_constraint kind, int64_t count,
                               spargo_array indices) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  const void *marks = NULL;
  TRY(matrix_check_not_lent(matrix));
  REQUIRE((unsigned)kind <= SPARGO_CONSTRAIN_ROWS_AND_COLUMNS, "`kind` cannot be %d", kind);
  REQUIRE(layouts_match(matrix->op.rows, matrix->op.columns),
          "constraints need a matrix whose rows and columns share their layout");
  TRY(array_check_input(context, indices, count, SPARGO_INT64, "indices"));
  enum { ANY_INDICES = 4 };
  int chosen = 1 << kind | (count ? ANY_INDICES : 0);
  TRY(ranks_reduce(context, &chosen, 1, MPI_INT, MPI_BOR));
  REQUIRE(chosen % ANY_INDICES == 1 << kind, "the ranks ask for different kinds of constraint");
  if (chosen & ANY_INDICES) TRY(mark_rows(&scratch, matrix, count, indices, &marks));
  return replace(matrix, kind == SPARGO_CONSTRAIN_ROWS_AND_COLUMNS, &scratch, marks);
}

spargo_status spargo_matrix_constrain(spargo_matrix *matrix, spargo_constraint kind, int64_t count,
                                      spargo_array indices) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), constrain(matrix, kind, count, indices));
}

static void correct(const spargo_matrix *matrix, struct constrained_block block, const void *x,
                    void *b) {
  LAUNCH(context_of(matrix), correct_rhs, .type = matrix->op.type, .count = block.hidden.rows,
         .block = block, .x = x, .b = b);
}

static spargo_status check_correction(const spargo_matrix *matrix, const spargo_vector *x,
                                      const spargo_vector *b) {
  TRY(matrix_check_values(matrix));
  REQUIRE(!matrix->lost_constraints,
          "this matrix was computed from a constrained one, and lacks the terms that b needs; "
          "compute it from unconstrained matrices, and then constrain it");
  return vector_check_pair(x, "x", matrix->op.columns, b, "b", matrix->op.rows, matrix->op.type);
}

spargo_status spargo_matrix_correct_rhs(spargo_matrix *matrix, const spargo_vector *x,
                                        spargo_vector *b) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  TRY(ranks_agree(context_of(matrix), check_correction(matrix, x, b)));
  const struct constraints *constraints = matrix->constraints;
  if (!constraints) return SPARGO_SUCCESS;
  const struct storage *storage = &matrix->storage;
  struct halo *halo = constraints->remote.fixed_columns ? storage->halo : NULL;
  if (halo) TRY(halo_prepare(halo));
  for (int column = 0; column < x->columns; column++) {
    void *rhs = vector_column(b, column);
    correct(matrix, over(constraints->local, &storage->local), vector_column(x, column), rhs);
    if (!halo) continue;
    TRY(halo_exchange(halo, vector_column(x, column), halo->values));
    correct(matrix, over(constraints->remote, &storage->remote), halo->values, rhs);
  }
  return context_check(context_of(matrix));
}
