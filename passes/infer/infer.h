// Gives gather results, and the functions that return them, their tightest sound types.
#pragma once

#include "dialect/ir.h"

// Errors are emitted as diagnostics.
bool infer_shapes(MlirOperation module);
