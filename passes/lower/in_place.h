// Lowers only the gather ops, on tensors or on memrefs, inside whatever holds them. Upstream
// bufferization finishes those on tensors.
#pragma once

#include "dialect/ir.h"
#include "passes/target/options.h"

// Errors are emitted as diagnostics.
bool lower_in_place(MlirOperation root, const LowerOptions *options);
