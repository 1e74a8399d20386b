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

static spargo_status allocate_between(struct part *part) {
  struct stages *stages = part->state;
  if (stages->forward.count < 2) return SPARGO_SUCCESS;
  return BACKEND_VALUES(&part->filled, stages->between, rows_of(part), part->op.type);
}

spargo_status stages_add_product(struct part *part, const struct csr *matrix) {
  TRY(add_product(part, matrix, &((struct stages *)part->state)->forward));
  return allocate_between(part);
}

spargo_status stages_add_triangle(struct part *part, const struct triangle_source *source) {
  struct stage_list *list = &((struct stages *)part->state)->forward;
  TRY(triangle_create(&part->filled, part->op.type, source, &list->of[list->count++].triangle));
  return allocate_between(part);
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
    const void *input = i ? stages->between : request->x;
    bool is_last = i + 1 == list->count;
    void *output = is_last ? request->y : stages->between;
    if (stage->format)
      format_multiply(stage->format, &(struct product){.x = input,
                                                       .y = output,
                                                       .z = is_last && adds ? output : NULL,
                                                       .alpha = {is_last ? alpha : 1, 0},
                                                       .beta = {1, 0},
                                                       .columns = 1,
                                                       .skip = request->skip});
    else
      triangle_solve(context, part->op.type, &stage->triangle, input, output, request->skip);
  }
}

spargo_status stages_apply(struct part *part, const struct request *request) {
  stages_apply_scaled(part, request, 1, false);
  return SPARGO_SUCCESS;
}
