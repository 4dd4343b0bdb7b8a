// Inlining lets ranks flow into callees whose types leave them open, and results into the caller's
// buffers.
#include "passes/ops/inline_calls.h"

#include "dialect/shim.h"
#include "passes/emit/builder.h"
#include "passes/ops/marks.h"

static Value marked_argument(MlirOperation call, MlirOperation callee, intptr_t which) {
  Value argument = ir_operand(call, which);
  MlirType type = type_of(argument);
  if (!mlirTypeIsARankedTensor(type) || !mlirRankedTensorTypeGetEncoding(type).ptr)
    return argument;
  Builder b = builder_before(call);
  b.location = mlirOperationGetLocation(callee);
  Text name = {0};
  text_append(&name, "argument %d of @%s", (int)which, ir_symbol_label(callee).chars);
  return BUILD(&b, "tensor.cast", .operands = {argument}, .type = type,
               .attributes = {{ARGUMENT_OF, string_attribute(&b, name.chars)}});
}

MlirOperation inline_call(MlirOperation root, MlirOperation call, MlirOperation callee,
                          bool marks_arguments) {
  MlirOperation copy = mlirOperationClone(callee), next = {0};
  MlirBlock body = ir_first_block(copy);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++)
    mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i),
                                  marks_arguments ? marked_argument(call, callee, i)
                                                  : ir_operand(call, i));
  MlirOperation end = shim_last_op(body);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(call); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(call, i), ir_operand(end, i));
  FOR_EACH_OP(op, body)
    if (op.ptr != end.ptr) {
      mlirOperationMoveBefore(op, call);
      next = next.ptr ? next : op;
    }
  next = next.ptr ? next : ir_next_beyond(root, call);
  mlirOperationDestroy(copy);
  mlirOperationDestroy(call);
  return next;
}

void inline_calls(Calls *calls, MlirOperation function, bool marks_arguments) {
  for (MlirOperation op = ir_next_under(function, function); op.ptr;)
    op = ir_is(op, "func.call")
             ? inline_call(function, op, calls_callee(calls, op), marks_arguments)
             : ir_next_under(function, op);
}

bool inline_into_public_functions(MlirOperation module) {
  Calls calls = calls_create(module);
  Error error = {0};
  bool ok = true;
  FOR_EACH_OP(op, ir_first_block(module))
    ok = ok && (!ir_is_public_function(op) || calls_check(&calls, op, &error));
  FOR_EACH_OP(op, ir_first_block(module))
    if (ok && ir_is_public_function(op))
      inline_calls(&calls, op, true);
  calls_destroy(&calls);
  return ok || ir_report_located(mlirOperationGetContext(module), &error);
}
