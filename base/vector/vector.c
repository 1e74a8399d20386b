/* A vector's life, and the ways to its entries. */
#include "base/vector/vector.h"

#include "env/communication.h"

spargo_status scalar_type_check(spargo_type type) {
  REQUIRE(type_is_scalar(type), "%s is not a scalar type; choose from " TYPE_CHOICES,
          type_name(type));
  return SPARGO_SUCCESS;
}

spargo_status shape_compare(spargo_context *context, spargo_type type, int columns) {
  int first[] = {(int)type, columns};
  TRY(ranks_broadcast(context, 0, first, sizeof first));
  REQUIRE(first[0] == (int)type, "the scalar type is %s on rank 0, but %s here",
          type_name((spargo_type)first[0]), type_name(type));
  REQUIRE(first[1] == columns, "there are %d columns on rank 0, but %d here", first[1], columns);
  return SPARGO_SUCCESS;
}

spargo_status scalar_check(spargo_scalar number, spargo_type type, const char *name) {
  REQUIRE(number.im == 0 || type_is_complex(type), "`%s` is complex, and the vectors are %s", name,
          type_name(type));
  return SPARGO_SUCCESS;
}

spargo_status vector_check(const spargo_vector *vector, const char *name) {
  REQUIRE(vector, "the vector `%s` is null", name);
  REQUIRE(!vector->lent, "the vector `%s` is borrowed; call spargo_vector_give_back first", name);
  return SPARGO_SUCCESS;
}

spargo_status vector_check_shape(const spargo_vector *vector, const char *name,
                                 const spargo_layout *layout, spargo_type type, int columns) {
  TRY(vector_check(vector, name));
  REQUIRE(vector->layout->global_size == layout->global_size,
          "the size of `%s` is %" PRId64 ", but should be %" PRId64, name,
          vector->layout->global_size, layout->global_size);
  REQUIRE(layouts_match(vector->layout, layout),
          "the layout of `%s` has another context, or shares the indices out differently", name);
  REQUIRE(vector->type == type, "`%s` is %s, but should be %s", name, type_name(vector->type),
          type_name(type));
  REQUIRE(vector->columns == columns, "`%s` has %d columns, but should have %d", name,
          vector->columns, columns);
  return SPARGO_SUCCESS;
}

/* Column by column, since two vectors may be interleaved parts of one array. */
static bool vectors_overlap(const spargo_vector *a, const spargo_vector *b) {
  uintptr_t a_bytes = (uintptr_t)(a->layout->local_size * type_size(a->type));
  uintptr_t b_bytes = (uintptr_t)(b->layout->local_size * type_size(b->type));
  for (int i = 0, j = 0; a_bytes && b_bytes && i < a->columns && j < b->columns;) {
    uintptr_t a_start = (uintptr_t)vector_column(a, i), b_start = (uintptr_t)vector_column(b, j);
    if (a_start + a_bytes <= b_start)
      i++;
    else if (b_start + b_bytes <= a_start)
      j++;
    else
      return true;
  }
  return a == b;
}

spargo_status vector_check_pair(const spargo_vector *input, const char *input_name,
                                const spargo_layout *input_layout, const spargo_vector *output,
                                const char *output_name, const spargo_layout *output_layout,
                                spargo_type type) {
  TRY(vector_check(input, input_name));
  TRY(vector_check_shape(input, input_name, input_layout, type, input->columns));
  TRY(vector_check_shape(output, output_name, output_layout, type, input->columns));
  REQUIRE(!vectors_overlap(input, output), "`%s` and `%s` must not overlap", input_name,
          output_name);
  return SPARGO_SUCCESS;
}

spargo_status vector_check_in_place(const spargo_vector *input, const char *input_name,
                                    const spargo_vector *output, const char *output_name) {
  bool same = input->data == output->data && input->stride == output->stride &&
              type_size(input->type) == type_size(output->type);
  REQUIRE(same || !vectors_overlap(input, output),
          "`%s` and `%s` overlap in part; they must be the same entries, or lie apart", input_name,
          output_name);
  return SPARGO_SUCCESS;
}

static void finalize(void *vector) { object_release(((spargo_vector *)vector)->layout); }

static spargo_status create_empty(spargo_layout *layout, spargo_type type, int columns,
                                  spargo_vector **vector) {
  TRY(scalar_type_check(type));
  REQUIRE(columns > 0, "a vector must have at least 1 column, not %d", columns);
  TRY(shape_compare(context_of(layout), type, columns));
  TRY(object_create(context_of(layout), sizeof **vector, finalize, vector));
  (*vector)->layout = object_retain(layout);
  (*vector)->type = type;
  (*vector)->columns = columns;
  (*vector)->stride = layout->local_size;
  return SPARGO_SUCCESS;
}

spargo_status vector_create(spargo_layout *layout, spargo_type type, int columns,
                            spargo_vector **vector) {
  TRY(create_empty(layout, type, columns, vector));
  spargo_vector *created = *vector;
  if (columns > 1) created->stride = column_stride(layout->local_size);
  TRY(BACKEND_VALUES(arena_of(created), created->data, created->stride * columns, type));
  return spargo_vector_fill(created, spargo_real(0));
}

spargo_status spargo_vector_create(spargo_layout *layout, spargo_type type, int columns,
                                   spargo_vector **vector) {
  REQUIRE_GIVEN(layout);
  ENTER(context_of(layout));
  spargo_vector *created = NULL;
  spargo_status status = vector_create(layout, type, columns, &created);
  return object_deliver(context_of(layout), status, created, vector);
}

static spargo_status wrap(spargo_layout *layout, spargo_array array, int columns, int64_t stride,
                          spargo_vector **vector) {
  spargo_context *context = context_of(layout);
  TRY(create_empty(layout, array.type, columns, vector));
  TRY(array_check_input(context, array, layout->local_size, array.type, "array"));
  REQUIRE(!layout->local_size || array.space == SPARGO_DEVICE || context->backend->uses_host_memory,
          "a GPU context cannot wrap host memory; copy it in with spargo_vector_set_values");
  REQUIRE(columns == 1 || stride >= layout->local_size,
          "the stride %" PRId64 " is less than the local size %" PRId64, stride,
          layout->local_size);
  if (!layout->local_size) return BACKEND_VALUES(arena_of(*vector), (*vector)->data, 0, array.type);
  (*vector)->data = array.data;
  if (columns > 1) (*vector)->stride = stride;
  return SPARGO_SUCCESS;
}

spargo_status spargo_vector_wrap(spargo_layout *layout, spargo_array array, int columns,
                                 int64_t stride, spargo_vector **vector) {
  REQUIRE_GIVEN(layout);
  ENTER(context_of(layout));
  spargo_vector *created = NULL;
  spargo_status status = wrap(layout, array, columns, stride, &created);
  return object_deliver(context_of(layout), status, created, vector);
}

spargo_status spargo_vector_destroy(spargo_vector **vector) { return object_destroy(vector); }

spargo_status spargo_vector_get_shape(const spargo_vector *vector, spargo_layout **layout,
                                      spargo_type *type, int *columns) {
  REQUIRE_GIVEN(vector);
  if (layout) *layout = vector->layout;
  if (type) *type = vector->type;
  if (columns) *columns = vector->columns;
  return SPARGO_SUCCESS;
}

spargo_status spargo_vector_borrow(spargo_vector *vector, spargo_array *array, int64_t *stride) {
  TRY(vector_check(vector, "vector"));
  REQUIRE_GIVEN(array);
  *array = spargo_device_array(vector->data, vector->type);
  if (stride) *stride = vector->stride;
  vector->lent = true;
  return SPARGO_SUCCESS;
}

spargo_status spargo_vector_give_back(spargo_vector *vector) {
  REQUIRE_GIVEN(vector);
  REQUIRE(vector->lent, "the vector is not borrowed");
  vector->lent = false;
  return SPARGO_SUCCESS;
}

/* Copies `count` entries of each column in or out: the first ones, or those at `indices`. */
static spargo_status exchange(const spargo_vector *vector, int64_t count,
                              const struct index_list *indices, spargo_array values, bool inward) {
  spargo_context *context = context_of(vector);
  SCRATCH(scratch, context);
  spargo_type type = vector->type;
  TRY((inward ? array_check_input : array_check_output)(context, values, count, type, "values"));
  bool direct = values.space == SPARGO_DEVICE && values.type == type;
  void *staged = NULL;
  if (indices && !direct) TRY(BACKEND_VALUES(&scratch, staged, count, type));
  for (int column = 0; count && column < vector->columns; column++) {
    spargo_array theirs = array_from(values, column * count);
    void *entries = vector_column(vector, column), *packed = staged ? staged : theirs.data;
    spargo_array ours = spargo_device_array(indices ? packed : entries, type);
    if (inward && ours.data != theirs.data) TRY(array_copy(context, count, theirs, 1, ours));
    if (indices)
      LAUNCH(context, permute, .type = type, .count = INDEX_STEPS(count), .indices = *indices,
             .spread = entries, .packed = packed, .scatter = inward);
    if (!inward && ours.data != theirs.data) TRY(array_copy(context, count, ours, 1, theirs));
  }
  return context_check(context);
}

static spargo_status exchange_all(const spargo_vector *vector, spargo_array values, bool inward) {
  TRY(vector_check(vector, "vector"));
  ENTER(context_of(vector));
  return exchange(vector, vector->layout->local_size, NULL, values, inward);
}

/* Scatters the list's positions and gathers them back. They still ascend only if no index repeats.
 */
static spargo_status check_distinct(spargo_context *context, struct index_list list, int64_t size) {
  SCRATCH(scratch, context);
  int64_t *positions, *spread, repeats;
  TRY(BACKEND_ARRAY(&scratch, positions, list.length));
  TRY(BACKEND_ARRAY(&scratch, spread, size));
  LAUNCH(context, enumerate, .count = list.length, .numbers = positions);
  for (int pass = 0; pass < 2; pass++)
    LAUNCH(context, permute, .type = SPARGO_REAL64, .count = INDEX_STEPS(list.length),
           .indices = list, .spread = spread, .packed = positions, .scatter = pass == 0);
  LAUNCH(context, mark_runs, .count = list.length, .keys = positions,
         .disorder = tallies_start(context));
  TRY(tallies_read(context, 1, &repeats));
  REQUIRE(!repeats, "`indices` repeats an index, and a scatter would keep only one of its values; "
                    "sum them first");
  return SPARGO_SUCCESS;
}

static spargo_status exchange_some(const spargo_vector *vector, int64_t count, spargo_array indices,
                                   spargo_array values, bool inward) {
  TRY(vector_check(vector, "vector"));
  spargo_context *context = context_of(vector);
  ENTER(context);
  SCRATCH(scratch, context);
  struct index_list list = {NULL, count ? indices.type : SPARGO_INT64, count};
  int64_t outside, size = vector->layout->local_size;
  TRY(array_check_input(context, indices, count, SPARGO_INT64, "indices"));
  TRY(array_fetch(&scratch, count, indices, 1, list.type, SPARGO_DEVICE, &list.data));
  LAUNCH(context, find_outside, .count = INDEX_STEPS(count), .indices = list, .end = size,
         .found = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  REQUIRE(!outside, "indices[%" PRId64 "] is not a local index, from 0 to below %" PRId64,
          outside - 1, size);
  if (inward && count > 1) TRY(check_distinct(context, list, size));
  return exchange(vector, count, &list, values, inward);
}

spargo_status spargo_vector_set_values(spargo_vector *vector, spargo_array values) {
  return exchange_all(vector, values, true);
}

spargo_status spargo_vector_get_values(const spargo_vector *vector, spargo_array values) {
  return exchange_all(vector, values, false);
}

spargo_status spargo_vector_scatter(spargo_vector *vector, int64_t count, spargo_array indices,
                                    spargo_array values) {
  return exchange_some(vector, count, indices, values, true);
}

spargo_status spargo_vector_gather(const spargo_vector *vector, int64_t count, spargo_array indices,
                                   spargo_array values) {
  return exchange_some(vector, count, indices, values, false);
}
