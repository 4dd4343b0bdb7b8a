// Upstream's code trusts its operands, so whatever would make it read out of bounds or never end is
// checked before it. Its arithmetic is replaced by ours.
#include "passes/upstream/stock.h"

#include "dialect/types.h"
#include "passes/emit/scalar_ops.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "passes/upstream/loops.h"
#include "passes/upstream/positions.h"

static bool get_shape(Lowering *l, int operand, Buffer *out_buffer) {
  return values_get_shape(l, ir_operand(l->op, operand), out_buffer);
}

static bool check_insert(Lowering *l) {
  Buffer tensor;
  return get_shape(l, 1, &tensor) && positions_check_element(l, &tensor, 2).ptr;
}

static bool check_result(Lowering *l, int rank, Value *sizes) {
  Shape declared = type_shape(type_of(ir_result(l->op)));
  check_size_in_bytes(l, rank, sizes, element_of_value(ir_result(l->op)).bytes);
  return check_shape(l, "the result", rank, sizes, &declared);
}

static bool check_generate(Lowering *l) {
  Mixed written[MAX_RANK];
  Value sizes[MAX_RANK];
  int rank = upstream_read_result_sizes(l->op, written);
  for (int d = 0; d < rank; d++)
    sizes[d] = mixed_value(l->b, written[d]);
  return check_result(l, rank, sizes);
}

static bool check_pad(Lowering *l) {
  Builder *b = l->b;
  Mixed lows[MAX_RANK], highs[MAX_RANK];
  Buffer padded;
  if (!get_shape(l, 0, &padded))
    return false;
  upstream_read_padding(l->op, lows, highs);
  for (int d = 0; d < padded.rank; d++) {
    Value low = mixed_value(b, lows[d]), high = mixed_value(b, highs[d]), added = add(b, low, high);
    CHECK(l, compare(b, bit_or(b, bit_or(b, low, high), added), AT_LEAST, 0),
          "dimension %d cannot be padded by %d and %d", number(b, d), low, high);
    padded.sizes[d] = add(b, padded.sizes[d], added);
  }
  return check_result(l, padded.rank, padded.sizes);
}

// Nothing else may stand among the insertions, so they are checked before the op that holds them.
static bool check_parallel_insert(Lowering *l) {
  Buffer small, large;
  Value sizes[MAX_RANK];
  Access unused;
  builder_move_before(l->b, mlirOperationGetParentOperation(l->op));
  if (!get_shape(l, 0, &small) || !get_shape(l, 1, &large))
    return false;
  positions_check_insertion(l, &small, &large, sizes, &unused);
  return true;
}

static void check_step(Lowering *l, Value step) {
  CHECK(l, compare(l->b, step, ir_attribute(l->op, "unsignedCmp").ptr ? UNEQUAL : GREATER, 0),
        "a loop's step must be positive, but is %d", as_index(l->b, step));
}

// A counter that wrapped would be below the bound again.
static void check_counter(Lowering *l, Value from, Value to, Value step) {
  Builder *b = l->b;
  bool is_unsigned = ir_attribute(l->op, "unsignedCmp").ptr;
  Comparison is_before = is_unsigned ? BELOW : LESS;
  Value last = subtract(b, subtract(b, to, 1),
                        apply(b, "arith.remui", subtract(b, subtract(b, to, from), 1), step));
  CHECK(l,
        bit_or(b, logical_not(b, compare(b, from, is_before, to)),
               compare(b, last, is_before, add(b, last, step))),
        "a loop's counter would overflow its type");
}

static bool check_for(Lowering *l) {
  Value step = ir_operand(l->op, 2);
  check_step(l, step);
  if (!is_exactly(step, 1) && !is_exactly(step, 0))
    check_counter(l, ir_operand(l->op, 0), ir_operand(l->op, 1), step);
  return true;
}

// Upstream's would abort.
static bool replace_assertion(Lowering *l) {
  CHECK(l, ir_operand(l->op, 0), "%s", mlirStringAttrGetValue(ir_attribute(l->op, "msg")).data);
  lowering_record(l, &l->replaced, l->op.ptr);
  return true;
}

// The steps follow the lower and the upper bounds.
static bool check_parallel_loop(Lowering *l) {
  MlirAttribute segments = ir_attribute(l->op, "operandSegmentSizes");
  int first = mlirDenseI32ArrayGetElement(segments, 0) + mlirDenseI32ArrayGetElement(segments, 1);
  for (int i = 0; i < mlirDenseI32ArrayGetElement(segments, 2); i++)
    check_step(l, ir_operand(l->op, first + i));
  return true;
}

static bool check_operands(Lowering *l) {
  static const struct {
    const char *name;
    OpLowering check;
  } CHECKS[] = {
      {"tensor.insert", check_insert},
      {"tensor.generate", check_generate},
      {"tensor.pad", check_pad},
      {"tensor.parallel_insert_slice", check_parallel_insert},
      {"scf.for", check_for},
      {"scf.forall", check_parallel_loop},
      {"scf.parallel", check_parallel_loop},
  };
  for (int i = 0; i < COUNT_OF(CHECKS); i++)
    if (ir_is(l->op, CHECKS[i].name))
      return CHECKS[i].check(l);
  Structured op;
  Value extents[MAX_RANK];
  return !structured_decode(l->op, &op) || loops_find_extents(l, &op, extents);
}

// Upstream crashes on a resource of rank 0, reads past the end of a short one, and cannot translate
// narrow floats. It would leave an empty tensor's elements as they fall.
static bool needs_our_memory(MlirOperation op, int which) {
  Value operand = ir_operand(op, which);
  MlirAttribute constant = ir_constant_value(operand);
  Element element = element_of_value(operand);
  Structured structured;
  if (constant.ptr && mlirTypeIsATensor(type_of(operand)))
    return mlirAttributeIsADenseResourceElements(constant) || element_is_narrow_float(&element);
  return ir_is(ir_producer(operand), "tensor.empty") &&
         !(structured_decode(op, &structured) && !structured_reads(&structured, which));
}

static bool hold_operands(Lowering *l) {
  for (int i = 0; i < mlirOperationGetNumOperands(l->op); i++) {
    Value operand = ir_operand(l->op, i);
    Buffer buffer;
    if (!needs_our_memory(l->op, i))
      continue;
    if (!values_get(l, operand, &buffer))
      return false;
    mlirOperationSetOperand(l->op, i, values_as_tensor(l, &buffer, type_of(operand)));
  }
  return true;
}

static void replace_arithmetic(Lowering *l) {
  Scalar operands[MAX_SCALAR_OPERANDS];
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(l->op); i++)
    operands[i] = scalar_of_native(l->b, ir_operand(l->op, i));
  Scalar result = scalar_ops_emit(l->b, l->op, operands);
  mlirValueReplaceAllUsesOfWith(ir_result(l->op), scalar_to_native(l->b, &result));
  lowering_record(l, &l->replaced, l->op.ptr);
}

bool stock_leave(Lowering *l) {
  if (ir_is(l->op, "func.return") || ir_is_constant(l->op))
    return true;
  if (ir_is(l->op, "cf.assert"))
    return replace_assertion(l);
  if (touches_tensors(l->op)) {
    lowering_mark_module(l, HAS_TENSOR_OPS);
    l->shapes_need_data = true;
    return check_operands(l) && hold_operands(l);
  }
  lowering_mark_module(l, HAS_SCALAR_OPS);
  if (scalar_ops_knows(l->op))
    replace_arithmetic(l);
  return check_operands(l);
}
