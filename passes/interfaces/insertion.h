#pragma once

#include "passes/emit/builder.h"
#include "passes/interfaces/shim.h"

// Builds on behalf of `op`.
static inline Builder builder_at(MlirOperation op, InsertionPoint at) {
  return (Builder){.context = mlirOperationGetContext(op),
                   .location = mlirOperationGetLocation(op),
                   .block = at.block,
                   .before = at.before,
                   .rewriter = at.rewriter};
}
