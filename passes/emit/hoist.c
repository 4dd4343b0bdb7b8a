#include "passes/emit/hoist.h"

static MlirOperation owner_of(Value value) {
  return mlirValueIsAOpResult(value)
             ? mlirOperationGetParentOperation(ir_producer(value))
             : mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value));
}

bool loop_holds(const Loop *loop, Value value) {
  return loop->op.ptr && mlirOperationEqual(owner_of(value), loop->op);
}

// A value from a region of `op` itself is none of the loop's own.
static bool is_invariant(const Loop *loop, MlirOperation op) {
  for (MlirOperation user = op; user.ptr; user = ir_next_under(op, user))
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(user); i++)
      if (loop_holds(loop, ir_operand(user, i)))
        return false;
  return true;
}

void loop_hoist(const Loop *loop) {
  if (!loop->op.ptr)
    return;
  FOR_EACH_OP(op, ir_first_block(loop->op))
    if (!ir_is(op, "scf.yield") && is_invariant(loop, op))
      mlirOperationMoveBefore(op, loop->op);
}
