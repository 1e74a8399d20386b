/* Moves vectors and matrices to other layouts. A gather's is the one where a rank owns all. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "spargo/distribution.h"

static spargo_status redistribute(const spargo_vector *x, spargo_vector *y) {
  struct halo *halo RELEASED = NULL;
  TRY(halo_create_between(x->layout, y->layout, x->type, 1, &halo));
  for (int column = 0; column < x->columns; column++) {
    TRY(halo_exchange(halo, vector_column(x, column), vector_column(y, column)));
  }
  return context_wait(context_of(x));
}

static spargo_status redistribute_given(const spargo_vector *x, spargo_vector *y) {
  TRY(vector_check(y, "y"));
  TRY(layouts_check_sizes(x->layout, y->layout, "y"));
  TRY(vector_check_pair(x, "x", x->layout, y, "y", y->layout, x->type));
  return redistribute(x, y);
}

spargo_status spargo_vector_redistribute(const spargo_vector *x, spargo_vector *y) {
  REQUIRE_GIVEN(x);
  ENTER(context_of(x));
  return ranks_agree(context_of(x), redistribute_given(x, y));
}

/* A vector like this one, all of which the root owns. */
static spargo_status create_whole(const spargo_vector *vector, int root, spargo_vector **whole) {
  spargo_context *context = context_of(vector);
  spargo_layout *layout RELEASED = NULL;
  TRY(vector_check(vector, "vector"));
  REQUIRE(root >= 0 && root < context->ranks, "`root` is %d, and the last rank is %" PRId64, root,
          context->ranks - 1);
  TRY(numbers_compare(context, 1, (int64_t[]){root}, "`root`"));
  int64_t count = context->rank == root ? vector->layout->global_size : 0;
  TRY(layout_create_from_count(context, count, 1, &layout));
  return vector_create(layout, vector->type, vector->columns, whole);
}

static spargo_status gather(const spargo_vector *vector, int root, spargo_array values) {
  spargo_vector *whole RELEASED = NULL;
  TRY(create_whole(vector, root, &whole));
  TRY(redistribute(vector, whole));
  return spargo_vector_get_values(whole, values);
}

static spargo_status scatter(spargo_vector *vector, int root, spargo_array values) {
  spargo_vector *whole RELEASED = NULL;
  TRY(create_whole(vector, root, &whole));
  TRY(spargo_vector_set_values(whole, values));
  return redistribute(whole, vector);
}

spargo_status spargo_vector_gather_to_rank(const spargo_vector *vector, int root,
                                           spargo_array values) {
  REQUIRE_GIVEN(vector);
  ENTER(context_of(vector));
  return ranks_agree(context_of(vector), gather(vector, root, values));
}

spargo_status spargo_vector_scatter_from_rank(spargo_vector *vector, int root,
                                              spargo_array values) {
  REQUIRE_GIVEN(vector);
  ENTER(context_of(vector));
  return ranks_agree(context_of(vector), scatter(vector, root, values));
}

static spargo_status copy_matrix(const spargo_matrix *matrix, spargo_layout *rows,
                                 spargo_layout *columns, spargo_matrix **copy) {
  TRY(matrix_check_assembled(matrix));
  TRY(layouts_check_sizes(matrix->op.rows, rows, "rows"));
  TRY(layouts_check_sizes(matrix->op.columns, columns, "columns"));
  TRY(matrix_create_plain(rows, columns, matrix->op.type, copy));
  /* The entries are mirrored already. */
  (*copy)->settings = matrix->settings;
  (*copy)->settings.symmetric = SYMMETRIC_NO;
  bool carries = matrix->constraints && layouts_match(rows, columns);
  (*copy)->lost_constraints = constraints_shaped(matrix);
  if (carries) constraints_lift(matrix);
  spargo_status status = matrix_insert_matrix(*copy, matrix, EVERY_ENTRY);
  if (carries) constraints_impose(matrix);
  TRY(status);
  TRY(matrix_assemble(*copy));
  object_destroy(&(*copy)->plan); /* the caller has inserted nothing that it could map */
  (*copy)->settings.symmetric = matrix->settings.symmetric;
  return carries ? constraints_copy(matrix, *copy) : SPARGO_SUCCESS;
}

spargo_status spargo_matrix_create_redistributed(const spargo_matrix *matrix, spargo_layout *rows,
                                                 spargo_layout *columns, spargo_matrix **copy) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  spargo_matrix *created = NULL;
  spargo_status status = copy_matrix(matrix, rows, columns, &created);
  return object_deliver(context_of(matrix), status, created, copy);
}
