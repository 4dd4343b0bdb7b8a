#include "passes/target/target.h"

void kernel_enter(Lowering *l, Kernel *kernel, MlirOperation function) {
  *kernel = (Kernel){.function = function, .outside = *l->b};
  l->kernel = kernel;
  builder_move_to_end(l->b, ir_first_block(function));
}

Builder kernel_step_out(Lowering *l) {
  Builder inside = *l->b;
  if (l->kernel)
    *l->b = l->kernel->outside;
  return inside;
}

void kernel_report(Lowering *l, Value is_bad) {
  Builder *b = l->b;
  if (is_exactly(is_bad, 0))
    return;
  if (!l->kernel->flag.ptr)
    l->kernel->flag = l->target->create_flag(l);
  EMIT_IF(b, is_bad)
    store(b, constant(b, int_type(b, 32), 1), l->kernel->flag, number(b, 0));
}

static bool is_inside(const Kernel *kernel, MlirOperation op) {
  while (op.ptr && !mlirOperationEqual(op, kernel->function))
    op = mlirOperationGetParentOperation(op);
  return op.ptr != NULL;
}

bool kernel_defines(const Kernel *kernel, Value value) {
  return is_inside(kernel, mlirValueIsAOpResult(value)
                               ? ir_producer(value)
                               : mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(value)));
}

static void replace_under(MlirOperation root, Value outer, Value inner) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
        if (mlirValueEqual(ir_operand(op, i), outer))
          mlirOperationSetOperand(op, i, inner);
      replace_under(op, outer, inner);
    }
}

// Not through the value's uses, of which a long function may have thousands.
void kernel_replace(const Kernel *kernel, Value outer, Value inner) {
  replace_under(kernel->function, outer, inner);
}

static void capture(Lowering *l, Value value, Captures *captures) {
  for (int i = 0; i < captures->count; i++)
    if (mlirValueEqual(captures->outer[i], value))
      return;
  if (captures->count == MAX_CAPTURES) {
    error_set(&l->late_error, "uses more than the limit of %d values from outside its body",
              MAX_CAPTURES);
    return;
  }
  int i = captures->count++;
  for (; i > 0 && mlirTypeIsAMemRef(type_of(value)) &&
         !mlirTypeIsAMemRef(type_of(captures->outer[i - 1]));
       i--)
    captures->outer[i] = captures->outer[i - 1];
  captures->outer[i] = value;
}

static void find_captures(Lowering *l, Builder *inside, const Kernel *kernel, MlirOperation op,
                          Captures *captures) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    Value operand = ir_operand(op, i);
    if (kernel_defines(kernel, operand))
      continue;
    if (ir_is(ir_producer(operand), "arith.constant"))
      mlirOperationSetOperand(op, i,
                              constant_of(inside, ir_attribute(ir_producer(operand), "value")));
    else
      capture(l, operand, captures);
  }
  FOR_EACH_BLOCK(block, op)
    FOR_EACH_OP(inner, block)
      find_captures(l, inside, kernel, inner, captures);
}

void kernel_leave(Lowering *l, Kernel *kernel, Captures *out_captures) {
  Table constants = TABLE_OF(Value);
  Builder inside = *l->b;
  inside.constants = &constants;
  inside.constant_block = ir_first_block(kernel->function);
  erase_dead_ops(kernel->function);
  out_captures->count = 0;
  find_captures(l, &inside, kernel, kernel->function, out_captures);
  table_destroy(&constants, NULL);
  *l->b = kernel->outside;
  l->kernel = NULL;
}

void kernel_set_type(const Kernel *kernel, MlirType result) {
  MlirBlock body = ir_first_block(kernel->function);
  MlirType parameters[MAX_CAPTURES + 4];
  intptr_t count = mlirBlockGetNumArguments(body);
  for (intptr_t i = 0; i < count; i++)
    parameters[i] = type_of(mlirBlockGetArgument(body, i));
  MlirType type = mlirFunctionTypeGet(mlirOperationGetContext(kernel->function), count, parameters,
                                      result.ptr != NULL, &result);
  mlirOperationSetAttributeByName(kernel->function, ir_string("function_type"),
                                  mlirTypeAttrGet(type));
}
