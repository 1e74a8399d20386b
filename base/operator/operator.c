#include "base/operator/operator.h"

#include "env/communication.h"

spargo_status operator_initialize(spargo_operator *op, const struct operator_calls *calls,
                                  void *owner, spargo_layout *rows, spargo_layout *columns,
                                  spargo_type type) {
  REQUIRE(columns, "the layout of the columns is null");
  REQUIRE(context_of(rows) == context_of(columns), "the two layouts belong to different contexts");
  TRY(scalar_type_check(type));
  *op = (spargo_operator){.calls = calls,
                          .owner = owner,
                          .rows = object_retain(rows),
                          .columns = object_retain(columns),
                          .type = type,
                          .most_columns = 1};
  return SPARGO_SUCCESS;
}

void operator_finalize(spargo_operator *op) {
  object_release(op->rows);
  object_release(op->columns);
}

void operator_keep(spargo_operator **kept, spargo_operator *op) {
  if (op) object_retain(op->owner);
  if (*kept) object_release((*kept)->owner);
  *kept = op;
}

static spargo_status allocate_converted(spargo_operator *op) {
  if (op->converted_x) return SPARGO_SUCCESS;
  int64_t length = MAXIMUM(op->columns->local_size, op->rows->local_size);
  TRY(BACKEND_VALUES(arena_of(op->owner), op->converted_x, 2 * length, op->type));
  op->converted_y = element_at(op->converted_x, op->type, length);
  return SPARGO_SUCCESS;
}

spargo_status operator_prepare(spargo_operator *op, spargo_type type, bool adjoint) {
  REQUIRE(type_is_complex(type) == type_is_complex(op->type),
          "an operator of %s cannot apply to vectors of %s", type_name(op->type), type_name(type));
  if (type != op->type) TRY(ranks_agree(context_of(op->owner), allocate_converted(op)));
  if (op->calls->prepare) return op->calls->prepare(op->owner, adjoint);
  return adjoint ? FAIL(SPARGO_UNSUPPORTED, "this operator has no adjoint") : SPARGO_SUCCESS;
}

static const spargo_layout *layout_of_x(const spargo_operator *op, bool adjoint) {
  return adjoint ? op->rows : op->columns;
}

static const spargo_layout *layout_of_y(const spargo_operator *op, bool adjoint) {
  return adjoint ? op->columns : op->rows;
}

static spargo_status apply_converted(spargo_operator *op, spargo_type type,
                                     struct request request) {
  spargo_context *context = context_of(op->owner);
  void *y = request.y;
  TRY(array_copy(context, layout_of_x(op, request.adjoint)->local_size,
                 spargo_device_array(request.x, type), 1,
                 spargo_device_array(op->converted_x, op->type)));
  request.x = op->converted_x;
  request.y = op->converted_y;
  spargo_status status = op->calls->apply(op->owner, &request);
  if (status != SPARGO_NOT_CONVERGED) TRY(status);
  TRY(array_copy(context, layout_of_y(op, request.adjoint)->local_size,
                 spargo_device_array(op->converted_y, op->type), 1, spargo_device_array(y, type)));
  return status;
}

spargo_status operator_widen(spargo_operator *op, int columns) {
  if (!op || columns < 2 || !op->calls->widen) return SPARGO_SUCCESS;
  return op->calls->widen(op->owner, columns);
}

static struct request request_columns(const struct request *request, spargo_type type, int first,
                                      int count) {
  return (struct request){.x = element_at(request->x, type, first * request->x_stride),
                          .y = element_at(request->y, type, first * request->y_stride),
                          .columns = count,
                          .x_stride = request->x_stride,
                          .y_stride = request->y_stride,
                          .adjoint = request->adjoint,
                          .skip = OF_COLUMN_IF_ANY(request->skip, first)};
}

/* A column that does not converge leaves the others to be done. */
static spargo_status apply_in_turns(spargo_operator *op, spargo_type type,
                                    const struct request *request) {
  spargo_status outcome = SPARGO_SUCCESS;
  int width = type == op->type ? MINIMUM(op->most_columns, request->columns) : 1;
  for (int first = 0; first < request->columns; first += width) {
    struct request turn =
        request_columns(request, type, first, MINIMUM(width, request->columns - first));
    spargo_status status =
        type == op->type ? op->calls->apply(op->owner, &turn) : apply_converted(op, type, turn);
    if (status != SPARGO_NOT_CONVERGED) TRY(status);
    if (status) outcome = status;
  }
  return outcome;
}

spargo_status operator_apply(spargo_operator *op, spargo_type type, struct request request) {
  request.columns = MAXIMUM(request.columns, 1);
  if (type == op->type && request.columns == 1 && op->fuses_dot)
    return op->calls->apply(op->owner, &request);
  TRY(apply_in_turns(op, type, &request));
  if (request.w)
    MAP(context_of(op->owner), dot, type, layout_of_y(op, request.adjoint)->local_size,
        .vectors = {(void *)request.w, request.y}, .columns = request.columns,
        .strides = {request.y_stride, request.y_stride}, .is_block = true, .sums = request.dot,
        .sum_count = 1, .skip = request.skip);
  return SPARGO_SUCCESS;
}

void operator_release_buffers(spargo_operator *op) {
  if (op && op->calls->release_buffers) op->calls->release_buffers(op->owner);
}

static spargo_status check_vectors(const spargo_operator *op, bool adjoint, const spargo_vector *x,
                                   const spargo_vector *y) {
  TRY(vector_check(x, "x"));
  return vector_check_pair(x, "x", layout_of_x(op, adjoint), y, "y", layout_of_y(op, adjoint),
                           x->type);
}

static spargo_status apply_to_vector(spargo_operator *op, bool adjoint, const spargo_vector *x,
                                     spargo_vector *y) {
  spargo_context *context = context_of(op->owner);
  ENTER(context);
  spargo_status refusal = check_vectors(op, adjoint, x, y);
  /* A refusal meets a matrix's other ranks in its `prepare`. */
  bool agrees = op->matrix ? refusal != SPARGO_SUCCESS : !op->calls->is_rank_local;
  TRY(agrees ? ranks_agree(context, refusal) : refusal);
  if (op->calls->apply_to_vector && x->type == op->type && !adjoint)
    return op->calls->apply_to_vector(op->owner, x, y);
  TRY(operator_prepare(op, x->type, adjoint));
  TRY(operator_widen(op, x->columns));
  spargo_status status = operator_apply(op, x->type,
                                        (struct request){.x = x->data,
                                                         .y = y->data,
                                                         .columns = x->columns,
                                                         .x_stride = x->stride,
                                                         .y_stride = y->stride,
                                                         .adjoint = adjoint});
  if (status != SPARGO_NOT_CONVERGED) TRY(status);
  TRY(context_check(context));
  return status;
}

spargo_status spargo_operator_apply(spargo_operator *op, const spargo_vector *x, spargo_vector *y) {
  REQUIRE_GIVEN(op);
  return apply_to_vector(op, false, x, y);
}

spargo_status spargo_operator_apply_adjoint(spargo_operator *op, const spargo_vector *x,
                                            spargo_vector *y) {
  REQUIRE_GIVEN(op);
  return apply_to_vector(op, true, x, y);
}
