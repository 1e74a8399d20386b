/* Lets one GPU time the distributed path. Under own_neighbour=yes a rank also does the work that a
 * cut through the middle of each matrix would add: it sends itself the entries of x that the cut
 * crosses, and multiplies them by a remote block. That block has the pattern of the cut, and zeros
 * for values, since the local block stays whole. */
#include "base/matrix/matrix.h"

static void finalize(void *object) {
  const struct own_neighbour *neighbour = object;
  object_release(neighbour->storage.halo);
  object_release(neighbour->storage.remote.format);
}

/* Counts the entries whose row and column lie in different halves, and lists them if there are
 * arrays. Both matrices are on the host. */
static void find_cut(const struct csr *whole, struct csr *cut, int64_t *columns) {
  cut->rows = cut->entries = 0;
  for (int64_t row = 0; row < whole->rows; row++) {
    int64_t first = cut->entries;
    for (int64_t k = whole->offsets[row]; k < whole->offsets[row + 1]; k++) {
      if ((row < whole->rows / 2) == (whole->indices[k] < whole->columns / 2)) continue;
      if (columns) columns[cut->entries] = whole->indices[k];
      cut->entries++;
    }
    if (cut->entries == first) continue;
    if (columns) cut->row_map[cut->rows] = (int32_t)row;
    if (columns) cut->offsets[cut->rows + 1] = cut->entries;
    cut->rows++;
  }
}

spargo_status own_neighbour_create(const spargo_matrix *matrix, const struct csr *local,
                                   struct own_neighbour **neighbour) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  const spargo_layout *layout = matrix->op.columns;
  struct csr whole = *local, cut;
  int64_t *columns, *wanted;
  TRY(DOWNLOAD(&scratch, whole.offsets, local->offsets, local->rows + 1));
  TRY(DOWNLOAD(&scratch, whole.indices, local->indices, local->entries));
  find_cut(&whole, &cut, NULL);
  TRY(HOST_ARRAY(&scratch, cut.row_map, cut.rows));
  TRY(HOST_ARRAY(&scratch, cut.offsets, cut.rows + 1));
  TRY(HOST_ARRAY(&scratch, cut.indices, cut.entries));
  TRY(HOST_ARRAY(&scratch, columns, cut.entries));
  TRY(HOST_ARRAY(&scratch, wanted, cut.entries));
  find_cut(&whole, &cut, columns);
  for (int64_t k = 0; k < cut.entries; k++) wanted[k] = layout_to_global(layout, columns[k]);

  TRY(object_create(context, sizeof **neighbour, finalize, neighbour));
  struct arena *arena = arena_of(*neighbour);
  struct storage *storage = &(*neighbour)->storage;
  TRY(halo_create(layout, matrix->op.type, cut.entries, wanted, &storage->halo));
  const struct numbering *ghosts = &storage->halo->ghosts;
  for (int64_t k = 0; k < cut.entries; k++)
    cut.indices[k] = (int32_t)numbering_to_local(ghosts, layout_to_global(layout, columns[k]));
  struct csr *remote = &storage->remote.csr;
  *remote = (struct csr){.rows = cut.rows, .columns = ghosts->host.count, .entries = cut.entries};
  TRY(UPLOAD(arena, remote->row_map, cut.row_map, cut.rows));
  TRY(UPLOAD(arena, remote->offsets, cut.offsets, cut.rows + 1));
  TRY(UPLOAD(arena, remote->indices, cut.indices, cut.entries));
  TRY(array_zeroed(arena, cut.entries, type_size(matrix->op.type), &remote->values));
  struct format_request request = {.context = context, .type = matrix->op.type, .block_size = 1};
  return format_create(&request, FORMAT_CSR, remote, &storage->remote.format);
}
