// Rewrites other frameworks' gathers, found by name, as gather ops.
#pragma once

#include "dialect/ir.h"

typedef struct {
  bool tensorflow_gives_zeros; // as its GPU kernels do for an index out of range
} ImportOptions;

// Errors and remarks are emitted as diagnostics.
bool import_all(MlirOperation root, const ImportOptions *options);
