#include "passes/linalg/dequantize.h"

#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/linalg/form.h"
#include "passes/ops/codes.h"

static bool read_operands(Builder *b, Dequantize *op, int result_rank, Error *error) {
  Shape shapes[QUANTISED_PARTS] = {0}, result = shape_of_rank(result_rank);
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    Value *operand = &op->operands[part];
    if (!operand->ptr)
      continue;
    *operand = ranked_source(*operand);
    if (rank_of(*operand) == UNRANKED)
      return FAIL(error, "has an unranked operand; run --gather-infer-shapes, or cast it");
    *operand = build_without_bounds(b, *operand);
    shapes[part] = type_shape(type_of(*operand));
  }
  return dequantize_infer(op, shapes, &result, error);
}

// Gives the number of values in a block.
static Value assert_rules(Builder *b, const Dequantize *op, Value *out_sizes) {
  Value scales[MAX_RANK], other[MAX_RANK];
  int last = build_sizes(b, op->operands[CODES], out_sizes) - 1;
  build_sizes(b, op->operands[SCALES], scales);
  assert_that(b, all_equal(b, last, out_sizes, scales),
              "rule Z3: but for the last dimension, scales must have the codes' shape");
  for (int part = ZERO_POINTS; part <= BIASES; part++)
    if (op->operands[part].ptr)
      assert_that(b, all_equal(b, build_sizes(b, op->operands[part], other), other, scales),
                  "rule Z4: zero_points and biases must have the scales' shape");
  Value row = out_sizes[last] = multiply(b, out_sizes[last], dequantize_codes_in_a_byte(op));
  Value block = divide(b, row, maximum(b, scales[last], 1));
  assert_that(b, compare(b, multiply(b, block, scales[last]), EQUAL, row),
              "rule Z5: the scales must divide a row");
  return maximum(b, block, 1);
}

Value dequantize_as_linalg(Builder *b, MlirOperation operation, Error *error) {
  Value old = ir_result(operation), sizes[MAX_RANK], stored[QUANTISED_PARTS] = {0};
  Dequantize op;
  if (!dequantize_decode(operation, &op) || !read_operands(b, &op, value_shape(old).rank, error))
    return (Value){0};
  Value block = assert_rules(b, &op, sizes);
  int last = rank_of(op.operands[CODES]) - 1, in_a_byte = dequantize_codes_in_a_byte(&op);
  Shape declared = value_shape(old), open = shape_of_rank(last + 1);
  assert_shape(b, sizes, &declared);
  Scalar value = {.element = element_of_value(old)};
  Generic each = generic_begin(b, (Value){0}, NULL,
                               build_empty(b, last + 1, sizes, value.element.type), false);
  Value column = each.coordinates[last];
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    each.coordinates[last] = divide(b, column, part == CODES ? number(b, in_a_byte) : block);
    if (op.operands[part].ptr)
      stored[part] =
          scalar_of_native(b, build_extract(b, op.operands[part], each.coordinates)).parts[0];
  }
  Value code = codes_unpack(b, &op, stored[CODES], bit_and(b, column, in_a_byte - 1));
  value.parts[0] =
      codes_round(b, &value.element, codes_to_value(b, &op, code, stored, FUSED_BY_MATH));
  Value made = generic_end(b, &each, scalar_to_native(b, &value));
  Shape own = type_shape(type_of(made));
  if (!shape_meet(&own, &declared))
    made = build_cast(b, made, type_of_shape(&open, value.element.type));
  return build_cast(b, made, type_of(old));
}
