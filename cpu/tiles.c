/* Orders the rows of tiles, and lists the columns that they stage. */
#include "common/matrix/conversion.h"
#include "cpu/typed.h"

#include <stdlib.h>
#include <string.h>

static int64_t length_of(const struct arrange_tiles_arguments *a, int64_t row) {
  int64_t length = row < a->matrix.rows ? a->matrix.offsets[row + 1] - a->matrix.offsets[row] : 0;
  return length > a->limit ? 0 : length;
}

static int by_value(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void order_rows(const struct arrange_tiles_arguments *a, int64_t tile) {
  int64_t keys[TILE_ROWS], first = tile * TILE_ROWS;
  for (int i = 0; i < TILE_ROWS; i++)
    keys[i] = (a->limit - length_of(a, first + i)) * TILE_ROWS + i;
  qsort(keys, TILE_ROWS, sizeof *keys, by_value);
  for (int i = 0; i < TILE_ROWS; i++) a->layout.order[first + i] = (uint16_t)(keys[i] % TILE_ROWS);
}

/* Returns the list's length, or stops at `room` + 1. */
static int list_columns(const struct arrange_tiles_arguments *a, int64_t tile, int32_t *list) {
  int length = 0;
  for (int64_t row = tile * TILE_ROWS; row < (tile + 1) * TILE_ROWS; row++)
    for (int64_t k = 0; k < length_of(a, row); k++) {
      int32_t column = a->matrix.indices[a->matrix.offsets[row] + k];
      if (column / TILE_ROWS == tile) continue;
      int place = 0;
      for (int end = length; place < end;)
        if (list[(place + end) / 2] < column)
          place = (place + end) / 2 + 1;
        else
          end = (place + end) / 2;
      if (place < length && list[place] == column) continue;
      if (length == a->room) return length + 1;
      memmove(list + place + 1, list + place, sizeof *list * (size_t)(length++ - place));
      list[place] = column;
    }
  return length;
}

void cpu_arrange_tiles(struct backend_stream *stream, const struct arrange_tiles_arguments *a) {
  (void)stream;
  const struct slices *layout = &a->layout;
  PARALLEL_FOR(stream->width)
  for (int64_t tile = 0; tile < layout->count / TILE_SLICES; tile++) {
    int32_t list[LONGEST_TILE_LIST];
    if (layout->lists) {
      list_columns(a, tile, layout->lists + layout->list_starts[tile]);
    } else {
      order_rows(a, tile);
      layout->list_starts[tile] = list_columns(a, tile, list);
    }
  }
}
