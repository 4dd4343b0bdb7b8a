#include "passes/lower/batches.h"

#include "dialect/op.h"
#include "passes/emit/tensors.h"
#include "passes/target/target.h"

// Its one kernel is its last work.
static bool may_wait(const Lowering *l, MlirOperation operation) {
  GatherOp op;
  return op_decode(operation, &op) && !op_has(&op, ROLE_GRAD) && !lowering_deferral(l, operation) &&
         element_of_value(ir_result(operation)).kind != ELEMENT_QUANTISED;
}

static bool touches_no_elements(const Lowering *l, MlirOperation op) {
  return lowering_deferral(l, op) || ir_is_constant(op) || ir_is(op, "tensor.dim") ||
         (ir_in_dialect(op, "arith") && !touches_tensors(op));
}

static bool reads_a_waiting_result(const Lowering *l, MlirOperation op) {
  for (intptr_t i = 0; !ir_is(op, "tensor.dim") && i < mlirOperationGetNumOperands(op); i++)
    if (table_find(&l->batch, ir_operand(op, i).ptr))
      return true;
  return false;
}

static bool has_company(const Lowering *l) {
  enum { FARTHEST = 64 };
  MlirOperation next = ir_next(l->op);
  for (int passed = 0; next.ptr && passed < FARTHEST && touches_no_elements(l, next); passed++)
    next = ir_next(next);
  return l->batch.count > 0 || (next.ptr && may_wait(l, next));
}

void batches_prepare(Lowering *l) {
  if (l->target->has_own_memory ||
      !mlirOperationEqual(mlirOperationGetParentOperation(l->op), l->function))
    return;
  bool waits = may_wait(l, l->op);
  if (l->batch.count > 0 &&
      (reads_a_waiting_result(l, l->op) || !(waits || touches_no_elements(l, l->op)))) {
    lowering_call(l, HOOK_PREFIX "run_batch", VOID, 0, NULL);
    table_destroy(&l->batch, NULL);
  }
  if (waits && has_company(l))
    lowering_record(l, &l->batch, ir_result(l->op).ptr);
}
