// The passes' names and options.
#include "passes/pipeline/passes.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/cpu/machine.h"
#include "passes/cpu/strategies.h"
#include "passes/differentiate/differentiate.h"
#include "passes/fold/fold.h"
#include "passes/fuse/fuse.h"
#include "passes/fuse/take_first.h"
#include "passes/gpu/strategies.h"
#include "passes/import/import.h"
#include "passes/infer/infer.h"
#include "passes/linalg/to_linalg.h"
#include "passes/llvm/to_llvm.h"
#include "passes/lower/entries.h"
#include "passes/lower/in_place.h"
#include "passes/pipeline/pipeline.h"
#include "passes/pipeline/shim.h"
#include "passes/upstream/admit.h"

#include <errno.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Bufferization.h>
#include <mlir-c/Dialect/Complex.h>
#include <mlir-c/Dialect/ControlFlow.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Linalg.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/MemRef.h>
#include <mlir-c/Dialect/Quant.h>
#include <mlir-c/Dialect/SCF.h>
#include <mlir-c/Dialect/Shape.h>
#include <mlir-c/Dialect/Tensor.h>
#include <mlir-c/Dialect/Vector.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef const char *const *Values;

static bool is_set(const char *flag) { return strcmp(flag, "true") == 0; }

static bool refuse(MlirOperation module, const char *option, const char *value,
                   const char *allowed) {
  Error error = {0};
  error_set(&error, "the option %s must be %s, but is '%s'", option, allowed, value);
  mlirEmitError(mlirOperationGetLocation(module), error.text.chars);
  return false;
}

static bool is_a_module(MlirOperation root, const char *pass) {
  Error error = {0};
  error_set(&error, "cannot be given to --%s, which works on a whole 'builtin.module'", pass);
  return ir_is(root, "builtin.module") || ir_report(root, &error);
}

static bool run_import(MlirOperation module, Values values) {
  ImportOptions options = {.tensorflow_gives_zeros = strcmp(values[0], "gpu") == 0,
                           .is_whole_program = is_set(values[1])};
  if (!options.tensorflow_gives_zeros && strcmp(values[0], "cpu") != 0)
    return refuse(module, "tf-device", values[0], "cpu or gpu");
  return import_all(module, &options);
}

static bool run_infer(MlirOperation module, Values values) {
  (void)values;
  return infer_shapes(module);
}

static bool run_strip(MlirOperation module, Values values) {
  (void)values;
  shim_replace_types(module, type_without_bounds);
  return true;
}

static bool run_fold(MlirOperation module, Values values) {
  char *end;
  errno = 0;
  FoldOptions options = {.growth_limit = strtoll(values[0], &end, 10), .reports = true};
  if (errno || end == values[0] || *end || options.growth_limit < 0)
    return refuse(module, "growth-limit", values[0], "a number of bytes");
  fold_all(module, &options);
  return true;
}

static bool run_fuse(MlirOperation module, Values values) {
  (void)values;
  take_first(module);
  fuse_sums(module);
  return true;
}

static bool run_differentiate(MlirOperation module, Values values) {
  return differentiate(module, &(DifferentiateOptions){.function = values[0],
                                                       .is_sparse = is_set(values[1]),
                                                       .has_weights = is_set(values[2])});
}

static bool read_cpu_options(MlirOperation module, Values values, LowerOptions *out_options) {
  Machine machine;
  Error error = {0};
  if (!machine_describe(values[1], values[0], &machine, &error)) {
    mlirEmitError(mlirOperationGetLocation(module), error.text.chars);
    return false;
  }
  *out_options = (LowerOptions){.target = &CPU_TARGET,
                                .backend = ON_CPU,
                                .processor = machine.processor,
                                .explains = is_set(values[2])};
  return true;
}

static bool run_to_loops(MlirOperation module, Values values) {
  LowerOptions options;
  bool makes_entries = is_set(values[3]), aborts = is_set(values[4]);
  if (makes_entries && aborts)
    return refuse(module, "abort", values[4], "false with entries, whose calls return the failure");
  if (!read_cpu_options(module, values, &options))
    return false;
  options.aborts = aborts;
  return makes_entries
             ? is_a_module(module, "gather-to-loops=entries") && lower_to_entries(module, &options)
             : lower_in_place(module, &options);
}

static bool run_to_linalg(MlirOperation module, Values values) {
  (void)values;
  return to_linalg(module);
}

static bool read_gpu_options(MlirOperation module, GpuKind kind, const char *explains,
                             LowerOptions *out_options) {
  Error error = {0};
  if (gpu_options(kind, is_set(explains), out_options, &error))
    return true;
  mlirEmitError(mlirOperationGetLocation(module), error.text.chars);
  return false;
}

static bool run_to_gpu(MlirOperation module, Values values) {
  // The kernels may go to any GPU: their loops suit Vulkan, and it refuses its own types later.
  LowerOptions options;
  if (!read_gpu_options(module, GPU_VULKAN, values[0], &options))
    return false;
  options.backend = ON_CUDA;
  return lower_to_entries(module, &options);
}

static bool run_to_llvm(MlirOperation module, Values values) {
  (void)values;
  return to_llvm(module);
}

static bool run_attach_threads(MlirOperation module, Values values) {
  (void)values;
  attach_threads(module);
  return true;
}

static bool run_pipeline(MlirOperation module, const LowerOptions *options, GpuKind gpu) {
  return import_all(module, &(ImportOptions){.is_whole_program = true}) &&
         pipeline_lower(module, options) && pipeline_finish(module, options, gpu);
}

static bool run_cpu_pipeline(MlirOperation module, Values values) {
  LowerOptions options;
  return read_cpu_options(module, values, &options) && run_pipeline(module, &options, GPU_CUDA);
}

static bool run_gpu_pipeline(MlirOperation module, Values values) {
  static const char *const KINDS[] = {
      [GPU_CUDA] = "cuda", [GPU_VULKAN] = "vulkan", [GPU_ROCM] = "rocm"};
  for (int kind = 0; kind < COUNT_OF(KINDS); kind++)
    if (strcmp(values[0], KINDS[kind]) == 0) {
      LowerOptions options;
      return read_gpu_options(module, kind, values[1], &options) &&
             run_pipeline(module, &options, kind);
    }
  return refuse(module, "target", values[0], "cuda, vulkan or rocm");
}

#define EXPLAIN {"explain", "Say in a remark which strategy each op gets, and why"}
#define CPU_OPTIONS                                                                                \
  {"cpu", "The processor to tune for: native, portable, or one of LLVM's names", "native"},        \
      {"triple", "The target triple; the host's if empty", ""}, EXPLAIN

static const PassSpec PASSES[] = {
    {.name = "gather-import",
     .summary = "Rewrite other frameworks' gathers as gather ops",
     .run = run_import,
     .options = {{"tf-device",
                  "Whose TensorFlow kernels to follow out of range: cpu fails, gpu gives zeros",
                  "cpu"},
                 {"whole", "Rewrite the producers' plain ops and types too, as gather-run does"}}},
    {.name = "gather-infer-shapes",
     .summary = "Give gather results and functions their tightest sound types",
     .run = run_infer},
    {.name = "gather-strip-bounds",
     .summary = "Remove #gather.bounds from every type",
     .run = run_strip},
    {.name = "gather-fold",
     .summary = "Evaluate and simplify gather ops, and report those that are left",
     .run = run_fold,
     .options = {{"growth-limit", "A result of more bytes folds only if its constants are as large",
                  "1048576"}}},
    {.name = "gather-fuse",
     .summary = "Move takes above the ops that make their tables, and turn summed ones into bags",
     .run = run_fuse},
    {.name = "gather-differentiate",
     .summary = "Add @f_grad, the gradient of @f's float data arguments",
     .run = run_differentiate,
     .needs_a_module = true,
     .options = {{"function", "The function; every public one if empty", ""},
                 {"sparse", "Give each gradient as rows and values"},
                 {"weights", "Give the gradients of bags' weights too"}}},
    {.name = "gather-to-loops",
     .summary = "Lower gather ops to tuned CPU loops",
     .run = run_to_loops,
     .options = {CPU_OPTIONS,
                 {"entries", "Lower whole functions to entries for gather_entry_call"},
                 {"abort", "On a failure, print its message and abort"}},
     .upstream_passes = ADMIT_PASSES},
    {.name = "gather-to-linalg",
     .summary = "Lower gather ops to linalg on tensors",
     .run = run_to_linalg},
    {.name = "gather-to-gpu",
     .summary = "Lower functions to GPU kernels and the entries that launch them",
     .run = run_to_gpu,
     .needs_a_module = true,
     .options = {EXPLAIN},
     .upstream_passes = ADMIT_PASSES},
    {.name = "gather-attach-threads",
     .summary = "In the LLVM dialect, run CPU kernels on the runtime's threads",
     .run = run_attach_threads,
     .needs_a_module = true},
    {.name = "gather-to-llvm",
     .summary = "Bufferize and convert what --gather-to-loops or --gather-to-linalg left",
     .run = run_to_llvm,
     .needs_a_module = true,
     .upstream_passes = TO_LLVM_PASSES},
    {.name = "gather-cpu-pipeline",
     .summary = "Import, fuse, fold and lower to CPU entries in the LLVM dialect",
     .run = run_cpu_pipeline,
     .needs_a_module = true,
     .options = {CPU_OPTIONS},
     .upstream_passes = TO_LLVM_PASSES},
    {.name = "gather-gpu-pipeline",
     .summary = "Import, fuse, fold and lower to entries that embed GPU code",
     .run = run_gpu_pipeline,
     .needs_a_module = true,
     .options = {{"target", "cuda, vulkan or rocm", "cuda"}, EXPLAIN},
     .upstream_passes = IMAGE_PASSES "," TO_LLVM_PASSES},
};

bool passes_run(const PassSpec *pass, MlirOperation root, Values values) {
  return (!pass->needs_a_module || is_a_module(root, pass->name)) && pass->run(root, values);
}

static void register_once(void) { shim_register_passes(PASSES, COUNT_OF(PASSES)); }

void passes_register(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_once);
}

static MlirDialectHandle (*const DIALECTS[])(void) = {
    mlirGetDialectHandle__arith__,  mlirGetDialectHandle__tensor__,
    mlirGetDialectHandle__func__,   mlirGetDialectHandle__scf__,
    mlirGetDialectHandle__cf__,     mlirGetDialectHandle__memref__,
    mlirGetDialectHandle__vector__, mlirGetDialectHandle__linalg__,
    mlirGetDialectHandle__shape__,  mlirGetDialectHandle__complex__,
    mlirGetDialectHandle__quant__,  mlirGetDialectHandle__bufferization__,
    mlirGetDialectHandle__llvm__,   mlirGetDialectHandle__gpu__,
    mlirGetDialectHandle__math__,
};

void passes_insert_dialects(MlirDialectRegistry registry) {
  mlirDialectHandleInsertDialect(shim_dialect_handle(), registry);
  for (int i = 0; i < COUNT_OF(DIALECTS); i++)
    mlirDialectHandleInsertDialect(DIALECTS[i](), registry);
}

void passes_load_dialects(MlirContext context) {
  mlirDialectHandleLoadDialect(shim_dialect_handle(), context);
  for (int i = 0; i < COUNT_OF(DIALECTS); i++)
    mlirDialectHandleLoadDialect(DIALECTS[i](), context);
}
