#include "base/precond/host.h"

#include <string.h>

spargo_status host_download(struct arena *arena, spargo_type type, const struct csr *matrix,
                            struct csr *copy) {
  *copy = (struct csr){matrix->rows, matrix->columns, .entries = matrix->entries};
  TRY(DOWNLOAD(arena, copy->offsets, matrix->offsets, matrix->rows + 1));
  TRY(DOWNLOAD(arena, copy->indices, matrix->indices, matrix->entries));
  if (!matrix->values) return SPARGO_SUCCESS;
  return array_fetch(arena, matrix->entries, spargo_device_array(matrix->values, type), 1,
                     type_widened(type), SPARGO_HOST, &copy->values);
}

spargo_status host_reserve(struct arena *arena, int64_t wanted, int64_t size, int64_t *capacity,
                           void *pointer) {
  if (wanted <= *capacity) return SPARGO_SUCCESS;
  TRY(array_grow(arena, MEMORY_HOST, *capacity, 2 * wanted, size, pointer));
  *capacity = 2 * wanted;
  return SPARGO_SUCCESS;
}

void heap_push(struct heap *heap, double key, int32_t item) {
  int64_t at = heap->count++;
  for (; at && key < heap->items[(at - 1) / 2].key; at = (at - 1) / 2)
    heap->items[at] = heap->items[(at - 1) / 2];
  heap->items[at] = (struct heap_item){key, item};
}

struct heap_item heap_pop(struct heap *heap) {
  struct heap_item *items = heap->items, first = items[0], last = items[--heap->count];
  int64_t at = 0;
  for (int64_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
    child += child + 1 < heap->count && items[child + 1].key < items[child].key;
    if (!(items[child].key < last.key)) break;
    items[at] = items[child];
  }
  items[at] = last;
  return first;
}
