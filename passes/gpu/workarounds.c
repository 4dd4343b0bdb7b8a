#include "passes/gpu/workarounds.h"

#include "dialect/element.h"
#include "passes/emit/arithmetic.h"
#include "passes/gpu/identifier.h"

// Mesa 22 gets a comparison of a constant with a number extended to 64 bits wrong, so this extends
// signs by arithmetic.
static void avoid_sign_extensions(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      avoid_sign_extensions(op);
      if (!ir_is(op, "arith.extsi") && !ir_is(op, "arith.index_cast"))
        continue;
      Element from = element_of_value(ir_operand(op, 0)), to = element_of_value(ir_result(op));
      if (to.bits != 64 || from.bits == 64 || from.bits == 1)
        continue;
      Builder b = builder_before(op);
      Value wide = resize(&b, ir_operand(op, 0), int_type(&b, 64), false);
      Value sign = constant_like(&b, wide, (int64_t)1 << (from.bits - 1));
      mlirValueReplaceAllUsesOfWith(
          ir_result(op),
          resize(&b, subtract(&b, apply(&b, "arith.xori", wide, sign), sign), to.type, true));
      mlirOperationDestroy(op);
    }
}

static bool is_float_arithmetic(MlirOperation op) {
  return ir_is(op, "arith.addf") || ir_is(op, "arith.subf") || ir_is(op, "arith.mulf") ||
         ir_is(op, "arith.divf");
}

// Whatever float controls it is given, Mesa 22 takes x * 0 and x / 0 for 0, and x + 0 for x, once
// it can work out that an operand is 0. So each passes through an xor with a 0 that no driver can
// know: the block's number in z, since the runtime launches one layer of blocks.
static void hide_float_operands(MlirOperation function) {
  Builder at_start = builder_before(mlirBlockGetFirstOperation(ir_first_block(function)));
  Value hidden_zero = {0};
  FOR_EACH_OP_UNDER(op, function)
  for (intptr_t i = 0; is_float_arithmetic(op) && i < mlirOperationGetNumOperands(op); i++) {
    Value operand = ir_operand(op, i);
    if (is_float_arithmetic(ir_producer(operand)))
      continue;
    if (!hidden_zero.ptr)
      hidden_zero = identifier(&at_start, "gpu.block_id", "#gpu<dim z>");
    Builder b = builder_before(op);
    Element element = element_of_type(ir_element_type(type_of(operand)));
    MlirType bits = int_type(&b, element.bits);
    Value same = apply(&b, "arith.xori", convert(&b, "arith.bitcast", operand, bits),
                       resize(&b, hidden_zero, bits, false));
    mlirOperationSetOperand(op, i, convert(&b, "arith.bitcast", same, element.type));
  }
}

// The conversion leaves a loop's results undefined if it runs no turn.
static void guard_loop_results(MlirOperation root) {
  enum { FROM, TO, FIRST_INITIAL = 3 };
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      guard_loop_results(op);
      for (intptr_t i = 0; ir_is(op, "scf.for") && i < mlirOperationGetNumResults(op); i++) {
        Builder b = builder_before(op);
        builder_move_after(&b, op);
        Value result = mlirOperationGetResult(op, i);
        Value runs = compare(&b, ir_operand(op, FROM), LESS, ir_operand(op, TO));
        MlirOperation choice = CREATE(&b, "arith.select", .type = type_of(result),
                                      .operands = {broadcast(&b, runs, lanes_of(type_of(result))),
                                                   result, ir_operand(op, FIRST_INITIAL + i)});
        mlirValueReplaceAllUsesOfWith(result, ir_result(choice));
        mlirOperationSetOperand(choice, 1, result);
      }
    }
}

// Otherwise a driver may fuse or reorder float arithmetic.
static void forbid_contraction(MlirOperation op) {
  if (ir_is(op, "spirv.FAdd") || ir_is(op, "spirv.FSub") || ir_is(op, "spirv.FMul") ||
      ir_is(op, "spirv.FDiv"))
    mlirOperationSetAttributeByName(op, ir_string("no_contraction"),
                                    mlirUnitAttrGet(mlirOperationGetContext(op)));
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      forbid_contraction(inner);
}

// The conversion asks for an ordering that we do not need, and that Mesa 22 takes for a barrier.
static void relax_atomics(MlirOperation root) {
  MlirContext context = mlirOperationGetContext(root);
  FOR_EACH_OP_UNDER(op, root)
  if (ir_is(op, "spirv.AtomicOr") || ir_is(op, "spirv.AtomicIAdd"))
    mlirOperationSetAttributeByName(
        op, ir_string("semantics"),
        mlirAttributeParseGet(context, ir_string("#spirv.memory_semantics<None>")));
}

void workarounds_before_spirv(MlirOperation function) {
  avoid_sign_extensions(function);
  guard_loop_results(function);
  hide_float_operands(function);
}

void workarounds_in_spirv(MlirOperation spirv_module) {
  forbid_contraction(spirv_module);
  relax_atomics(spirv_module);
}
