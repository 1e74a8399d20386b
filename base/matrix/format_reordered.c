/* Any format, over a renumbered copy of the block. A product gathers x into the new order and y
 * back out of it, so nothing else sees that order. */
#include "base/matrix/format.h"

#include <stdio.h>

struct reordered {
  struct ordering ordering;
  struct csr matrix;
  struct format *format;
  void *x, *w, *sums;
};

static void reorder_values(struct format *format, bool mapped) {
  LAUNCH(context_of(format), reorder_values, .type = format->type, .count = format->source.entries,
         .matrix = format->source, .reordered = format->reordered->matrix,
         .order = format->reordered->ordering.order, .map = format->map, .mapped = mapped);
}

static spargo_status keep_map(struct format *format) {
  TRY(BACKEND_ARRAY(arena_of(format), format->map, format->source.entries));
  reorder_values(format, false);
  return format_keep_map(format->reordered->format);
}

static bool refresh(struct format *format, int64_t *misfit) {
  reorder_values(format, format->map != NULL);
  return format_refresh(format->reordered->format, misfit);
}

static void *gathered(const struct format *format, const void *vector, void *copy) {
  int64_t rows = format->source.rows;
  LAUNCH(context_of(format), permute, .type = format->type, .count = INDEX_STEPS(rows),
         .indices = {format->reordered->ordering.order, SPARGO_INT32, rows},
         .spread = (void *)vector, .packed = copy);
  return copy;
}

static void multiply(const struct format *format, const struct product *product) {
  const struct reordered *reordered = format->reordered;
  struct product inner = *product, outer = *product;
  inner.x = gathered(format, product->x, reordered->x);
  if (product->w)
    inner.w = product->w == product->x ? inner.x : gathered(format, product->w, reordered->w);
  inner.y = reordered->sums;
  inner.z = NULL;
  format_multiply(reordered->format, &inner);
  outer.alpha = spargo_real(1);
  outer.w = NULL;
  LAUNCH(context_of(format), restore_order, .type = format->type, .count = format->source.rows,
         .product = outer, .sums = reordered->sums, .places = reordered->ordering.places);
}

static const struct format_calls calls = {
    .multiply = multiply, .takes_one_column = true, .refresh = refresh, .keep_map = keep_map};

static spargo_status copy_in_order(struct format *format) {
  struct csr *copy = &format->reordered->matrix;
  TRY(csr_renumber(arena_of(format), &format->source, format->reordered->ordering.places, copy));
  TRY(BACKEND_VALUES(arena_of(format), copy->values, copy->entries, format->type));
  reorder_values(format, false);
  return SPARGO_SUCCESS;
}

static void finalize(void *object) {
  struct format *format = object;
  if (format->reordered) object_release(format->reordered->format);
}

spargo_status format_create_reordered(const struct format_request *request, enum format_name name,
                                      const struct csr *source, struct ordering ordering,
                                      struct format **format) {
  TRY(object_create(request->context, sizeof **format, finalize, format));
  struct format *created = *format;
  created->calls = &calls;
  created->type = request->type;
  created->source = *source;
  TRY(HOST_ARRAY(arena_of(created), created->reordered, 1));
  struct reordered *reordered = created->reordered;
  reordered->ordering = ordering;
  TRY(copy_in_order(created));
  TRY(format_create(request, name, &reordered->matrix, &reordered->format));
  created->name = reordered->format->name;
  created->bytes = format_bytes(reordered->format) + 2 * source->rows * (int64_t)sizeof(int32_t);
  snprintf(created->reason, sizeof created->reason, "once reordered, %.*s",
           (int)sizeof created->reason - 20, reordered->format->reason);
  TRY(BACKEND_VALUES(arena_of(created), reordered->x, source->rows, request->type));
  TRY(BACKEND_VALUES(arena_of(created), reordered->w, source->rows, request->type));
  return BACKEND_VALUES(arena_of(created), reordered->sums, source->rows, request->type);
}
