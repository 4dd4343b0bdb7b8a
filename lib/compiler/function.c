// Makes a module's function callable: through the JIT, or through the interpreter.
#include "lib/compiler/function_state.h"

#include "dialect/calls.h"
#include "lib/compiler/interpreted.h"
#include "lib/compiler/object.h"
#include "lib/runtime/call.h"
#include "lib/runtime/device_cache.h"

#include <stdlib.h>

// Code for another processor may be made, to hear its strategies, but not run.
static void refuse_to_run(const GatherEntry *entry) {
  processor_report(((const GatherFunction *)entry)->lacking, &call_current()->status);
}

static bool compile(GatherFunction *function, const GatherOptions *options) {
  Compilation compilation = {.options = options,
                             .default_cpu = "native",
                             .function = function->op,
                             .held_constants = &function->jit.constants};
  bool ok = object_compile(function->module, &compilation);
  if (ok) {
    ok = jit_link(&function->jit, compilation.object, &function->module->error);
    compilation.object = NULL;
  }
  function->lacking = processor_lacks(compilation.features);
  function->entry.run = function->lacking ? refuse_to_run : function->jit.run;
  function->entry.shapes_need_data = compilation_shapes_need_data(&compilation, function->op);
  object_destroy(&compilation);
  return ok;
}

typedef struct {
  GatherFunction *function;
  const GatherOptions *options;
} Request;

static bool prepare(GatherModule *module, void *request) {
  GatherFunction *function = ((Request *)request)->function;
  const GatherOptions *options = ((Request *)request)->options;
  const GatherSignature *signature = module_find(module, options->entry, &function->op)
                                         ? module_signature(module, function->op)
                                         : NULL;
  if (!signature)
    return false;
  if (options->triple)
    return FAIL(&module->error, "a triple can be given only for an object");
  function->entry = (GatherEntry){.signature = *signature,
                                  .backend = options->backend,
                                  .shapes_need_data = true,
                                  .run = interpreted_run};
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
  Request request = {.function = function, .options = options ? options : &(GatherOptions){0}};
  GatherCode code = module_perform(module, prepare, &request, status);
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
  jit_destroy(&function->jit);
  gather_module_destroy(function->module);
  free(function);
}
