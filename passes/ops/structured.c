#include "passes/ops/structured.h"

#include "dialect/shape.h"
#include "dialect/support.h"
#include "passes/emit/scalar_ops.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Linalg.h>

static MlirAffineMap map_of(const Structured *op, int operand) {
  return mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(op->maps, operand));
}

bool structured_decode(MlirOperation op, Structured *out_structured) {
  const UpstreamOp *row = support_find(op);
  if (row && row->family == FAMILY_ARITHMETIC) {
    int count = (int)mlirOperationGetNumOperands(op);
    *out_structured = (Structured){.op = op, .operands = count, .inputs = count};
    return count > 0 && mlirTypeIsATensor(type_of(ir_result(op)));
  }
  if (!row || row->family != FAMILY_STRUCTURED)
    return false;
  Structured found = {.op = op, .maps = mlirLinalgGetIndexingMapsAttribute(op)};
  found.loops = (int)mlirAffineMapGetNumDims(map_of(&found, 0));
  found.operands = (int)mlirOperationGetNumOperands(op);
  found.inputs = found.operands - (int)mlirOperationGetNumResults(op);
  *out_structured = found;
  return found.loops <= MAX_RANK;
}

MlirAffineExpr structured_position(const Structured *op, int operand, int dimension) {
  return mlirAffineMapGetResult(map_of(op, operand), dimension);
}

int structured_loop_of(const Structured *op, int operand, int dimension) {
  if (!op->maps.ptr)
    return dimension;
  MlirAffineExpr expr = structured_position(op, operand, dimension);
  if (mlirAffineExprIsADim(expr))
    return (int)mlirAffineDimExprGetPosition(expr);
  return mlirAffineExprIsAConstant(expr) && mlirAffineConstantExprGetValue(expr) == 0 ? FIRST_ONLY
                                                                                      : NOT_A_LOOP;
}

static bool is_plain_arithmetic(MlirOperation op) {
  return ir_is(op, "linalg.yield") || ir_is(op, "linalg.index") ||
         (scalar_ops_knows(op) && !mlirTypeIsAShaped(type_of(ir_result(op))));
}

int structured_result_rank(const Structured *op) {
  return op->maps.ptr ? (int)mlirAffineMapGetNumResults(map_of(op, op->inputs)) : op->loops;
}

bool structured_is_nest(const Structured *op) {
  if (!op->maps.ptr)
    return scalar_ops_knows(op->op);
  if (op->operands > MAX_STRUCTURED_OPERANDS || op->operands != op->inputs + 1 ||
      !mlirAffineMapIsProjectedPermutation(map_of(op, op->inputs)))
    return false;
  for (int i = 0; i < op->inputs; i++) {
    MlirType type = type_of(ir_operand(op->op, i));
    if (mlirTypeIsAShaped(type) && !mlirTypeIsATensor(type))
      return false;
    for (int d = 0; d < mlirAffineMapGetNumResults(map_of(op, i)); d++)
      if (structured_loop_of(op, i, d) == NOT_A_LOOP)
        return false;
  }
  FOR_EACH_OP(inner, ir_first_block(op->op))
    if (!is_plain_arithmetic(inner))
      return false;
  return true;
}

bool structured_is_elementwise(const Structured *op) {
  return structured_is_nest(op) && structured_result_rank(op) == op->loops;
}

bool structured_reads(const Structured *op, int operand) {
  if (!op->maps.ptr)
    return operand < op->inputs;
  if (operand == op->inputs && structured_result_rank(op) < op->loops)
    return true;
  MlirBlock body = ir_first_block(op->op);
  return operand < mlirBlockGetNumArguments(body) &&
         ir_is_used(mlirBlockGetArgument(body, operand));
}

int structured_moved_operand(const Structured *op) {
  if (!op->maps.ptr)
    return -1;
  MlirBlock body = ir_first_block(op->op);
  Value yielded = ir_operand(mlirBlockGetTerminator(body), 0);
  bool is_argument = mlirValueIsABlockArgument(yielded) &&
                     mlirBlockEqual(mlirBlockArgumentGetOwner(yielded), body);
  return is_argument ? (int)mlirBlockArgumentGetArgNumber(yielded) : -1;
}
