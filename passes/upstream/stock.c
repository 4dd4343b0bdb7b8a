#include "passes/upstream/stock.h"

#include "passes/emit/scalars.h"
#include "passes/target/target.h"
#include "passes/target/values.h"
#include "passes/upstream/elementwise_ops.h"

static bool touches_tensors(MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (mlirTypeIsATensor(type_of(ir_operand(op, i))))
      return true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (mlirTypeIsATensor(type_of(mlirOperationGetResult(op, i))))
      return true;
  return false;
}

// Upstream crashes on a resource of rank 0, and reads past the end of a short one.
static bool hold_resources(Lowering *l) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(l->op); i++) {
    Value operand = ir_operand(l->op, i);
    MlirAttribute constant = ir_constant_value(operand);
    Buffer buffer;
    if (!constant.ptr || !mlirAttributeIsADenseResourceElements(constant))
      continue;
    if (!values_get(l, operand, &buffer))
      return false;
    mlirOperationSetOperand(l->op, i, values_as_tensor(l, &buffer, type_of(operand)));
  }
  return true;
}

// An entry's op that has no lowering here stays for upstream's passes, if they can finish it.
bool stock_leave(Lowering *l) {
  static const char *const DIALECTS[] = {"arith",  "math",   "complex", "index",
                                         "affine", "linalg", "scf",     "tensor"};
  if (ir_is(l->op, "func.return") || ir_is_constant(l->op))
    return true;
  bool is_known_dialect = false;
  for (int i = 0; i < COUNT_OF(DIALECTS); i++)
    is_known_dialect |= ir_in_dialect(l->op, DIALECTS[i]);
  if (!is_known_dialect)
    return FAIL(&l->error, "cannot be compiled: it is neither a gather op nor one that we lower");
  if (scalar_may_trap(l->op) && !mlirTypeIsAShaped(type_of(ir_result(l->op)))) {
    Value operands[] = {ir_operand(l->op, 0), ir_operand(l->op, 1)};
    mlirValueReplaceAllUsesOfWith(ir_result(l->op), scalar_emit(l->b, l->op, operands));
  }
  if (!touches_tensors(l->op)) {
    lowering_mark_module(l, HAS_SCALAR_OPS);
    return true;
  }
  if (l->target->has_own_memory)
    return FAIL(&l->error, "cannot be compiled for a GPU; use the cpu back end");
  lowering_mark_module(l, HAS_TENSOR_OPS);
  l->shapes_need_data = true;
  return elementwise_ops_check_shapes(l) && hold_resources(l);
}
