// Inlining lets ranks flow into callees whose types leave them open, and results into the caller's
// buffers. calls_check has bounded the work.
#include "passes/ops/inline_calls.h"

#include "passes/emit/builder.h"
#include "passes/ops/marks.h"

static void inline_call(MlirOperation call) {
  MlirOperation copy = mlirOperationClone(ir_callee(call));
  MlirBlock body = ir_first_block(copy);
  Builder b = builder_before(call);
  b.location = mlirOperationGetLocation(copy);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    Value argument = ir_operand(call, i);
    Text name = {0};
    text_append(&name, "argument %d of @%s", (int)i, ir_symbol_text(copy).chars);
    if (mlirTypeIsARankedTensor(type_of(argument)) &&
        mlirRankedTensorTypeGetEncoding(type_of(argument)).ptr)
      argument = BUILD(&b, "tensor.cast", .operands = {argument}, .type = type_of(argument),
                       .attributes = {{ARGUMENT_OF, string_attribute(&b, name.chars)}});
    mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i), argument);
  }
  FOR_EACH_OP(op, body) {
    if (ir_is(op, "func.return")) {
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
        mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(call, i), ir_operand(op, i));
      continue;
    }
    mlirOperationMoveBefore(op, call);
    if (ir_is(op, "func.call"))
      inline_call(op);
    else
      inline_calls(op);
  }
  mlirOperationDestroy(copy);
  mlirOperationDestroy(call);
}

void inline_calls(MlirOperation function) {
  FOR_EACH_BLOCK(block, function)
    FOR_EACH_OP(op, block) {
      if (ir_is(op, "func.call"))
        inline_call(op);
      else
        inline_calls(op);
    }
}
