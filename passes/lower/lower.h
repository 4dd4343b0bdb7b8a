// Lowers gather ops to loops or to GPU kernels.
#pragma once

#include "dialect/ir.h"
#include "passes/target/options.h"

// Lowers only the gather ops, inside whatever functions hold them. Upstream bufferization finishes
// the job. Errors are emitted as diagnostics, here and below.
bool lower_in_place(MlirOperation module, const LowerOptions *options);

// Turns each public function into an entry for gather_entry_call, and drops the others.
bool lower_to_entries(MlirOperation module, const LowerOptions *options);
