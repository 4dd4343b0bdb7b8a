#include "passes/emit/scalars.h"

#include "dialect/tensor.h"
#include "passes/emit/numbers.h"

#include <string.h>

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
  // So that a chain of ops never holds a type that LLVM lacks.
  if (ir_is(ir_producer(part), "arith.bitcast") &&
      mlirTypeEqual(type_of(ir_operand(ir_producer(part), 0)), bits))
    part = ir_operand(ir_producer(part), 0);
  else if (element->kind == ELEMENT_FLOAT)
    part = convert(b, "arith.bitcast", part, bits);
  else if (!mlirTypeIsAIndex(element->part_type))
    part = reinterpret(b, part, bits);
  return resize(b, part, storage, false);
}

Value scalar_to_native(Builder *b, const Scalar *scalar) {
  const Element *element = &scalar->element;
  Value real = part_from_storage(b, element, scalar->parts[0]);
  if (element->parts == 1)
    return real;
  return BUILD(b, "complex.create",
               .operands = {real, part_from_storage(b, element, scalar->parts[1])},
               .type = element->type);
}

static Value native_part(Builder *b, const Element *element, Value native, int which) {
  if (element->parts == 1)
    return native;
  if (ir_is(ir_producer(native), "complex.create"))
    return ir_operand(ir_producer(native), which);
  return BUILD(b, which ? "complex.im" : "complex.re", .operands = {native},
               .type = element->part_type);
}

Scalar scalar_of_native(Builder *b, Value native) {
  if (ir_is(ir_producer(native), "arith.constant") ||
      ir_is(ir_producer(native), "complex.constant"))
    return scalar_of_constant(b, type_of(native), ir_attribute(ir_producer(native), "value"));
  Scalar scalar = {.element = element_of_value(native)};
  for (int i = 0; i < scalar.element.parts; i++)
    scalar.parts[i] =
        part_to_storage(b, &scalar.element, native_part(b, &scalar.element, native, i));
  return scalar;
}

static Value constant_part(Builder *b, const Element *element, MlirAttribute value) {
  MlirType storage = storage_type(b, element);
  Tensor bytes;
  int64_t bits = 0;
  if (mlirTypeIsAFloat(storage) || element->bits > 64 || !tensor_of_constant(value, &bytes, NULL))
    return part_to_storage(b, element, constant_of(b, value));
  memcpy(&bits, tensor_at(&bytes, 0), bytes.element.bytes);
  int spare = 64 - 8 * element->part_bytes;
  return constant(b, storage, (int64_t)((uint64_t)bits << spare) >> spare);
}

Scalar scalar_of_constant(Builder *b, MlirType type, MlirAttribute value) {
  Scalar scalar = {.element = element_of_type(type)};
  for (int i = 0; i < scalar.element.parts; i++)
    scalar.parts[i] =
        constant_part(b, &scalar.element,
                      mlirAttributeIsAArray(value) ? mlirArrayAttrGetElement(value, i) : value);
  return scalar;
}

Value build_index(Builder *b, Value native) {
  Scalar index = scalar_of_native(b, native);
  return number_as_index(b, &index.element, index.parts[0], index_type(b));
}

Scalar scalar_load(Builder *b, Element element, Value memref, Value position) {
  Scalar scalar = {.element = element};
  for (int i = 0; i < element.parts; i++)
    scalar.parts[i] = load(b, memref, add(b, multiply(b, position, element.parts), i), 0);
  return scalar;
}

void scalar_store(Builder *b, const Scalar *scalar, Value memref, Value position) {
  int parts = scalar->element.parts;
  for (int i = 0; i < parts; i++)
    store(b, scalar->parts[i], memref, add(b, multiply(b, position, parts), i));
}
