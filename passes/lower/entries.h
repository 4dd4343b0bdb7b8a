// Turns each public function into an entry for gather_entry_call, and drops the others.
#pragma once

#include "dialect/ir.h"
#include "passes/target/options.h"

// Errors are emitted as diagnostics.
bool lower_to_entries(MlirOperation module, const LowerOptions *options);
