#include "passes/llvm/bf16_as_bits.h"

#include <mlir-c/Dialect/LLVM.h>

// A complex number is a struct of two parts by now.
static MlirType as_bits(MlirType type) {
  MlirContext context = mlirTypeGetContext(type);
  if (mlirTypeIsABF16(type))
    return mlirIntegerTypeGet(context, 16);
  if (!mlirTypeIsALLVMStructType(type) || mlirLLVMStructTypeGetNumElementTypes(type) != 2 ||
      !mlirTypeIsABF16(mlirLLVMStructTypeGetElementType(type, 0)))
    return type;
  MlirType part = mlirIntegerTypeGet(context, 16);
  return mlirLLVMStructTypeLiteralGet(context, 2, (MlirType[]){part, part}, false);
}

static bool holds_bf16(MlirValue value) {
  return !mlirTypeEqual(as_bits(mlirValueGetType(value)), mlirValueGetType(value));
}

static bool touches_bf16(MlirOperation op) {
  bool touches = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    touches |= holds_bf16(ir_operand(op, i));
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    touches |= holds_bf16(mlirOperationGetResult(op, i));
  return touches;
}

static bool only_moves(MlirOperation op) {
  static const char *const MOVES[] = {"llvm.load",        "llvm.store",        "llvm.bitcast",
                                      "llvm.select",      "llvm.br",           "llvm.cond_br",
                                      "llvm.insertvalue", "llvm.extractvalue", "llvm.switch",
                                      "llvm.mlir.undef",  "llvm.mlir.poison"};
  for (int i = 0; i < COUNT_OF(MOVES); i++)
    if (ir_is(op, MOVES[i]))
      return true;
  // An integer constant may be given as a float of its width.
  return ir_is(op, "llvm.mlir.constant") && mlirAttributeIsAFloat(ir_attribute(op, "value"));
}

static bool can_change(MlirOperation function) {
  MlirBlock entry = ir_first_block(function);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(entry); i++)
    if (holds_bf16(mlirBlockGetArgument(entry, i)))
      return false;
  FOR_EACH_OP_UNDER(op, function)
  if (touches_bf16(op) && !only_moves(op))
    return false;
  return true;
}

static void change(MlirValue value) { mlirValueSetType(value, as_bits(mlirValueGetType(value))); }

void hold_bf16_as_bits(MlirOperation module) {
  FOR_EACH_OP(function, ir_first_block(module)) {
    if (!ir_is(function, "llvm.func") || !ir_first_block(function).ptr || !can_change(function))
      continue;
    FOR_EACH_BLOCK(block, function) {
      for (intptr_t i = 0; i < mlirBlockGetNumArguments(block); i++)
        change(mlirBlockGetArgument(block, i));
      FOR_EACH_OP(op, block)
        for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
          change(mlirOperationGetResult(op, i));
    }
  }
}
