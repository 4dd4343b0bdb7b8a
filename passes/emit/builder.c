#include "passes/emit/builder.h"

#include "dialect/shim.h"

#include <mlir-c/Dialect/LLVM.h>

Builder builder_before(MlirOperation op) {
  Builder b = {.context = mlirOperationGetContext(op), .location = mlirOperationGetLocation(op)};
  builder_move_before(&b, op);
  return b;
}

void builder_move_before(Builder *b, MlirOperation op) {
  b->block = mlirOperationGetBlock(op);
  b->before = op;
}

void builder_move_after(Builder *b, MlirOperation op) {
  b->block = mlirOperationGetBlock(op);
  b->before = ir_next(op);
}

void builder_move_to_end(Builder *b, MlirBlock block) {
  b->block = block;
  b->before = (MlirOperation){0};
}

void builder_insert(Builder *b, MlirOperation op) {
  if (!b->rewriter.ptr) {
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
    return;
  }
  if (b->before.ptr)
    mlirRewriterBaseSetInsertionPointBefore(b->rewriter, b->before);
  else
    mlirRewriterBaseSetInsertionPointToEnd(b->rewriter, b->block);
  mlirRewriterBaseInsert(b->rewriter, op);
}

MlirOperation builder_create(Builder *b, const OpSpec *spec) {
  MlirOperationState state = mlirOperationStateGet(ir_string(spec->name), b->location);
  for (int i = 0; i < COUNT_OF(spec->operands); i++)
    if (spec->operands[i].ptr)
      mlirOperationStateAddOperands(&state, 1, &spec->operands[i]);
  if (spec->more_count)
    mlirOperationStateAddOperands(&state, spec->more_count, spec->more);
  if (spec->type.ptr)
    mlirOperationStateAddResults(&state, 1, &spec->type);
  if (spec->type_count)
    mlirOperationStateAddResults(&state, spec->type_count, spec->types);
  for (int i = 0; i < COUNT_OF(spec->attributes); i++) {
    Named named = spec->attributes[i];
    if (!named.value.ptr)
      continue;
    MlirNamedAttribute attribute = {mlirIdentifierGet(b->context, ir_string(named.name)),
                                    named.value};
    mlirOperationStateAddAttributes(&state, 1, &attribute);
  }
  for (int i = 0; i < spec->regions; i++) {
    MlirRegion region = mlirRegionCreate();
    mlirRegionAppendOwnedBlock(region, mlirBlockCreate(0, NULL, NULL));
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  MlirOperation op = mlirOperationCreate(&state);
  builder_insert(b, op);
  return op;
}

MlirType vector_type(int64_t lanes, MlirType element) {
  return lanes ? mlirVectorTypeGet(1, &lanes, element) : element;
}

int64_t lanes_of(MlirType type) {
  return mlirTypeIsAVector(type) ? mlirShapedTypeGetDimSize(type, 0) : 0;
}

MlirType lanes_like(Value like, MlirType element) {
  return vector_type(lanes_of(type_of(like)), element);
}

MlirType memref_type(MlirType element) {
  int64_t size = mlirShapedTypeGetDynamicSize();
  return mlirMemRefTypeContiguousGet(element, 1, &size, mlirAttributeGetNull());
}

MlirAttribute i32_attribute(Builder *b, int64_t value) {
  return mlirIntegerAttrGet(int_type(b, 32), value);
}

MlirAttribute i64_attribute(Builder *b, int64_t value) {
  return mlirIntegerAttrGet(int_type(b, 64), value);
}

MlirAttribute string_attribute(Builder *b, const char *text) {
  return mlirStringAttrGet(b->context, ir_string(text));
}

MlirAttribute symbol_attribute(Builder *b, const char *name) {
  return mlirFlatSymbolRefAttrGet(b->context, ir_string(name));
}

MlirAttribute unit_attribute(Builder *b, bool present) {
  return present ? mlirUnitAttrGet(b->context) : mlirAttributeGetNull();
}

Value constant_of(Builder *b, MlirAttribute value) {
  Value *cached = b->constants ? table_add(b->constants, value.ptr) : NULL;
  if (cached && cached->ptr)
    return *cached;
  Builder at = *b;
  if (b->constants) {
    at.block = b->constant_block;
    at.before = mlirBlockGetFirstOperation(at.block);
  }
  Value made = BUILD(&at, "arith.constant", .type = mlirAttributeGetType(value),
                     .attributes = {{"value", value}});
  if (cached)
    *cached = made;
  return made;
}

static Value in_each_lane(Builder *b, MlirType type, MlirAttribute scalar) {
  return constant_of(b, mlirTypeIsAShaped(type) ? mlirDenseElementsAttrSplatGet(type, scalar)
                                                : scalar);
}

Value float_constant(Builder *b, MlirType type, double value) {
  return in_each_lane(b, type, mlirFloatAttrDoubleGet(b->context, ir_element_type(type), value));
}

Value constant(Builder *b, MlirType type, int64_t value) {
  MlirType element = ir_element_type(type);
  if (mlirTypeIsAFloat(element))
    return float_constant(b, type, (double)value);
  return in_each_lane(b, type, mlirIntegerAttrGet(element, value));
}

bool is_known(Value value, int64_t *out_value) {
  MlirOperation producer = ir_producer(value);
  return ir_is(producer, "arith.constant") &&
         shim_integer_read(ir_attribute(producer, "value"), out_value);
}

bool is_exactly(Value value, int64_t wanted) {
  int64_t found;
  return is_known(value, &found) && found == wanted;
}

bool is_same(Value x, Value y) {
  int64_t known;
  return mlirValueEqual(x, y) || (is_known(x, &known) && is_exactly(y, known));
}

void erase_dead_ops(MlirOperation root) {
  FOR_EACH_BLOCK(block, root) {
    MlirOperation op = shim_last_op(block);
    while (op.ptr) {
      MlirOperation previous = shim_previous_op(op);
      erase_dead_ops(op);
      if (ir_is_unused_constant(op) || shim_is_dead(op))
        mlirOperationDestroy(op);
      op = previous;
    }
  }
}

void erase_block(MlirBlock block) {
  mlirBlockDetach(block);
  mlirBlockDestroy(block);
}

MlirAttribute reference_to(MlirAttribute name) {
  return mlirFlatSymbolRefAttrGet(mlirAttributeGetContext(name), mlirStringAttrGetValue(name));
}

void build_string_global(Builder *b, MlirAttribute name, MlirStringRef bytes) {
  // MLIR keeps a NUL after each string attribute's bytes.
  MlirStringRef terminated = mlirStringAttrGetValue(mlirStringAttrGet(b->context, bytes));
  terminated.length++;
  MlirType type = mlirLLVMArrayTypeGet(int_type(b, 8), terminated.length);
  MlirOperation global =
      CREATE(b, "llvm.mlir.global", .regions = 1,
             .attributes = {{"sym_name", name},
                            {"global_type", mlirTypeAttrGet(type)},
                            {"constant", unit_attribute(b, true)},
                            {"linkage", mlirLLVMLinkageAttrGet(b->context, MlirLLVMLinkagePrivate)},
                            {"alignment", i64_attribute(b, sizeof(uint32_t))},
                            {"value", mlirStringAttrGet(b->context, terminated)}});
  erase_block(ir_first_block(global));
}
