// Readies the upstream ops of a module's functions for lowering.
#pragma once

#include "dialect/ir.h"
#include "dialect/upstream_table.h"

// Refuses, by name and location, the first op that the back end does not take. Otherwise it
// rewrites some ops as plainer ones. Errors are emitted as diagnostics.
bool admit_ops(MlirOperation module, Backend backend);

// The upstream passes that it may run.
#define ADMIT_PASSES "lower-affine"
