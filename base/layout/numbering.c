#include "base/layout/layout.h"

int64_t last_at_most(const int64_t *array, int64_t count, int64_t wanted) {
  int64_t found = -1;
  for (int64_t step = (int64_t)1 << bits_for(count); step; step /= 2)
    if (found + step < count && array[found + step] <= wanted) found += step;
  return found;
}

spargo_status sort_distinct(spargo_context *context, int64_t largest, int64_t *count,
                            int64_t *keys) {
  TRY(sort_keys(context, SPARGO_HOST, *count, largest, keys, NULL));
  int64_t distinct = 0;
  for (int64_t i = 0; i < *count; i++)
    if (!distinct || keys[distinct - 1] != keys[i]) keys[distinct++] = keys[i];
  *count = distinct;
  return SPARGO_SUCCESS;
}

spargo_status numbering_from_list(struct arena *arena, int64_t count, int64_t *globals,
                                  struct numbering *numbering) {
  struct index_map *host = &numbering->host, *backend = &numbering->backend;
  *host = (struct index_map){.count = count, .globals = globals};
  *backend = (struct index_map){.count = count};
  TRY(HOST_ARRAY(arena, host->sorted, count));
  TRY(HOST_ARRAY(arena, host->sorted_locals, count));
  int64_t largest = 0;
  for (int64_t i = 0; i < count; i++) {
    host->sorted[i] = globals[i];
    largest = MAXIMUM(largest, globals[i]);
  }
  TRY(sort_keys(arena->context, SPARGO_HOST, count, largest, host->sorted, host->sorted_locals));
  TRY(UPLOAD(arena, backend->globals, globals, count));
  TRY(UPLOAD(arena, backend->sorted, host->sorted, count));
  return UPLOAD(arena, backend->sorted_locals, host->sorted_locals, count);
}

int64_t numbering_to_local(const struct numbering *numbering, int64_t global) {
  const struct index_map *map = &numbering->host;
  if (!map->globals)
    return global >= map->first && global - map->first < map->count ? global - map->first : -1;
  int64_t found = last_at_most(map->sorted, map->count, global);
  return found >= 0 && map->sorted[found] == global ? map->sorted_locals[found] : -1;
}
