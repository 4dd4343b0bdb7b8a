#include "passes/lower/dequantize.h"

#include "dialect/dequantize.h"
#include "passes/fusion/structured_ops.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"

static bool read_shapes(Lowering *l, const Dequantize *op, Buffer *out_parts) {
  Shape shapes[QUANTISED_PARTS] = {0}, result = shape_of_rank(UNRANKED);
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    if (!op->operands[part].ptr)
      continue;
    if (!values_get_shape(l, op->operands[part], &out_parts[part]))
      return false;
    shapes[part] = shape_of_values(out_parts[part].rank, out_parts[part].sizes);
  }
  return dequantize_infer(op, shapes, &result, &l->error);
}

bool dequantize_lower(Lowering *l) {
  Builder *b = l->b;
  Dequantize op;
  Buffer parts[QUANTISED_PARTS] = {0}, result;
  if (!dequantize_decode(l->op, &op) || !read_shapes(l, &op, parts))
    return false;
  int rank = parts[CODES].rank, last = rank - 1;
  Value *sizes = parts[CODES].sizes, *scales = parts[SCALES].sizes;
  check_sides(l, all_equal(b, last, sizes, scales), dequantize_shape_message(SCALES), rank, sizes,
              scales);
  for (QuantisedPart part = ZERO_POINTS; part <= BIASES; part++)
    if (op.operands[part].ptr)
      check_sides(l, all_equal(b, rank, scales, parts[part].sizes), dequantize_shape_message(part),
                  rank, scales, parts[part].sizes);
  Value row = sizes[last] = multiply(b, sizes[last], dequantize_codes_in_a_byte(&op));
  Value covered = multiply(b, divide(b, row, maximum(b, scales[last], 1)), scales[last]);
  check_sides(l, compare(b, covered, EQUAL, row), DEQUANTIZE_BLOCKS_MESSAGE, UNRANKED,
              &scales[last], &row);
  if (!values_create_result(l, 0, rank, sizes, &result))
    return false;
  return lowering_deferral(l, l->op) || structured_ops_dequantize(l, &result);
}
