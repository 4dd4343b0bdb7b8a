#include "passes/emit/scalars.h"

#include "passes/emit/numbers.h"

static Value part_from_storage(Builder *b, const Element *element, Value stored) {
  MlirType type = element->part_type;
  if (mlirTypeIsAIndex(type))
    return as_index(b, stored);
  if (mlirTypeEqual(type, type_of(stored)))
    return stored;
  Value bits = resize(b, stored, int_type(b, element->bits), false);
  return element->kind == ELEMENT_FLOAT ? convert(b, "arith.bitcast", bits, type)
                                        : reinterpret(b, bits, type);
}

static Value part_to_storage(Builder *b, const Element *element, Value part) {
  MlirType storage = storage_type(b, element), bits = int_type(b, element->bits);
  if (mlirTypeEqual(storage, type_of(part)))
    return part;
  if (element->kind == ELEMENT_FLOAT)
    part = convert(b, "arith.bitcast", part, bits);
  else if (!mlirTypeIsAIndex(element->part_type))
    part = reinterpret(b, part, bits);
  return resize(b, part, storage, false);
}

Value native_of_parts(Builder *b, const Element *element, const Value *parts) {
  Value real = part_from_storage(b, element, parts[0]);
  if (element->parts == 1)
    return real;
  return BUILD(b, "complex.create", .operands = {real, part_from_storage(b, element, parts[1])},
               .type = element->type);
}

void native_to_parts(Builder *b, const Element *element, Value native, Value *out_parts) {
  for (int i = 0; i < element->parts; i++) {
    Value part = element->parts == 1 ? native
                                     : BUILD(b, i ? "complex.im" : "complex.re",
                                             .operands = {native}, .type = element->part_type);
    out_parts[i] = part_to_storage(b, element, part);
  }
}

void native_store(Builder *b, const Element *element, Value native, Value memref, Value position) {
  Value parts[2];
  native_to_parts(b, element, native, parts);
  for (int i = 0; i < element->parts; i++)
    store(b, parts[i], memref, add(b, multiply(b, position, element->parts), i));
}

static bool is_widened(const Element *element) {
  return element_is_narrow_float(element) && element_is_summable(element) && element->parts == 1;
}

Value scalar_of_parts(Builder *b, const Element *element, const Value *parts) {
  return is_widened(element) ? number_widen(b, element, parts[0])
                             : native_of_parts(b, element, parts);
}

Value scalar_of_native(Builder *b, Value native) {
  Element element = element_of_value(native);
  return is_widened(&element) ? number_widen(b, &element, part_to_storage(b, &element, native))
                              : native;
}

void scalar_store(Builder *b, const Element *element, Value scalar, Value memref, Value position) {
  if (is_widened(element))
    store(b, number_narrow(b, element, scalar), memref, position);
  else
    native_store(b, element, scalar, memref, position);
}

static Value same_op(Builder *b, MlirOperation op, const Value *operands, MlirType type) {
  Text name = ir_name_text(op);
  MlirOperation copy = CREATE(b, name.chars, .more = operands, .type = type,
                              .more_count = mlirOperationGetNumOperands(op));
  for (intptr_t i = 0; i < mlirOperationGetNumAttributes(op); i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(op, i);
    mlirOperationSetAttributeByName(copy, mlirIdentifierStr(named.name), named.attribute);
  }
  return ir_result(copy);
}

// An inexact f32 with its last bit set rounds to a narrower float as the f64 itself would.
static Value round_to_odd(Builder *b, Value wide) {
  MlirType f32 = mlirF32TypeGet(b->context), i32 = int_type(b, 32), i64 = int_type(b, 64);
  Value nearest = convert(b, "arith.truncf", wide, f32);
  Value back = convert(b, "arith.extf", nearest, type_of(wide));
  Value before = bit_and(b, convert(b, "arith.bitcast", wide, i64), INT64_MAX);
  Value after = bit_and(b, convert(b, "arith.bitcast", back, i64), INT64_MAX);
  Value bits = subtract(b, convert(b, "arith.bitcast", nearest, i32),
                        resize(b, compare(b, after, GREATER, before), i32, false));
  return convert(b, "arith.bitcast",
                 bit_or(b, bits, resize(b, compare(b, after, UNEQUAL, before), i32, false)), f32);
}

static bool is_signed_division(MlirOperation op) {
  return ir_is(op, "arith.divsi") || ir_is(op, "arith.remsi");
}

bool scalar_may_trap(MlirOperation op) {
  return is_signed_division(op) || ir_is(op, "arith.divui") || ir_is(op, "arith.remui");
}

// Upstream leaves these cases undefined. The results here are the interpreter's.
static Value divide_safely(Builder *b, MlirOperation op, Value x, Value y) {
  // GPU kernels take a division of indices to be ours, with a dividend below 2^63.
  if (mlirTypeIsAIndex(type_of(x)))
    return as_index(b, divide_safely(b, op, resize(b, x, int_type(b, 64), true),
                                     resize(b, y, int_type(b, 64), true)));
  Value zero = constant_like(b, x, 0), by_zero = compare(b, y, EQUAL, 0);
  Value negates = is_signed_division(op) ? compare(b, y, EQUAL, -1) : truth(b, false);
  Value safe[] = {x, choose(b, bit_or(b, by_zero, negates), constant_like(b, y, 1), y)};
  Value result = same_op(b, op, safe, type_of(x));
  if (ir_is(op, "arith.remsi"))
    return choose(b, by_zero, x, result);
  return choose(b, by_zero, zero, choose(b, negates, subtract(b, zero, result), result));
}

static Value emit_unrounded(Builder *b, MlirOperation op, const Value *operands) {
  MlirType f32 = mlirF32TypeGet(b->context), f64 = mlirF64TypeGet(b->context);
  if (ir_is(op, "arith.constant"))
    return float_constant(b, f32, mlirFloatAttrGetValueDouble(ir_attribute(op, "value")));
  if (ir_is(op, "arith.sitofp") || ir_is(op, "arith.uitofp"))
    return round_to_odd(b, same_op(b, op, operands, f64));
  if (!ir_is(op, "arith.truncf") && !ir_is(op, "arith.extf"))
    return same_op(b, op, operands, f32);
  return mlirTypeIsAF32(type_of(operands[0]))
             ? operands[0]
             : round_to_odd(b, convert(b, "arith.truncf", operands[0], f64));
}

Value scalar_emit(Builder *b, MlirOperation op, const Value *operands) {
  Element result = element_of_value(ir_result(op));
  if (scalar_may_trap(op))
    return divide_safely(b, op, operands[0], operands[1]);
  if (ir_is(op, "arith.bitcast")) {
    Element from = element_of_value(ir_operand(op, 0));
    Value stored = is_widened(&from) ? number_narrow(b, &from, operands[0])
                                     : part_to_storage(b, &from, operands[0]);
    stored = convert(b, "arith.bitcast", stored, storage_type(b, &result));
    return scalar_of_parts(b, &result, (Value[2]){stored});
  }
  if (is_widened(&result))
    return number_widen(b, &result, number_narrow(b, &result, emit_unrounded(b, op, operands)));
  if (ir_is(op, "arith.extf"))
    return convert(b, "arith.extf", operands[0], result.type);
  return same_op(b, op, operands, result.type);
}
