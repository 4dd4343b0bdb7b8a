// Evaluates gather ops at compile time, and rewrites them into cheaper ops. Each step keeps the
// result and the errors.
#pragma once

#include "dialect/ir.h"

enum { DEFAULT_GROWTH_LIMIT = 1 << 20 };

typedef struct {
  int64_t growth_limit; // bytes; a larger result folds only if it is no larger than what it reads
  bool reports;         // whether diagnostics tell what was left and why
} FoldOptions;

// Touches only gather ops, and the ops that this leaves unused.
void fold_all(MlirOperation root, const FoldOptions *options);
