#include "passes/gpu/divisions.h"

// The same value, computed before the launch. Null if it differs between threads.
static Value on_host(Builder *host, const Kernel *kernel, Value value) {
  if (!kernel_defines(kernel, value))
    return value;
  MlirOperation producer = ir_producer(value);
  if (!ir_is(producer, "arith.muli") && !ir_is(producer, "arith.addi") &&
      !ir_is(producer, "arith.maxsi"))
    return (Value){0};
  Value x = on_host(host, kernel, ir_operand(producer, 0)),
        y = on_host(host, kernel, ir_operand(producer, 1));
  return x.ptr && y.ptr ? apply(host, ir_name_text(producer).chars, x, y) : (Value){0};
}

static Value multiply_wide(Lowering *l, MlirOperation division, Value reciprocal, Value shift) {
  Builder *b = l->b;
  MlirType i64 = int_type(b, 64), halves[] = {i64, i64};
  builder_move_before(b, division);
  Value doubled = resize(b, shift_left(b, ir_operand(division, 0), 1), i64, false);
  MlirOperation wide = CREATE(b, "arith.mului_extended", .operands = {doubled, reciprocal},
                              .types = halves, .type_count = 2);
  return apply(b, "arith.shrui", as_index(b, mlirOperationGetResult(wide, 1)), shift);
}

// The reciprocal's high half, rounded up, is the reciprocal for dividends of 31 bits.
static Value multiply_narrow(Lowering *l, MlirOperation division, Value reciprocal, Value shift) {
  Builder *b = l->b;
  Value high_half = as_index(b, shift_right(b, add(b, reciprocal, UINT32_MAX), 32));
  shift = add(b, shift, 31);
  builder_move_before(b, division);
  Value product = multiply(b, narrowed(b, ir_operand(division, 0)), narrowed(b, high_half));
  return narrowed(b, apply(b, "arith.shrui", product, shift));
}

// Null if it is to stay.
static Value replacement_for(Lowering *l, MlirOperation division, bool is_narrow) {
  Builder *b = l->b;
  int64_t known;
  if (is_known(ir_operand(division, 1), &known)) {
    if (!is_narrow || known > INT32_MAX)
      return (Value){0};
    builder_move_before(b, division);
    Value dividend = resize(b, ir_operand(division, 0), int_type(b, 32), false);
    return resize(b, divide(b, dividend, known), index_type(b), false);
  }
  Value divisor = on_host(b, l->kernel, ir_operand(division, 1));
  if (!divisor.ptr)
    return divisor;
  Value reciprocal = HOOK(l, "reciprocal", int_type(b, 64), divisor);
  Value shift = HOOK(l, "log2_up", index_type(b), divisor);
  return (is_narrow ? multiply_narrow : multiply_wide)(l, division, reciprocal, shift);
}

static void avoid_under(Lowering *l, MlirOperation root, bool is_narrow) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      avoid_under(l, op, is_narrow);
      if (!ir_is(op, "arith.divui") || !mlirTypeIsAIndex(type_of(ir_result(op))))
        continue;
      Builder inside = kernel_step_out(l);
      Value quotient = replacement_for(l, op, is_narrow);
      kernel_step_back(l, inside);
      if (quotient.ptr)
        mlirValueReplaceAllUsesOfWith(ir_result(op), quotient);
    }
}

void divisions_avoid(Lowering *l, bool is_narrow) {
  avoid_under(l, l->kernel->function, is_narrow);
}
