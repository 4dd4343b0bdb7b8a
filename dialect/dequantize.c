#include "dialect/dequantize.h"

#include "dialect/element.h"
#include "dialect/shape_rule.h"
#include "dialect/shim.h"
#include "dialect/types.h"

#include <inttypes.h>

bool dequantize_decode(MlirOperation operation, Dequantize *out_op) {
  if (!ir_is(operation, "gather.dequantize"))
    return false;
  MlirAttribute segments = ir_attribute(operation, "operandSegmentSizes");
  *out_op = (Dequantize){.bits = 8};
  shim_integer_read(ir_attribute(operation, "bits"), &out_op->bits);
  for (int part = 0, next = 0; part < QUANTISED_PARTS; part++)
    if (mlirDenseI32ArrayGetElement(segments, part))
      out_op->operands[part] = ir_operand(operation, next++);
  return true;
}

const char *dequantize_shape_message(QuantisedPart part) {
  static const char *const MESSAGES[] = {
      [SCALES] =
          "rule Z3: but for the last dimension, scales must have the codes' shape %s, but have %s",
      [ZERO_POINTS] = "rule Z4: zero_points must have the scales' shape %s, but have %s",
      [BIASES] = "rule Z4: biases must have the scales' shape %s, but have %s"};
  return MESSAGES[part];
}

const char DEQUANTIZE_BLOCKS_MESSAGE[] = "rule Z5: %s scales do not divide a row of %s values";

static bool refuse_shapes(QuantisedPart part, const Shape *wanted, const Shape *found,
                          Error *error) {
  return FAIL(error, "%s",
              shape_rule_message(dequantize_shape_message(part), 0, shape_text(wanted).chars,
                                 shape_text(found).chars)
                  .chars);
}

static Shape with_open_rows(Shape shape) {
  if (shape.rank > 0)
    shape.dims[shape.rank - 1] = (Interval){0, UNBOUNDED};
  return shape;
}

static int64_t times_or_unbounded(int64_t size, int factor) {
  return size > UNBOUNDED / factor ? UNBOUNDED : size * factor;
}

bool dequantize_infer(const Dequantize *op, const Shape *operands, Shape *result, Error *error) {
  Shape codes = operands[CODES], scales = operands[SCALES], rows = with_open_rows(codes);
  if (codes.rank == 0 || scales.rank == 0)
    return FAIL(error, "rule Z3: codes and scales must have rank 1 or more");
  if (!shape_meet(&scales, &rows))
    return refuse_shapes(SCALES, &codes, &operands[SCALES], error);
  for (QuantisedPart part = ZERO_POINTS; part <= BIASES; part++)
    if (op->operands[part].ptr &&
        (operands[part].rank == 0 || !shape_meet(&scales, &operands[part])))
      return refuse_shapes(part, &scales, &operands[part], error);
  Shape values = with_open_rows(scales);
  if (codes.rank != UNRANKED) {
    Interval bytes = codes.dims[codes.rank - 1];
    values.dims[codes.rank - 1] =
        (Interval){times_or_unbounded(bytes.low, dequantize_codes_in_a_byte(op)),
                   times_or_unbounded(bytes.high, dequantize_codes_in_a_byte(op))};
    Interval row = values.dims[codes.rank - 1], blocks = scales.dims[codes.rank - 1];
    if (interval_is_exact(row) && interval_is_exact(blocks) &&
        (blocks.low ? row.low % blocks.low : row.low))
      return FAIL(error, "%s",
                  shape_rule_message(DEQUANTIZE_BLOCKS_MESSAGE, 0, interval_text(blocks).chars,
                                     interval_text(row).chars)
                      .chars);
  }
  return (result->rank != 0 && shape_meet(result, &values)) ||
         FAIL(error, "rule G5: the result has shape %s, but its type says %s",
              shape_text(&values).chars, shape_text(result).chars);
}

static bool is_float_up_to(MlirValue value, int bits) {
  Element element = element_of_value(value);
  return element.kind == ELEMENT_FLOAT && element.parts == 1 && element_is_summable(&element) &&
         element.bits <= bits;
}

static bool check_elements(const Dequantize *op, MlirValue result, Error *error) {
  const MlirValue *parts = op->operands;
  Element code = element_of_value(parts[CODES]);
  if (!mlirTypeIsAInteger(code.type) || code.bits != 8)
    return FAIL(error, "rule Z1: codes must be i8 or ui8, but are %s",
                ir_type_text(code.type).chars);
  if (parts[ZERO_POINTS].ptr &&
      !mlirTypeEqual(element_of_value(parts[ZERO_POINTS]).type, code.type))
    return FAIL(error, "rule Z1: zero_points must have the codes' type %s, but have %s",
                ir_type_text(code.type).chars,
                ir_type_text(element_of_value(parts[ZERO_POINTS]).type).chars);
  if (!parts[SCALES].ptr)
    return FAIL(error, "rule Z1: the scales operand is missing");
  if (!is_float_up_to(parts[SCALES], 32) ||
      (parts[BIASES].ptr && !is_float_up_to(parts[BIASES], 32)))
    return FAIL(error, "rule Z1: scales and biases must be floats of up to 32 bits");
  return is_float_up_to(result, 64) ||
         FAIL(error, "rule Z1: the result must hold floats of up to 64 bits, not %s",
              ir_type_text(element_of_value(result).type).chars);
}

static bool verify(MlirOperation operation, Error *error) {
  Dequantize op;
  Shape operands[QUANTISED_PARTS] = {0};
  MlirType type = mlirValueGetType(ir_result(operation));
  if (!dequantize_decode(operation, &op) || !check_elements(&op, ir_result(operation), error))
    return false;
  if (op.bits != 8 && op.bits != 4 && op.bits != 2)
    return FAIL(error, "rule Z2: bits must be 8, 4 or 2, but is %" PRId64, op.bits);
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    MlirValue operand = op.operands[part];
    if (!operand.ptr)
      continue;
    if (!type_check_rank(mlirValueGetType(operand), error) ||
        (value_has_believed_bounds(operand) &&
         !type_check_bounds(mlirValueGetType(operand), error)))
      return false;
    operands[part] = value_shape(operand);
  }
  if (!type_check_rank(type, error) || !type_check_bounds(type, error))
    return false;
  Shape result = type_shape_with_bounds(type);
  return dequantize_infer(&op, operands, &result, error);
}

bool verify_dequantize_op(MlirOperation operation) {
  Error error = {0};
  return verify(operation, &error) || ir_report(operation, &error);
}
