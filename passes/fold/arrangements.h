// The upstream ops that an import puts around a gather op: slices, reshapes, transpositions and the
// arithmetic of windows. Upstream folds few of them, so they would keep the gather from folding.
#pragma once

#include "passes/emit/builder.h"
#include "passes/fold/budget.h"

// The constant that such an op gives, built before it. Null if it does not fold. The rewriter may
// be null.
Value arrangements_fold(MlirOperation op, Budget *budget, MlirRewriterBase rewriter);
