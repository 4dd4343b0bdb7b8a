// Makes a module's function callable: through the JIT, or through the interpreter.
#include "lib/compiler/function_state.h"

#include "dialect/calls.h"
#include "lib/compiler/code_cache.h"
#include "lib/compiler/interpreted.h"
#include "lib/compiler/object.h"
#include "lib/runtime/call.h"
#include "lib/runtime/device_cache.h"

#include <llvm-c/Core.h>
#include <stdlib.h>

// Code for another processor may be made, to hear its strategies, but not run.
static void refuse_to_run(const GatherEntry *entry) {
  processor_report(((const GatherFunction *)entry)->lacking, &call_current()->status);
}

// FNV-1a.
static uint64_t hash_of(LLVMMemoryBufferRef object) {
  const unsigned char *bytes = (const unsigned char *)LLVMGetBufferStart(object);
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0, size = LLVMGetBufferSize(object); i < size; i++)
    hash = (hash ^ bytes[i]) * 0x100000001b3;
  return hash;
}

static bool find_object(GatherModule *module, Compilation *compilation) {
  CacheSlot slot = code_cache_find(module, compilation);
  if (code_cache_read(&slot, compilation))
    return true;
  if (!object_compile(module, compilation))
    return false;
  code_cache_write(&slot, compilation);
  return true;
}

static bool compile(GatherFunction *function, const GatherOptions *options,
                    const CpuChoices *trial) {
  Table tuning = TABLE_OF(CpuChoices);
  if (trial) {
    CpuChoices *own = table_add(&tuning, ir_attribute(function->op, "sym_name").ptr);
    if (!own)
      return FAIL_FOR_MEMORY(&function->module->error);
    *own = *trial;
  }
  Compilation compilation = {.options = options,
                             .default_cpu = "native",
                             .function = function->op,
                             .held_constants = &function->jit.constants,
                             .tuning = trial ? &tuning : NULL};
  bool ok = find_object(function->module, &compilation);
  table_destroy(&tuning, NULL);
  if (ok) {
    function->code_hash = trial ? hash_of(compilation.object) : 0;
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
  const CpuChoices *trial;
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
             : compile(function, options, ((Request *)request)->trial);
}

GatherCode function_create(GatherModule *module, const GatherOptions *options,
                           const CpuChoices *trial, GatherFunction **out_function,
                           GatherStatus *status) {
  GatherFunction *function = calloc(1, sizeof *function);
  *out_function = NULL;
  if (!function)
    return status_set(status, GATHER_FAILED, "out of memory");
  function->module = module;
  module->owners++;
  Request request = {
      .function = function, .options = options ? options : &(GatherOptions){0}, .trial = trial};
  GatherCode code = module_perform(module, prepare, &request, status);
  if (code == GATHER_OK)
    *out_function = function;
  else
    gather_function_destroy(function);
  return code;
}

GatherCode gather_function_create(GatherModule *module, const GatherOptions *options,
                                  GatherFunction **out_function, GatherStatus *status) {
  return function_create(module, options, NULL, out_function, status);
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
