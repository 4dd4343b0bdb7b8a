// Lowers gather ops to linalg and other upstream dialects, for a host to tile and fuse.
#pragma once

#include "dialect/ir.h"

// Errors are emitted as diagnostics.
bool to_linalg(MlirOperation root);
bool to_linalg_one(MlirOperation gather);
