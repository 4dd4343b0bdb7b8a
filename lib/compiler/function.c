// Makes a module's function callable: through the JIT, or through the interpreter.
#include "lib/compiler/function.h"

#include "dialect/calls.h"
#include "lib/compiler/object.h"
#include "lib/compiler/signature.h"
#include "lib/runtime/call.h"
#include "lib/runtime/hooks.h"
#include "reference/interpreter.h"

#include <stdlib.h>
#include <string.h>

// By address, so that they are found however this library was loaded.
static LLVMErrorRef define_hooks(LLVMOrcLLJITRef jit) {
#define QUOTED(name) #name
#define PAIR(result, name, parameters)                                                             \
  {LLVMOrcLLJITMangleAndIntern(jit, QUOTED(name)),                                                 \
   {(uintptr_t)(name), {LLVMJITSymbolGenericFlagsExported | LLVMJITSymbolGenericFlagsCallable}}},
  LLVMOrcCSymbolMapPair hooks[] = {HOOKS(PAIR)};
  return LLVMOrcJITDylibDefine(LLVMOrcLLJITGetMainJITDylib(jit),
                               LLVMOrcAbsoluteSymbols(hooks, COUNT_OF(hooks)));
}

static void hear_from_jit(void *error, LLVMErrorRef problem) { llvm_succeeded(problem, error); }

static bool link_object(GatherFunction *function, Compilation *compilation, Error *error) {
  if (!llvm_succeeded(LLVMOrcCreateLLJIT(&function->jit, NULL), error))
    return false;
  LLVMOrcLLJITRef jit = function->jit;
  LLVMMemoryBufferRef object = compilation->object;
  LLVMOrcExecutorAddress address = 0;
  compilation->object = NULL;
  LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(jit), hear_from_jit,
                                          error);
  bool ok = llvm_succeeded(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), object),
                           error) &&
            llvm_succeeded(define_hooks(jit), error) &&
            llvm_succeeded(LLVMOrcLLJITLookup(jit, &address, "entry_run"), error);
  memcpy((void *)&function->entry.run, &address, sizeof address);
  return ok;
}

static bool compile(GatherFunction *function, const GatherOptions *options) {
  Compilation compilation = {options, "native", NULL, function->op};
  bool ok = object_compile(function->module, &compilation) &&
            link_object(function, &compilation, &function->module->error);
  function->entry.shapes_need_data = object_shapes_need_data(&compilation, function->op);
  object_destroy(&compilation);
  return ok;
}

static bool give_result(Call *call, int which, const Tensor *tensor) {
  size_t bytes = tensor_count(tensor) * tensor->element.bytes;
  void *memory;
  call->results[which].rank = tensor->rank;
  memcpy(call->results[which].shape, tensor->sizes, sizeof tensor->sizes);
  return call_result(call, which, bytes, &memory) &&
         HOST_DEVICE.upload(memory, tensor->data, bytes, NULL, NULL);
}

static void interpret_with(const GatherFunction *function, Call *call, Tensor *inputs,
                           Tensor *results) {
  const GatherSignature *signature = &function->entry.signature;
  GatherModule *module = function->module;
  for (int i = 0; i < signature->input_count; i++) {
    void *data;
    if (!call_input(call, i, &data))
      return;
    inputs[i] = tensor_of_dltensor(
        &call->given->inputs[i],
        element_of_value(mlirBlockGetArgument(ir_first_block(function->op), i)), data);
  }
  if (!interpreter_run(function->op, &(InterpreterOptions){0}, inputs, results, &module->error)) {
    status_set(&call->status, GATHER_FAILED, "%s", module->error.text.chars);
    return;
  }
  for (int i = 0; i < signature->result_count; i++) {
    if (call->status.code == GATHER_OK)
      give_result(call, i, &results[i]);
    tensor_destroy(&results[i]);
  }
}

static void interpret(const GatherEntry *entry) {
  const GatherFunction *function = (const GatherFunction *)entry;
  Tensor *tensors =
      calloc(entry->signature.input_count + entry->signature.result_count + 1, sizeof *tensors);
  module_enter(function->module);
  if (tensors)
    interpret_with(function, call_current(), tensors, tensors + entry->signature.input_count);
  else
    status_set(&call_current()->status, GATHER_FAILED, "out of memory");
  module_leave(function->module, true, NULL);
  free(tensors);
}

static bool prepare(GatherFunction *function, const GatherOptions *options) {
  GatherModule *module = function->module;
  const GatherSignature *signature = module_find(module, options->entry, &function->op)
                                         ? module_signature(module, function->op)
                                         : NULL;
  if (!signature)
    return false;
  if (options->triple)
    return FAIL(&module->error, "a triple can be given only for an object");
  function->entry = (GatherEntry){*signature, options->backend, true, interpret};
  return options->backend == GATHER_BACKEND_REFERENCE
             ? calls_check_one(function->op, &module->error)
             : compile(function, options);
}

GatherCode gather_function_create(GatherModule *module, const GatherOptions *options,
                                  GatherFunction **out_function, GatherStatus *status) {
  GatherFunction *function = calloc(1, sizeof *function);
  *out_function = NULL;
  if (!function)
    return status_set(status, GATHER_FAILED, "out of memory");
  function->module = module;
  module->owners++;
  module_enter(module);
  GatherCode code =
      module_leave(module, prepare(function, options ? options : &(GatherOptions){0}), status);
  if (code == GATHER_OK)
    *out_function = function;
  else
    gather_function_destroy(function);
  return code;
}

const GatherEntry *gather_function_entry(const GatherFunction *function) {
  return &function->entry;
}

void gather_function_destroy(GatherFunction *function) {
  if (!function)
    return;
  device_forget(&function->entry);
  if (function->jit)
    LLVMConsumeError(LLVMOrcDisposeLLJIT(function->jit));
  gather_module_destroy(function->module);
  free(function);
}
