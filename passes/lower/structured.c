#include "passes/lower/structured.h"

#include "dialect/shape.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Linalg.h>

static MlirAffineMap map_of(const Structured *op, int operand) {
  return mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(op->maps, operand));
}

bool structured_decode(MlirOperation op, Structured *out_structured) {
  if (!ir_in_dialect(op, "linalg") || !ir_first_block(op).ptr || !mlirOperationGetNumResults(op))
    return false;
  Structured found = {.op = op, .maps = mlirLinalgGetIndexingMapsAttribute(op)};
  if (!found.maps.ptr)
    return false;
  found.loops = (int)mlirAffineMapGetNumDims(map_of(&found, 0));
  found.operands = (int)mlirOperationGetNumOperands(op);
  found.inputs = found.operands - (int)mlirOperationGetNumResults(op);
  *out_structured = found;
  return found.loops <= MAX_RANK;
}

int structured_loop_of(const Structured *op, int operand, int dimension) {
  MlirAffineExpr expr = mlirAffineMapGetResult(map_of(op, operand), dimension);
  if (mlirAffineExprIsADim(expr))
    return (int)mlirAffineDimExprGetPosition(expr);
  return mlirAffineExprIsAConstant(expr) && mlirAffineConstantExprGetValue(expr) == 0 ? FIRST_ONLY
                                                                                      : NOT_A_LOOP;
}

static bool is_plain_arithmetic(MlirOperation op) {
  return ir_in_dialect(op, "arith") || ir_in_dialect(op, "math") || ir_in_dialect(op, "complex") ||
         ir_is(op, "linalg.yield");
}

bool structured_is_elementwise(const Structured *op) {
  if (op->operands != op->inputs + 1 || !mlirAffineMapIsPermutation(map_of(op, op->inputs)))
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

bool structured_reads(const Structured *op, int operand) {
  MlirBlock body = ir_first_block(op->op);
  return operand < mlirBlockGetNumArguments(body) &&
         ir_is_used(mlirBlockGetArgument(body, operand));
}

int structured_moved_operand(const Structured *op) {
  MlirBlock body = ir_first_block(op->op);
  Value yielded = ir_operand(mlirBlockGetTerminator(body), 0);
  bool is_argument = mlirValueIsABlockArgument(yielded) &&
                     mlirBlockEqual(mlirBlockArgumentGetOwner(yielded), body);
  return is_argument ? (int)mlirBlockArgumentGetArgNumber(yielded) : -1;
}

Value structured_inline_body(Builder *b, const Structured *op, const Value *scalars) {
  MlirOperation copy = mlirOperationClone(op->op);
  MlirBlock body = ir_first_block(copy);
  for (int i = 0; i < op->operands; i++)
    if (structured_reads(op, i))
      mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i), scalars[i]);
  MlirOperation yield = mlirBlockGetTerminator(body);
  Value yielded = ir_operand(yield, 0);
  FOR_EACH_OP(inner, body)
    if (!mlirOperationEqual(inner, yield)) {
      mlirOperationRemoveFromParent(inner);
      builder_insert(b, inner);
    }
  mlirOperationDestroy(copy);
  return yielded;
}
