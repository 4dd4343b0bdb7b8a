// MLIR's shape reification.
#pragma once

#include <mlir-c/Rewrite.h>

// A result's size, computed before `before` from the operands. Null if they do not determine it.
MlirValue reify_size(MlirOperation op, int result, int dimension, MlirRewriterBase rewriter,
                     MlirBlock block, MlirOperation before);
