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
                          .type = type};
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
  int64_t columns = op->columns->local_size;
  TRY(BACKEND_VALUES(arena_of(op->owner), op->converted_x, columns + op->rows->local_size,
                     op->type));
  op->converted_y = element_at(op->converted_x, op->type, columns);
  return SPARGO_SUCCESS;
}

spargo_status operator_prepare(spargo_operator *op, spargo_type type) {
  REQUIRE(type_is_complex(type) == type_is_complex(op->type),
          "an operator of %s cannot apply to vectors of %s", type_name(op->type), type_name(type));
  if (type != op->type) TRY(ranks_agree(context_of(op->owner), allocate_converted(op)));
  return op->calls->prepare ? op->calls->prepare(op->owner) : SPARGO_SUCCESS;
}

spargo_status operator_apply(spargo_operator *op, spargo_type type, const void *x, void *y,
                             const void *w, spargo_scalar *dot) {
  spargo_context *context = context_of(op->owner);
  int64_t rows = op->rows->local_size;
  if (type != op->type) {
    TRY(array_copy(context, op->columns->local_size, spargo_device_array(x, type), 1,
                   spargo_device_array(op->converted_x, op->type)));
    spargo_status status = op->calls->apply(op->owner, op->converted_x, op->converted_y);
    if (status != SPARGO_NOT_CONVERGED) TRY(status);
    TRY(array_copy(context, rows, spargo_device_array(op->converted_y, op->type), 1,
                   spargo_device_array(y, type)));
    TRY(status);
  } else if (w && op->calls->apply_dot) {
    return op->calls->apply_dot(op->owner, x, y, w, dot);
  } else {
    TRY(op->calls->apply(op->owner, x, y));
  }
  if (w) MAP(context, dot, type, rows, .vectors = {(void *)w, y}, .sums = dot, .sum_count = 1);
  return SPARGO_SUCCESS;
}

static spargo_status check_vectors(const spargo_operator *op, const spargo_vector *x,
                                   const spargo_vector *y) {
  TRY(vector_check(x, "x"));
  return vector_check_pair(x, "x", op->columns, y, "y", op->rows, x->type);
}

spargo_status spargo_operator_apply(spargo_operator *op, const spargo_vector *x, spargo_vector *y) {
  REQUIRE_GIVEN(op);
  spargo_context *context = context_of(op->owner);
  ENTER(context);
  spargo_status refusal = check_vectors(op, x, y);
  /* A refusal meets a matrix's other ranks in its `prepare`. No rank waits for a triangle's. */
  bool agrees = op->matrix ? refusal != SPARGO_SUCCESS : !op->calls->only_queues;
  TRY(agrees ? ranks_agree(context, refusal) : refusal);
  if (op->calls->apply_to_vector && x->type == op->type)
    return op->calls->apply_to_vector(op->owner, x, y);
  TRY(operator_prepare(op, x->type));
  spargo_status outcome = SPARGO_SUCCESS;
  for (int column = 0; column < x->columns; column++) {
    spargo_status status =
        operator_apply(op, x->type, vector_column(x, column), vector_column(y, column), NULL, NULL);
    if (status != SPARGO_NOT_CONVERGED) TRY(status);
    if (status) outcome = status;
  }
  TRY(context_check(context));
  return outcome;
}

struct callback {
  struct object object;
  spargo_operator op, adjoint;
  spargo_apply_function function, adjoint_function;
  void *user;
};

static spargo_status call(struct callback *callback, spargo_apply_function function, const void *x,
                          void *y) {
  spargo_context *context = context_of(callback);
  struct suspended suspended = context_suspend(context);
  bool failed = function(callback->user, x, y, context->stream->native);
  context_resume(context, suspended);
  if (failed)
    stream_note(context->stream,
                (struct outcome){SPARGO_BAD_INPUT, "an operator's function returned an error"});
  return SPARGO_SUCCESS;
}

static spargo_status apply_callback(void *callback, const void *x, void *y) {
  return call(callback, ((struct callback *)callback)->function, x, y);
}

static spargo_status apply_adjoint(void *callback, const void *x, void *y) {
  return call(callback, ((struct callback *)callback)->adjoint_function, x, y);
}

static spargo_status find_adjoint(void *owner, spargo_operator **adjoint) {
  struct callback *callback = owner;
  *adjoint = callback->adjoint_function ? &callback->adjoint : NULL;
  return SPARGO_SUCCESS;
}

static const struct operator_calls callback_calls = {.apply = apply_callback,
                                                     .adjoint = find_adjoint};
static const struct operator_calls adjoint_calls = {.apply = apply_adjoint};

static void finalize(void *object) {
  struct callback *callback = object;
  operator_finalize(&callback->op);
  operator_finalize(&callback->adjoint);
}

static spargo_status create(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                            spargo_apply_function apply, void *user, struct callback **callback) {
  REQUIRE(apply, "an operator's function is null");
  TRY(object_create(context_of(rows), sizeof **callback, finalize, callback));
  (*callback)->function = apply;
  (*callback)->user = user;
  TRY(operator_initialize(&(*callback)->op, &callback_calls, *callback, rows, columns, type));
  spargo_layout *swapped[] = {columns, rows};
  return operator_initialize(&(*callback)->adjoint, &adjoint_calls, *callback, swapped[0],
                             swapped[1], type);
}

spargo_status spargo_operator_create(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                                     spargo_apply_function apply, void *user,
                                     spargo_operator **op) {
  REQUIRE_GIVEN(rows);
  DEFAULT_FLOATING_POINT;
  struct callback *created = NULL;
  spargo_status status = create(rows, columns, type, apply, user, &created);
  status = object_deliver(context_of(rows), status, created, op);
  if (!status) *op = &created->op;
  return status;
}

static spargo_status check_adjoint(const spargo_operator *op, spargo_apply_function apply) {
  REQUIRE(op->calls == &callback_calls,
          "only an operator from spargo_operator_create takes an adjoint");
  REQUIRE(apply, "an operator's function is null");
  return SPARGO_SUCCESS;
}

spargo_status spargo_operator_set_adjoint(spargo_operator *op, spargo_apply_function apply) {
  REQUIRE_GIVEN(op);
  TRY(ranks_agree(context_of(op->owner), check_adjoint(op, apply)));
  ((struct callback *)op->owner)->adjoint_function = apply;
  op->version++;
  return SPARGO_SUCCESS;
}

spargo_status spargo_operator_destroy(spargo_operator **op) {
  REQUIRE_GIVEN(op);
  REQUIRE(!*op || (*op)->calls == &callback_calls,
          "this operator belongs to a matrix or a solver; destroy that instead");
  if (*op) object_release((*op)->owner);
  *op = NULL;
  return SPARGO_SUCCESS;
}
