#include "lib/compiler/object.h"

#include "lib/compiler/headroom.h"
#include "lib/compiler/levels.h"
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

// MLIR wraps each hook that gives a memref. A wrapper copies that with a wide load, which stalls on
// the hook's narrow stores for much of a small call's time.
static void inline_wrappers(LLVMModuleRef code) {
  static const char HOOK[] = "gather_runtime_", ALWAYS[] = "alwaysinline";
  LLVMAttributeRef always = LLVMCreateEnumAttribute(
      LLVMGetModuleContext(code), LLVMGetEnumAttributeKindForName(ALWAYS, strlen(ALWAYS)), 0);
  for (LLVMValueRef function = LLVMGetFirstFunction(code); function;
       function = LLVMGetNextFunction(function))
    if (!LLVMIsDeclaration(function) && LLVMGetLinkage(function) == LLVMPrivateLinkage &&
        strncmp(LLVMGetValueName2(function, &(size_t){0}), HOOK, strlen(HOOK)) == 0)
      LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, always);
}

static bool optimise(LLVMModuleRef code, LLVMTargetMachineRef target, bool vectorises_all,
                     Error *error) {
  inline_wrappers(code);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  bool ok = llvm_succeeded(
      LLVMRunPasses(code,
                    vectorises_all ? "constmerge,always-inline,function(" TIDY "," VECTORISE ")"
                                   : "constmerge,always-inline,function(" TIDY ")",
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

typedef struct {
  GatherModule *module;
  Compilation *compilation;
  LowerOptions lower;
  GpuKind gpu;
  LLVMContextRef context;
  bool vectorises;
} Job;

// Null on failure. The context owns it.
static LLVMModuleRef translate_for(Job *job, const Machine *machine) {
  Compilation *compilation = job->compilation;
  Error *error = &job->module->error;
  MlirOperation copy = mlirOperationClone(job->module->op);
  job->lower.processor = machine->processor;
  choose_entries(compilation, copy);
  bool ok = pipeline_lower(copy, &job->lower) && name_entries(compilation, copy, error) &&
            headroom_to_convert(copy, error) && pipeline_finish(copy, &job->lower, job->gpu) &&
            (!compilation->held_constants ||
             held_constants_take(copy, compilation->held_constants, error)) &&
            headroom_to_emit(copy, error);
  job->vectorises |= ir_attribute(copy, HAS_TENSOR_OPS).ptr != NULL;
  LLVMModuleRef code = ok ? shim_translate_unverified(copy, job->context) : NULL;
  mlirOperationDestroy(copy);
  return code;
}

static bool add_levels(Job *job, const Machine *baseline, LLVMModuleRef code) {
  Error *error = &job->module->error;
  job->module->listening = NULL;
  job->lower.explains = false;
  for (int level = 0; level < LEVEL_COUNT; level++) {
    Machine machine;
    LLVMModuleRef faster =
        levels_describe(level, baseline, &machine, error) ? translate_for(job, &machine) : NULL;
    if (!faster || !levels_join(code, faster, &machine, error))
      return false;
  }
  return true;
}

static bool make_object(Job *job, const Machine *machine) {
  GatherModule *module = job->module;
  Compilation *compilation = job->compilation;
  const char *cpu = compilation->options->cpu;
  bool is_for_jit = compilation->held_constants != NULL;
  if (!is_for_jit || (cpu && strcmp(cpu, "native") != 0))
    compilation->features = stamping_features(machine);
  LLVMModuleRef code = translate_for(job, machine);
  return code && (!levels_apply(compilation, machine) || add_levels(job, machine, code)) &&
         (is_for_jit || stamping_apply(module, compilation, machine, code)) &&
         verify(module, code) &&
         emit(code, machine, job->vectorises, &compilation->object, &module->error) &&
         !module->error.text.length;
}

bool object_compile(GatherModule *module, Compilation *compilation) {
  const GatherOptions *options = compilation->options;
  Error *error = &module->error;
  Machine machine;
  Job job = {
      .module = module,
      .compilation = compilation,
      .lower = {.target = &CPU_TARGET, .backend = ON_CPU, .explains = options->explain != NULL}};
  Shape *examples = NULL;
  compilation->needs_data = TABLE_OF(bool);
  if (!choose_target(options->backend, &job.lower, &job.gpu, error) ||
      !machine_describe(options->triple ? options->triple : "",
                        options->cpu ? options->cpu : compilation->default_cpu, &machine, error) ||
      !headroom_to_lower(module->op, error) || !read_examples(module, compilation, &examples))
    return false;
  job.lower.examples = examples;
  job.lower.tuning = compilation->tuning ? compilation->tuning : &module->tuning;
  module->listening = options;
  job.context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(job.context, hear_from_llvm, error);
  bool ok = make_object(&job, &machine);
  LLVMContextDispose(job.context);
  free(examples);
  return ok;
}

void object_destroy(Compilation *compilation) {
  if (compilation->object)
    LLVMDisposeMemoryBuffer(compilation->object);
  table_destroy(&compilation->needs_data, NULL);
}
