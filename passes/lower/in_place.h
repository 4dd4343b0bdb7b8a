// Lowers only the gather ops, inside whatever functions hold them. Upstream bufferization finishes
// the job.
#pragma once

#include "dialect/ir.h"
#include "passes/target/options.h"

// Errors are emitted as diagnostics.
bool lower_in_place(MlirOperation module, const LowerOptions *options);
