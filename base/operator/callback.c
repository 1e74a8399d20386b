/* An operator that is a function of the caller's. */
#include "base/operator/operator.h"

#include "env/communication.h"

struct callback {
  struct object object;
  spargo_operator op;
  spargo_apply_function function, adjoint_function;
  void *user;
};

static spargo_status prepare(void *owner, bool adjoint) {
  if (!adjoint || ((struct callback *)owner)->adjoint_function) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED, "the operator has no adjoint; give it one with "
                                  "spargo_operator_set_adjoint, or in Python `rmatvec`");
}

static spargo_status call(void *owner, const struct request *request) {
  struct callback *callback = owner;
  spargo_apply_function function =
      request->adjoint ? callback->adjoint_function : callback->function;
  spargo_context *context = context_of(callback);
  struct suspended suspended = context_suspend(context);
  bool failed = function(callback->user, request->x, request->y, context->stream->native);
  context_resume(context, suspended);
  if (failed)
    stream_note(context->stream,
                (struct outcome){SPARGO_BAD_INPUT, "an operator's function returned an error"});
  return SPARGO_SUCCESS;
}

static const struct operator_calls callback_calls = {.prepare = prepare, .apply = call};

static void finalize(void *object) { operator_finalize(&((struct callback *)object)->op); }

static spargo_status create(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                            spargo_apply_function function, void *user,
                            struct callback **callback) {
  REQUIRE(function, "an operator's function is null");
  TRY(object_create(context_of(rows), sizeof **callback, finalize, callback));
  (*callback)->function = function;
  (*callback)->user = user;
  return operator_initialize(&(*callback)->op, &callback_calls, *callback, rows, columns, type);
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
