#include "passes/fuse/start.h"

#include "dialect/types.h"
#include "reference/number.h"

#include <math.h>

bool start_is_all_zeros(Value start) {
  MlirOperation producer = ir_producer(start);
  bool is_filled = ir_is(producer, "linalg.fill") || ir_is(producer, "tensor.splat");
  Tensor constant;
  if (!tensor_of_value(is_filled ? ir_operand(producer, 0) : start, &constant) ||
      constant.layout != LAYOUT_SPLAT || !element_is_summable(&constant.element))
    return false;
  Number number = number_at(&constant, 0);
  return number.integer == 0 && number.real == 0 && !signbit(number.real);
}

bool start_has_sizes(Value start, const GatherOp *take, const Sizes *sizes) {
  if (mlirShapedTypeHasStaticShape(type_of(start)))
    return true;
  MlirOperation maker = ir_producer(start);
  if (ir_is(maker, "linalg.fill"))
    maker = ir_producer(ir_operand(maker, 1));
  if (!ir_is(maker, "tensor.empty") && !ir_is(maker, "tensor.splat"))
    return false;
  Mixed given[MAX_RANK];
  upstream_read_result_sizes(maker, given);
  for (int d = 0; d < sizes->rank; d++)
    if (given[d].value.ptr &&
        !is_size_of(given[d].value, take->operands[sizes->at[d].of], sizes->at[d].dimension))
      return false;
  return true;
}

Value start_build_addition(Builder *b, Value sums, Value start) {
  MlirType element = ir_element_type(type_of(start));
  MlirOperation op =
      CREATE(b, "linalg.add", .operands = {sums, start, start}, .type = type_of(start),
             .attributes = {SEGMENTS(b, 2, 1)}, .regions = 1);
  Builder body = *b;
  builder_move_to_end(&body, ir_first_block(op));
  Value sum = mlirBlockAddArgument(body.block, element, b->location);
  Value zero = mlirBlockAddArgument(body.block, element, b->location);
  mlirBlockAddArgument(body.block, element, b->location);
  CREATE(&body, "linalg.yield",
         .operands = {
             apply(&body, mlirTypeIsAFloat(element) ? "arith.addf" : "arith.addi", sum, zero)});
  return ir_result(op);
}
