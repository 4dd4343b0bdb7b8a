#include "lib/compiler/interpreted.h"

#include "dialect/calls.h"
#include "lib/compiler/function_state.h"
#include "lib/compiler/signature.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/call.h"
#include "lib/runtime/inputs.h"
#include "lib/runtime/results.h"
#include "reference/interpreter.h"

#include <stdlib.h>
#include <string.h>

// Past so many casts and calls the search gives up, and takes the elements to be read.
enum { MAX_SEARCH_DEPTH = 1000 };

static bool elements_are_read(Calls *calls, MlirValue value, int depth);

static bool use_reads_elements(Calls *calls, MlirOperation user, intptr_t operand, int depth) {
  GatherOp op;
  if (op_decode(user, &op)) {
    for (int role = 0; role < ROLE_COUNT; role++)
      if (op_reads_elements(&op, role) &&
          mlirValueEqual(op.operands[role], ir_operand(user, operand)))
        return true;
    return false;
  }
  if (ir_is(user, "tensor.cast"))
    return elements_are_read(calls, ir_result(user), depth + 1);
  // In these an operand is the body's argument of the same number.
  MlirBlock body = ir_is(user, "func.call")        ? ir_first_block(calls_callee(calls, user))
                   : ir_in_dialect(user, "linalg") ? ir_first_block(user)
                                                   : (MlirBlock){0};
  if (body.ptr && operand < mlirBlockGetNumArguments(body))
    return elements_are_read(calls, mlirBlockGetArgument(body, operand), depth + 1);
  return !ir_is(user, "tensor.dim") && !ir_is(user, "tensor.rank") &&
         !ir_is(user, "shape.shape_of");
}

static bool elements_are_read(Calls *calls, MlirValue value, int depth) {
  FOR_EACH_USE(use, value)
    if (depth == MAX_SEARCH_DEPTH || use_reads_elements(calls, mlirOpOperandGetOwner(use),
                                                        mlirOpOperandGetOperandNumber(use), depth))
      return true;
  return false;
}

// A result that accumulates onto an argument may be given that argument's tensor.
static void permit_updates(const GatherFunction *function, Call *call) {
  MlirOperation end = mlirBlockGetTerminator(ir_first_block(function->op));
  for (int i = 0; ir_is(end, "func.return") && i < function->entry.signature.result_count; i++) {
    GatherOp op;
    MlirOperation maker = ir_producer(ir_operand(end, i));
    if (maker.ptr && op_decode(maker, &op) && op.accumulates &&
        mlirValueIsABlockArgument(op.operands[ROLE_DATA]))
      call->results[i].updated =
          &call->given->inputs[mlirBlockArgumentGetArgNumber(op.operands[ROLE_DATA])];
  }
}

static bool check_shape(Call *call, int which, const Tensor *tensor) {
  call->results[which].rank = tensor->rank;
  memcpy(call->results[which].shape, tensor->sizes, sizeof tensor->sizes);
  return arguments_check_result_shape(call, which);
}

static bool give_result(Call *call, int which, const Tensor *tensor) {
  size_t bytes = tensor_count(tensor) * tensor->element.bytes;
  void *memory;
  return call_result(call, which, bytes, &memory) &&
         HOST_DEVICE.upload(memory, 0, tensor->data, bytes, NULL, NULL);
}

// Updates come last, since another result may borrow the old elements, or fail.
static void give_results(Call *call, int count, const Tensor *results) {
  bool ok = true;
  for (int i = 0; ok && i < count; i++)
    ok = check_shape(call, i, &results[i]);
  for (int updates = 0; updates <= 1; updates++)
    for (int i = 0; ok && i < count; i++)
      if ((call->results[i].updated != NULL) == updates)
        ok = give_result(call, i, &results[i]);
}

static bool take_inputs(const GatherFunction *function, Call *call, Tensor *inputs) {
  Calls calls = calls_create(mlirOperationGetParentOperation(function->op));
  bool ok = true;
  for (int i = 0; ok && i < function->entry.signature.input_count; i++) {
    MlirValue argument = mlirBlockGetArgument(ir_first_block(function->op), i);
    void *data;
    ok = call_input(call, i, elements_are_read(&calls, argument, 0), &data);
    if (ok)
      inputs[i] = tensor_of_dltensor(&call->given->inputs[i], element_of_value(argument), data);
  }
  calls_destroy(&calls);
  return ok;
}

static void interpret(const GatherFunction *function, Call *call, Tensor *inputs, Tensor *results) {
  const GatherSignature *signature = &function->entry.signature;
  GatherModule *module = function->module;
  permit_updates(function, call);
  if (!take_inputs(function, call, inputs))
    return;
  if (!interpreter_run(function->op, &(InterpreterOptions){0}, inputs, results, &module->error)) {
    status_set(&call->status, GATHER_FAILED, "%s", module->error.text.chars);
    return;
  }
  give_results(call, signature->result_count, results);
  for (int i = 0; i < signature->result_count; i++)
    tensor_destroy(&results[i]);
}

void interpreted_run(const GatherEntry *entry) {
  const GatherFunction *function = (const GatherFunction *)entry;
  Call *call = call_current();
  Tensor *tensors =
      calloc(entry->signature.input_count + entry->signature.result_count + 1, sizeof *tensors);
  if (!tensors) {
    status_set(&call->status, GATHER_FAILED, "out of memory");
  } else if (module_enter(function->module, &call->status)) {
    interpret(function, call, tensors, tensors + entry->signature.input_count);
    module_leave(function->module, true, NULL);
  }
  free(tensors);
}
