#include "passes/pipeline/pipeline.h"

#include "passes/fold/fold.h"
#include "passes/fuse/fuse.h"
#include "passes/fuse/take_first.h"
#include "passes/llvm/to_llvm.h"
#include "passes/lower/entries.h"
#include "passes/target/target.h"

// It matters only to a gradient, which it is too late to ask for, and it keeps rewrites away.
static void drop_padding_of_takes(MlirOperation module) {
  FOR_EACH_OP_UNDER(op, module)
  if (ir_is(op, "gather.take"))
    mlirOperationRemoveAttributeByName(op, ir_string("padding"));
}

// Upstream's canonicalization is left out: it assumes that shapes agree, where we check them.
bool pipeline_lower(MlirOperation module, const LowerOptions *options) {
  drop_padding_of_takes(module);
  take_before_collapses(module);
  fuse_sums(module);
  fold_all(module, &(FoldOptions){DEFAULT_GROWTH_LIMIT, false});
  return lower_to_entries(module, options);
}

bool pipeline_finish(MlirOperation module, const LowerOptions *options, GpuKind gpu) {
  return (!options->target->has_own_memory || embed_kernels(module, gpu)) && to_llvm(module);
}
