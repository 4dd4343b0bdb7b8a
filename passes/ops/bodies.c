#include "passes/ops/bodies.h"

static bool only_yields(MlirOperation op, MlirValue value) {
  return ir_is(op, "linalg.yield") && mlirOperationGetNumOperands(op) == 1 &&
         mlirValueEqual(ir_operand(op, 0), value);
}

bool body_only_adds(MlirOperation op) {
  MlirBlock body = ir_first_block(op);
  MlirOperation sum = mlirBlockGetFirstOperation(body);
  if ((!ir_is(sum, "arith.addf") && !ir_is(sum, "arith.addi")) ||
      !only_yields(ir_next(sum), ir_result(sum)))
    return false;
  MlirValue x = mlirBlockGetArgument(body, 0), y = mlirBlockGetArgument(body, 1);
  return (mlirValueEqual(ir_operand(sum, 0), x) && mlirValueEqual(ir_operand(sum, 1), y)) ||
         (mlirValueEqual(ir_operand(sum, 0), y) && mlirValueEqual(ir_operand(sum, 1), x));
}

bool body_only_copies(MlirOperation op) {
  MlirBlock body = ir_first_block(op);
  return only_yields(mlirBlockGetFirstOperation(body), mlirBlockGetArgument(body, 0));
}
