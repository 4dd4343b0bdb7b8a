#include "passes/ops/joined_bytes.h"

#include "passes/emit/tensors.h"
#include "passes/ops/structured.h"

// Null unless an op of that name makes the value.
static Value operand_of(Value value, const char *name, int which) {
  MlirOperation op = value.ptr ? ir_producer(value) : (MlirOperation){0};
  return ir_is(op, name) ? ir_operand(op, which) : (Value){0};
}

static bool is_byte_in_place(Value term, MlirBlock body, int place) {
  if (place > 0) {
    Value shift = operand_of(term, "arith.shli", 1);
    if (!shift.ptr || !is_exactly(shift, 8L * place))
      return false;
    term = operand_of(term, "arith.shli", 0);
  }
  return operand_of(term, "arith.extui", 0).ptr == mlirBlockGetArgument(body, place).ptr;
}

static bool joins_its_arguments(MlirBlock body, int count) {
  Value word = operand_of(ir_operand(mlirBlockGetTerminator(body), 0), "arith.bitcast", 0);
  for (int place = count - 1; place > 0; place--) {
    if (!is_byte_in_place(operand_of(word, "arith.ori", 1), body, place))
      return false;
    word = operand_of(word, "arith.ori", 0);
  }
  return is_byte_in_place(word, body, 0);
}

static bool is_fixed(Mixed mixed, int64_t constant) {
  return !mixed.value.ptr && mixed.constant == constant;
}

static bool reads_its_column(const Structured *op, int place, JoinedBytes *joined) {
  Value input = ir_operand(op->op, place), matrix = operand_of(input, "tensor.extract_slice", 0);
  if (!matrix.ptr || rank_of(matrix) != 2 || rank_of(input) != 2 ||
      element_of_value(matrix).bits != 8)
    return false;
  Slice slice;
  upstream_read_slice(ir_producer(input), &slice);
  if (place == 0) {
    joined->matrix = matrix;
    joined->column = slice.offsets[1].constant;
  }
  return mlirValueEqual(matrix, joined->matrix) && is_fixed(slice.offsets[0], 0) &&
         is_fixed(slice.strides[0], 1) && !slice.offsets[1].value.ptr &&
         slice.offsets[1].constant - place == joined->column && is_fixed(slice.sizes[1], 1) &&
         structured_loop_of(op, place, 0) == structured_loop_of(op, op->inputs, 0) &&
         structured_loop_of(op, place, 1) == structured_loop_of(op, op->inputs, 1);
}

bool joined_bytes_decode(MlirOperation operation, JoinedBytes *joined) {
  Structured op;
  if (!ir_is(operation, "linalg.generic") || !structured_decode(operation, &op) ||
      !structured_is_elementwise(&op) || op.loops != 2 || op.inputs < 2 ||
      element_of_value(ir_result(operation)).bits != 8 * op.inputs)
    return false;
  joined->count = op.inputs;
  for (int place = 0; place < op.inputs; place++)
    if (!reads_its_column(&op, place, joined))
      return false;
  return joins_its_arguments(ir_first_block(operation), op.inputs);
}
