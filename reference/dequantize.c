// What gather.dequantize computes, in the words of docs/ops.md.
#include "dialect/dequantize.h"
#include "dialect/types.h"
#include "reference/number.h"
#include "reference/step.h"

#include <math.h>

static int code_at(const Tensor *codes, int64_t position, int bits) {
  int in_a_byte = 8 / bits, values = 1 << bits;
  int code =
      *tensor_at(codes, position / in_a_byte) >> (position % in_a_byte * bits) & (values - 1);
  return codes->element.kind == ELEMENT_SIGNED && code >= values / 2 ? code - values : code;
}

static bool evaluate(Step *step) {
  Dequantize op;
  const Tensor *parts[QUANTISED_PARTS] = {0};
  Shape shapes[QUANTISED_PARTS] = {0}, shape = value_shape(ir_result(step->op));
  int64_t sizes[MAX_RANK];
  dequantize_decode(step->op, &op);
  for (int part = 0; part < QUANTISED_PARTS; part++)
    if (part <= SCALES || op.operands[part].ptr) {
      parts[part] = step_value(step, op.operands[part]);
      shapes[part] = tensor_shape(parts[part]);
    }
  if (!dequantize_infer(&op, shapes, &shape, step->error))
    return false;
  shape_lowest_sizes(&shape, sizes);
  Tensor *result = step_create_result(step, 0, shape.rank, sizes);
  int64_t count = result ? tensor_count(result) : 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t block = i / (count / tensor_count(parts[SCALES]));
    int zero_point = parts[ZERO_POINTS] ? (int)number_at(parts[ZERO_POINTS], block).integer : 0;
    float scale = (float)number_at(parts[SCALES], block).real;
    float bias = parts[BIASES] ? (float)number_at(parts[BIASES], block).real : 0;
    float value = fmaf((float)(code_at(parts[CODES], i, (int)op.bits) - zero_point), scale, bias);
    number_set(result, i, (Number){.real = value});
  }
  return result != NULL;
}

Evaluator dequantize_find(MlirOperation op) {
  return ir_is(op, "gather.dequantize") ? evaluate : NULL;
}
