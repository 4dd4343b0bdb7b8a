#include "lib/compiler/object.h"

#include "lib/compiler/headroom.h"
#include "lib/compiler/shim.h"
#include "lib/compiler/stamping.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/record.h"
#include "passes/cpu/machine.h"
#include "passes/cpu/strategies.h"
#include "passes/gpu/strategies.h"
#include "passes/ops/marks.h"
#include "passes/pipeline/pipeline.h"
#include "passes/target/checks.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)THREADS_IN_A_BLOCK == BLOCK_THREADS && (int)BLOCKS_IN_A_ROW == BLOCKS_IN_ROW &&
                   (int)MAX_CAPTURES <= MAX_LAUNCH_ARGUMENTS,
               "kernels are launched as they were built");
_Static_assert(offsetof(Recorded, site) == RECORD_SITE * sizeof(int64_t) &&
                   offsetof(Recorded, values) == RECORD_VALUES * sizeof(int64_t) &&
                   sizeof(Recorded) == RECORD_WORDS * sizeof(int64_t),
               "a record is read as it was written");

bool llvm_succeeded(LLVMErrorRef problem, Error *error) {
  if (!problem)
    return true;
  char *message = LLVMGetErrorMessage(problem);
  if (!error->text.length)
    error_set(error, "LLVM: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

// The emitters have tuned their own loops, so these only tidy up. A full -O3 would take longer than
// all the rest of compiling.
#define TIDY                                                                                       \
  "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm)"
#define VECTORISE                                                                                  \
  "loop-mssa(simple-loop-unswitch<nontrivial>),gvn,simplifycfg,loop(indvars),loop-vectorize,"      \
  "simplifycfg,loop(loop-unroll-full),sroa,instcombine<no-verify-fixpoint>,simplifycfg"

static bool optimise(LLVMModuleRef code, LLVMTargetMachineRef target, bool vectorises_all,
                     Error *error) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  bool ok = llvm_succeeded(
      LLVMRunPasses(code,
                    vectorises_all ? "function(" TIDY "," VECTORISE ")" : "function(" TIDY ")",
                    target, options),
      error);
  for (LLVMValueRef function = LLVMGetFirstFunction(code); ok && !vectorises_all && function;
       function = LLVMGetNextFunction(function))
    if (LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, HAS_SCALAR_LOOPS,
                                      strlen(HAS_SCALAR_LOOPS)))
      ok = llvm_succeeded(LLVMRunPassesOnFunction(function, VECTORISE, target, options), error);
  LLVMDisposePassBuilderOptions(options);
  return ok;
}

static bool emit(LLVMModuleRef code, const Machine *machine, bool vectorises,
                 LLVMMemoryBufferRef *out_object, Error *error) {
  LLVMTargetRef kind;
  char *problem = NULL;
  bool ok = !LLVMGetTargetFromTriple(machine->triple, &kind, &problem);
  if (ok) {
    LLVMTargetMachineRef target =
        LLVMCreateTargetMachine(kind, machine->triple, machine->cpu, machine->features,
                                LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(target);
    LLVMSetTarget(code, machine->triple);
    LLVMSetModuleDataLayout(code, layout);
    ok = optimise(code, target, vectorises, error) &&
         (*out_object = shim_emit_object(target, code)) != NULL;
    LLVMDisposeTargetData(layout);
    LLVMDisposeTargetMachine(target);
  }
  if (problem)
    error_set(error, "LLVM: %s", problem);
  LLVMDisposeMessage(problem);
  return ok;
}

static void hear_from_llvm(LLVMDiagnosticInfoRef diagnostic, void *error) {
  char *message = LLVMGetDiagInfoDescription(diagnostic);
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    error_set(error, "LLVM: %s", message);
  LLVMDisposeMessage(message);
}

static bool verify(GatherModule *module, LLVMModuleRef code) {
  char *problem = NULL;
  bool ok = !LLVMVerifyModule(code, LLVMReturnStatusAction, &problem) ||
            FAIL(&module->error, "%s: LLVM refuses the code that was made for this: %.*s",
                 module->name.chars, (int)strcspn(problem, "\n"), problem);
  LLVMDisposeMessage(problem);
  return ok;
}

static bool translate(GatherModule *module, Compilation *compilation, MlirOperation lowered,
                      const Machine *machine) {
  Error *error = &module->error;
  bool is_for_jit = compilation->held_constants != NULL;
  if ((is_for_jit && !held_constants_take(lowered, compilation->held_constants, error)) ||
      !headroom_to_emit(lowered, error))
    return false;
  if (!is_for_jit ||
      (compilation->options->cpu && strcmp(compilation->options->cpu, "native") != 0))
    compilation->features = stamping_features(machine);
  bool vectorises = ir_attribute(lowered, HAS_TENSOR_OPS).ptr;
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, hear_from_llvm, error);
  LLVMModuleRef code = shim_translate_unverified(lowered, context);
  bool ok = code && (is_for_jit || stamping_apply(module, compilation, machine, code)) &&
            verify(module, code) && emit(code, machine, vectorises, &compilation->object, error) &&
            !error->text.length;
  LLVMContextDispose(context);
  return ok;
}

static void choose_entries(const Compilation *compilation, MlirOperation copy) {
  MlirContext context = mlirOperationGetContext(copy);
  FOR_EACH_OP(op, ir_first_block(copy))
    if (ir_is(op, "func.func"))
      mlirOperationSetAttributeByName(
          op, ir_string("sym_visibility"),
          mlirStringAttrGet(
              context, ir_string(compilation_includes(compilation, op) ? "public" : "private")));
}

// Under its own name a function could clash with one of the C library's.
static bool name_entries(Compilation *compilation, MlirOperation lowered, Error *error) {
  FOR_EACH_OP(op, ir_first_block(lowered)) {
    if (!ir_is_public_function(op))
      continue;
    if (ir_attribute(op, SHAPES_NEED_DATA).ptr &&
        !table_add(&compilation->needs_data, ir_attribute(op, "sym_name").ptr))
      return FAIL_FOR_MEMORY(error);
    Text symbol = {0};
    text_append(&symbol, "%s%s_run", compilation->prefix ? compilation->prefix : "",
                compilation->prefix ? ir_symbol_text(op).chars : "entry");
    mlirOperationSetAttributeByName(
        op, ir_string("sym_name"),
        mlirStringAttrGet(mlirOperationGetContext(op), ir_string(symbol.chars)));
  }
  return true;
}

static bool read_examples(GatherModule *module, const Compilation *compilation,
                          Shape **out_shapes) {
  const DLTensor *examples = compilation->options->examples;
  if (!examples)
    return true;
  if (!compilation->function.ptr)
    return FAIL(&module->error, "examples need an entry to be named");
  const GatherSignature *signature = module_signature(module, compilation->function);
  GatherStatus status;
  if (!signature)
    return false;
  if (!arguments_check_inputs(signature, signature->input_count, examples, false, &status))
    return FAIL(&module->error, "%s", status.message);
  *out_shapes = calloc(signature->input_count + 1, sizeof(Shape));
  for (int i = 0; *out_shapes && i < signature->input_count; i++)
    (*out_shapes)[i] = shape_of_sizes(examples[i].ndim, examples[i].shape);
  return *out_shapes || FAIL_FOR_MEMORY(&module->error);
}

static bool choose_target(GatherBackend backend, LowerOptions *lower, GpuKind *out_gpu,
                          Error *error) {
  *out_gpu = backend == GATHER_BACKEND_CUDA     ? GPU_CUDA
             : backend == GATHER_BACKEND_VULKAN ? GPU_VULKAN
                                                : GPU_ROCM;
  if (backend == GATHER_BACKEND_CUDA || backend == GATHER_BACKEND_VULKAN ||
      backend == GATHER_BACKEND_ROCM)
    return gpu_options(*out_gpu, lower->explains, lower, error);
  return backend == GATHER_BACKEND_CPU ||
         FAIL(error, "back end number %d has no compiled code", (int)backend);
}

bool object_compile(GatherModule *module, Compilation *compilation) {
  const GatherOptions *options = compilation->options;
  Error *error = &module->error;
  Machine machine;
  LowerOptions lower = {
      .target = &CPU_TARGET, .backend = ON_CPU, .explains = options->explain != NULL};
  GpuKind gpu;
  Shape *examples = NULL;
  compilation->needs_data = TABLE_OF(bool);
  if (!choose_target(options->backend, &lower, &gpu, error) ||
      !machine_describe(options->triple ? options->triple : "",
                        options->cpu ? options->cpu : compilation->default_cpu, &machine, error) ||
      !headroom_to_lower(module->op, error) || !read_examples(module, compilation, &examples))
    return false;
  lower.processor = machine.processor;
  lower.examples = examples;
  module->listening = options;
  MlirOperation copy = mlirOperationClone(module->op);
  choose_entries(compilation, copy);
  bool ok = pipeline_lower(copy, &lower) && name_entries(compilation, copy, error) &&
            headroom_to_convert(copy, error) && pipeline_finish(copy, &lower, gpu) &&
            translate(module, compilation, copy, &machine);
  mlirOperationDestroy(copy);
  free(examples);
  return ok;
}

void object_destroy(Compilation *compilation) {
  if (compilation->object)
    LLVMDisposeMemoryBuffer(compilation->object);
  table_destroy(&compilation->needs_data, NULL);
}
