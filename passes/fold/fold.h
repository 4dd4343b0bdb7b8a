// Evaluates gather ops at compile time, and rewrites them into cheaper ops. Each step keeps the
// result and the errors.
#pragma once

#include "passes/fold/options.h"

#include <mlir-c/Rewrite.h>

// Touches only gather ops, and the ops that this leaves unused and that cannot fail.
void fold_all(MlirOperation root, const FoldOptions *options);
// The op's fold hook. `operands` holds the constant that each is known to be, or null. It builds
// nothing, so it takes only results whose types are static.
bool fold_to_attributes(MlirOperation op, const MlirAttribute *operands,
                        MlirAttribute *out_results);
// One step on one op, as a pattern of --canonicalize.
bool fold_canonicalize(MlirOperation op, MlirRewriterBase rewriter);
