#include "passes/pipeline/pipeline.h"

#include "passes/fold/fold.h"
#include "passes/fuse/fuse.h"
#include "passes/fuse/take_first.h"
#include "passes/llvm/to_llvm.h"
#include "passes/lower/entries.h"
#include "passes/target/target.h"

// Upstream's canonicalization is left out: it assumes that shapes agree, where we check them.
bool pipeline_lower(MlirOperation module, const LowerOptions *options) {
  take_before_collapses(module);
  fuse_sums(module);
  fold_all(module, &(FoldOptions){DEFAULT_GROWTH_LIMIT, false});
  return lower_to_entries(module, options);
}

bool pipeline_finish(MlirOperation module, const LowerOptions *options, GpuKind gpu) {
  return (!options->target->has_own_memory || embed_kernels(module, gpu)) && to_llvm(module);
}
