#include "base/matrix/ordering.h"

#include "env/profile.h"

#include <stdlib.h>
#include <string.h>

/* The search waits on memory, so it asks for the rows this far ahead in its queue. */
enum { LOOKAHEAD = 16, LINE_INDICES = 16 };

struct search {
  int64_t rows, longest;
  const int64_t *offsets;
  const int32_t *indices;
  uint8_t *seen;  /* a bit for each row, which stays in the cache */
  int64_t *found; /* one row's new neighbours, as length << 32 | row */
};

static bool is_new(const struct search *search, int32_t row) {
  uint8_t *byte = search->seen + row / 8, before = *byte;
  *byte |= (uint8_t)(1 << row % 8);
  return *byte != before;
}

static int by_size(const void *a, const void *b) {
  int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return (first > second) - (first < second);
}

/* Lists the row's new neighbours, shortest first, and counts them. */
static int64_t visit(const struct search *search, int32_t row, int32_t *list) {
  const int64_t *offsets = search->offsets;
  int64_t count = 0;
  for (int64_t k = offsets[row]; k < offsets[row + 1]; k++) {
    int32_t next = search->indices[k];
    if (is_new(search, next))
      search->found[count++] = (offsets[next + 1] - offsets[next]) << 32 | next;
  }
  if (count > 1) qsort(search->found, (size_t)count, sizeof *search->found, by_size);
  for (int64_t i = 0; i < count; i++) list[i] = (int32_t)(search->found[i] & INT32_MAX);
  return count;
}

/* Breadth first, after the rows that are too long. Each component starts from its last row in
 * `earlier`. */
static void sweep(const struct search *search, const int32_t *earlier, int32_t *queue) {
  memset(search->seen, 0, (size_t)DIVIDE_UP(search->rows, 8));
  int64_t tail = 0;
  for (int32_t row = 0; row < search->rows; row++)
    if (search->offsets[row + 1] - search->offsets[row] > search->longest && is_new(search, row))
      queue[tail++] = row;
  for (int64_t head = tail, seed = search->rows; head < search->rows; head++) {
    while (head == tail)
      if (is_new(search, earlier[--seed])) queue[tail++] = earlier[seed];
    if (head + LOOKAHEAD < tail) {
      const int64_t *offsets = search->offsets + queue[head + LOOKAHEAD];
      for (int64_t k = offsets[0]; k < offsets[1] + LINE_INDICES - 1; k += LINE_INDICES)
        __builtin_prefetch(search->indices + MINIMUM(k, offsets[1]));
    }
    tail += visit(search, queue[head], queue + tail);
  }
}

spargo_status rcm_on_host(spargo_context *context, const struct csr *graph, int64_t longest,
                          int32_t *order) {
  SCRATCH(scratch, context);
  int64_t rows = graph->rows;
  struct search search = {rows, longest, graph->offsets, .indices = graph->indices};
  int32_t *other;
  TRY(HOST_ARRAY(&scratch, search.seen, DIVIDE_UP(rows, 8)));
  TRY(HOST_ARRAY(&scratch, search.found, rows));
  TRY(HOST_ARRAY(&scratch, other, rows));
  /* The first sweep ends on the rim of each component, which is where the second should start. */
  for (int32_t i = 0; i < rows; i++) other[i] = i;
  sweep(&search, other, order);
  sweep(&search, order, other);
  for (int32_t i = 0; i < rows; i++) order[i] = other[rows - 1 - i];
  return SPARGO_SUCCESS;
}

spargo_status ordering_by_rcm(struct arena *arena, const struct csr *matrix,
                              struct ordering *ordering) {
  PHASE(arena->context, "reorder", 0);
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->rows;
  struct csr graph = {.rows = rows};
  int32_t *order, *places;
  TRY(array_fetch(&scratch, rows + 1, spargo_device_array(matrix->offsets, SPARGO_INT64), 1,
                  SPARGO_INT64, SPARGO_HOST, &graph.offsets));
  TRY(array_fetch(&scratch, matrix->entries, spargo_device_array(matrix->indices, SPARGO_INT32), 1,
                  SPARGO_INT32, SPARGO_HOST, &graph.indices));
  TRY(HOST_ARRAY(&scratch, order, rows));
  TRY(HOST_ARRAY(&scratch, places, rows));
  TRY(rcm_on_host(arena->context, &graph, INT64_MAX, order));
  for (int32_t i = 0; i < rows; i++) places[order[i]] = i;
  TRY(UPLOAD(arena, ordering->order, order, rows));
  return UPLOAD(arena, ordering->places, places, rows);
}
