/* The caller's indices: global or local, and from 0 or 1. */
#include "base/matrix/matrix.h"

spargo_status spargo_matrix_get_indexing(const spargo_matrix *matrix, spargo_indexing *indexing,
                                         int *first) {
  REQUIRE_GIVEN(matrix);
  if (indexing) *indexing = matrix->indexing.local ? SPARGO_INDICES_LOCAL : SPARGO_INDICES_GLOBAL;
  if (first) *first = matrix->indexing.first;
  return SPARGO_SUCCESS;
}

spargo_status matrix_translate(struct arena *arena, const spargo_matrix *matrix,
                               const spargo_layout *layout, int64_t count, spargo_array given,
                               int64_t stride, const int64_t **globals) {
  TRY(array_fetch(arena, count, given, stride, SPARGO_INT64, SPARGO_DEVICE, globals));
  struct indexing indexing = matrix->indexing;
  if (!indexing.local && !indexing.first) return SPARGO_SUCCESS;
  int64_t *translated;
  TRY(BACKEND_ARRAY(arena, translated, count));
  LAUNCH(arena->context, translate_indices, .count = count, .given = *globals,
         .first = indexing.first, .size = layout->global_size, .local = indexing.local,
         .owned = layout->owned.backend, .ghosts = layout->ghosts.backend, .globals = translated);
  *globals = translated;
  return SPARGO_SUCCESS;
}

spargo_status matrix_check_index(const spargo_matrix *matrix, const spargo_layout *layout,
                                 int64_t index, const char *name) {
  if (index < layout->global_size) return SPARGO_SUCCESS;
  struct indexing indexing = matrix->indexing;
  if (index >= WRONG_INDEX && (indexing.local || indexing.first)) index -= WRONG_INDEX;
  int64_t size =
      indexing.local ? layout->local_size + layout->ghosts.host.count : layout->global_size;
  return FAIL(SPARGO_BAD_INPUT,
              "the %s %" PRId64 " is out of range: there are %" PRId64
              " %s indices, counting from %d",
              name, index, size, indexing.local ? "owned and ghost" : "global", indexing.first);
}
