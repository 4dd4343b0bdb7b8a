#include "passes/upstream/control_flow.h"

#include "passes/target/values.h"

#include <stdlib.h>

#define CAST "builtin.unrealized_conversion_cast"

enum { MOST_PARTS = 1 + MAX_RANK };

static bool is_tensor(Value value) { return mlirTypeIsATensor(type_of(value)); }

// What stands for a value. Gives their number.
static int list_parts(Builder *b, Value value, MlirType *out_types) {
  int count = 1;
  out_types[0] = is_tensor(value) ? memref_type(int_type(b, 8)) : type_of(value);
  for (int d = 0; d < rank_of(value); d++)
    if (mlirShapedTypeIsDynamicDim(type_of(value), d))
      out_types[count++] = index_type(b);
  return count;
}

static int unpack(Builder *b, Value value, Value *out_parts) {
  MlirType types[MOST_PARTS];
  int count = list_parts(b, value, types);
  out_parts[0] = value;
  if (!is_tensor(value))
    return count;
  MlirOperation cast = CREATE(b, CAST, .operands = {value}, .types = types, .type_count = count);
  for (int i = 0; i < count; i++)
    out_parts[i] = mlirOperationGetResult(cast, i);
  return count;
}

static void replace_by_parts(Builder *b, Value value, int count, const Value *parts) {
  mlirValueReplaceAllUsesOfWith(
      value, is_tensor(value)
                 ? BUILD(b, CAST, .more = parts, .more_count = count, .type = type_of(value))
                 : parts[0]);
}

static void unpack_arguments(Builder *b, MlirBlock block) {
  builder_move_before(b, mlirBlockGetFirstOperation(block));
  for (intptr_t left = mlirBlockGetNumArguments(block); left > 0; left--) {
    MlirType types[MOST_PARTS];
    Value argument = mlirBlockGetArgument(block, 0), parts[MOST_PARTS];
    int count = list_parts(b, argument, types);
    for (int i = 0; i < count; i++)
      parts[i] = mlirBlockAddArgument(block, types[i], b->location);
    replace_by_parts(b, argument, count, parts);
    mlirBlockEraseArgument(block, 0);
  }
}

// `operands` and `types` are room to work in.
static void rebuild(MlirOperation op, Value *operands, MlirType *types) {
  Builder b = builder_before(op);
  intptr_t operand_count = 0, type_count = 0, regions = mlirOperationGetNumRegions(op);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    operand_count += unpack(&b, ir_operand(op, i), operands + operand_count);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    type_count += list_parts(&b, mlirOperationGetResult(op, i), types + type_count);
  MlirOperation rebuilt = CREATE(&b, mlirIdentifierStr(mlirOperationGetName(op)).data,
                                 .more = operands, .more_count = operand_count, .types = types,
                                 .type_count = type_count, .regions = (int)regions,
                                 .attributes = {{"unsignedCmp", ir_attribute(op, "unsignedCmp")},
                                                {"cases", ir_attribute(op, "cases")},
                                                {PASSES_MEMORY, unit_attribute(&b, regions == 0)}});
  for (intptr_t i = 0, next = 0; i < mlirOperationGetNumResults(op); i++) {
    Value result = mlirOperationGetResult(op, i), parts[MOST_PARTS];
    int count = list_parts(&b, result, types);
    for (int part = 0; part < count; part++)
      parts[part] = mlirOperationGetResult(rebuilt, next++);
    replace_by_parts(&b, result, count, parts);
  }
  for (intptr_t i = 0; i < regions; i++)
    mlirRegionTakeBody(mlirOperationGetRegion(rebuilt, i), mlirOperationGetRegion(op, i));
  FOR_EACH_BLOCK(block, rebuilt)
    unpack_arguments(&b, block);
  mlirOperationDestroy(op);
}

static bool unpack_op(MlirOperation op, Error *error) {
  intptr_t operands = mlirOperationGetNumOperands(op), results = mlirOperationGetNumResults(op);
  for (intptr_t i = 0; i < operands + results; i++)
    if (mlirTypeIsAUnrankedTensor(
            type_of(i < operands ? ir_operand(op, i) : mlirOperationGetResult(op, i - operands))))
      return FAIL_AS(error, ERROR_UNSUPPORTED,
                     "cannot be compiled for a GPU with an unranked tensor; cast it");
  Value *parts = calloc(operands * MOST_PARTS + 1, sizeof *parts);
  MlirType *types = calloc(results * MOST_PARTS + 1, sizeof *types);
  bool ok = (parts && types) || FAIL_FOR_MEMORY(error);
  if (ok)
    rebuild(op, parts, types);
  free(parts);
  free(types);
  return ok;
}

bool control_flow_unpack_tensors(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      Error error;
      if (!control_flow_unpack_tensors(op))
        return false;
      if (ir_in_dialect(op, "scf") && touches_tensors(op) && !unpack_op(op, &error))
        return ir_report(op, &error);
    }
  return true;
}

static bool lower_unpacking(Lowering *l) {
  Value tensor = ir_operand(l->op, 0);
  Buffer buffer;
  if (!values_get(l, tensor, &buffer))
    return false;
  mlirValueReplaceAllUsesOfWith(ir_result(l->op), buffer.bytes);
  for (int d = 0, next = 1; d < buffer.rank; d++)
    if (mlirShapedTypeIsDynamicDim(type_of(tensor), d))
      mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(l->op, next++), buffer.sizes[d]);
  lowering_record(l, &l->replaced, l->op.ptr);
  lowering_mark_module(l, PASSES_MEMORY);
  return true;
}

static bool lower_packing(Lowering *l) {
  Value tensor = ir_result(l->op);
  Buffer buffer = {.element = element_of_value(tensor),
                   .rank = rank_of(tensor),
                   .bytes = ir_operand(l->op, 0),
                   .last_size = {0, UNBOUNDED}};
  for (int d = 0, next = 1; d < buffer.rank; d++)
    buffer.sizes[d] = mlirShapedTypeIsDynamicDim(type_of(tensor), d)
                          ? ir_operand(l->op, next++)
                          : number(l->b, mlirShapedTypeGetDimSize(type_of(tensor), d));
  values_define(l, 0, &buffer);
  return true;
}

// A user's own cast is not among the ops that are admitted.
OpLowering control_flow_lowering(MlirOperation op) {
  if (!ir_is(op, CAST))
    return NULL;
  return is_tensor(ir_result(op)) ? lower_packing : lower_unpacking;
}
