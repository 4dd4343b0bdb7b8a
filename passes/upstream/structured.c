#include "passes/upstream/structured.h"

#include "dialect/shape.h"
#include "passes/emit/scalars.h"
#include "passes/target/walk.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Linalg.h>

static MlirAffineMap map_of(const Structured *op, int operand) {
  return mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(op->maps, operand));
}

bool structured_decode(MlirOperation op, Structured *out_structured) {
  if ((ir_in_dialect(op, "arith") || ir_in_dialect(op, "math")) && !ir_is(op, "arith.constant")) {
    int count = (int)mlirOperationGetNumOperands(op);
    *out_structured = (Structured){.op = op, .operands = count, .inputs = count};
    return mlirOperationGetNumResults(op) == 1 && mlirTypeIsATensor(type_of(ir_result(op)));
  }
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
  if (!op->maps.ptr)
    return dimension;
  MlirAffineExpr expr = mlirAffineMapGetResult(map_of(op, operand), dimension);
  if (mlirAffineExprIsADim(expr))
    return (int)mlirAffineDimExprGetPosition(expr);
  return mlirAffineExprIsAConstant(expr) && mlirAffineConstantExprGetValue(expr) == 0 ? FIRST_ONLY
                                                                                      : NOT_A_LOOP;
}

static bool is_plain_arithmetic(MlirOperation op) {
  bool computes =
      ir_in_dialect(op, "arith") || ir_in_dialect(op, "math") || ir_in_dialect(op, "complex");
  return ir_is(op, "linalg.yield") || (computes && mlirOperationGetNumResults(op) == 1 &&
                                       !mlirTypeIsAShaped(type_of(ir_result(op))));
}

bool structured_is_elementwise(const Structured *op) {
  if (!op->maps.ptr)
    return true;
  if (op->operands >= MAX_ACCESSES || op->operands != op->inputs + 1 ||
      !mlirAffineMapIsPermutation(map_of(op, op->inputs)))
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
  if (!op->maps.ptr)
    return operand < op->inputs;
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

static Value emit_value(Builder *b, MlirBlock body, Value value, const Value *scalars,
                        Table *emitted) {
  MlirOperation producer = ir_producer(value);
  if (!producer.ptr && mlirBlockEqual(mlirBlockArgumentGetOwner(value), body))
    return scalars[mlirBlockArgumentGetArgNumber(value)];
  if (!ir_is(producer, "arith.constant") &&
      (!producer.ptr || !mlirBlockEqual(mlirOperationGetBlock(producer), body)))
    return scalar_of_native(b, value);
  Value *found = table_add(emitted, value.ptr);
  if (found && found->ptr)
    return *found;
  Value operands[MAX_SCALAR_OPERANDS];
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(producer); i++)
    operands[i] = emit_value(b, body, ir_operand(producer, i), scalars, emitted);
  Value result = scalar_emit(b, producer, operands);
  if (found)
    *found = result;
  return result;
}

Value structured_emit_body(Builder *b, const Structured *op, const Value *scalars) {
  if (!op->maps.ptr)
    return scalar_emit(b, op->op, scalars);
  MlirBlock body = ir_first_block(op->op);
  Table emitted = TABLE_OF(Value);
  Value yielded =
      emit_value(b, body, ir_operand(mlirBlockGetTerminator(body), 0), scalars, &emitted);
  table_destroy(&emitted, NULL);
  return yielded;
}
