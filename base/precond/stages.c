#include "base/precond/stages.h"

#include "base/algebra/local.h"

static spargo_status add_product(struct part *part, const struct csr *matrix,
                                 struct stage_list *list) {
  struct format_request request = {
      .context = context_of(part), .type = part->op.type, .block_size = 1};
  /* A smoother's few products would not win back the time of finding a format. */
  return format_create(&request, part->slot.sweeps ? FORMAT_CSR : FORMAT_AUTO, matrix,
                       &list->of[list->count++].format);
}

spargo_status stages_widen(struct part *part) {
  struct stages *stages = part->state;
  if (stages->forward.count < 2) return SPARGO_SUCCESS;
  return part_allocate_columns(part, &part->filled, rows_of(part), part->op.type, &stages->between);
}

spargo_status stages_add_product(struct part *part, const struct csr *matrix) {
  TRY(add_product(part, matrix, &((struct stages *)part->state)->forward));
  return stages_widen(part);
}

spargo_status stages_add_triangle(struct part *part, const struct triangle_source *source) {
  struct stage_list *list = &((struct stages *)part->state)->forward;
  TRY(triangle_create(&part->filled, part->op.type, source, &list->of[list->count++].triangle));
  return stages_widen(part);
}

static void empty(struct stage_list *list) {
  for (int i = 0; i < list->count; i++) object_release(list->of[i].format);
  *list = (struct stage_list){.count = 0};
}

void stages_release(struct part *part) {
  struct stages *stages = part->state;
  empty(&stages->forward);
  empty(&stages->adjoint);
}

/* The stages' adjoints, in reverse. */
static spargo_status build_adjoint(struct part *part, const struct stage_list *forward,
                                   struct stage_list *adjoint) {
  for (int i = forward->count - 1; i >= 0; i--) {
    const struct stage *stage = &forward->of[i];
    struct csr matrix;
    if (stage->format) {
      TRY(csr_transpose(&part->filled, part->op.type, &stage->format->source, true, &matrix));
      TRY(add_product(part, &matrix, adjoint));
    } else {
      TRY(triangle_create_adjoint(&part->filled, part->op.type, &stage->triangle,
                                  &adjoint->of[adjoint->count++].triangle));
    }
  }
  return SPARGO_SUCCESS;
}

spargo_status stages_prepare(struct part *part, bool adjoint) {
  struct stages *stages = part->state;
  if (!adjoint || stages->adjoint.count) return SPARGO_SUCCESS;
  spargo_status status = build_adjoint(part, &stages->forward, &stages->adjoint);
  if (status) empty(&stages->adjoint);
  return status;
}

void stages_apply_scaled(struct part *part, const struct request *request, double alpha,
                         bool adds) {
  spargo_context *context = context_of(part);
  const struct stages *stages = part->state;
  const struct stage_list *list = request->adjoint ? &stages->adjoint : &stages->forward;
  for (int i = 0; i < list->count; i++) {
    const struct stage *stage = &list->of[i];
    bool is_last = i + 1 == list->count;
    int64_t stride = column_stride(rows_of(part));
    struct product product = {.x = i ? stages->between : request->x,
                              .y = is_last ? request->y : stages->between,
                              .z = is_last && adds ? request->y : NULL,
                              .alpha = {is_last ? alpha : 1, 0},
                              .beta = {1, 0},
                              .columns = request->columns,
                              .x_stride = i ? stride : request->x_stride,
                              .y_stride = is_last ? request->y_stride : stride,
                              .skip = request->skip};
    if (stage->format) format_multiply(stage->format, &product);
    for (int column = 0; !stage->format && column < product.columns; column++) {
      struct product one = product_columns(&product, part->op.type, column, 1);
      triangle_solve(context, part->op.type, &stage->triangle, one.x, one.y, one.skip);
    }
  }
}

spargo_status stages_apply(struct part *part, const struct request *request) {
  stages_apply_scaled(part, request, 1, false);
  return SPARGO_SUCCESS;
}
