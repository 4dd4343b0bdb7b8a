// Control flow for a target with its own memory, which upstream's bufferization cannot reach. The
// host runs it, and passes each tensor on as its memory and its dynamic sizes.
#pragma once

#include "passes/target/lowering.h"

// On a terminator that does so, and on its module.
#define PASSES_MEMORY "gather.passes_memory"

// Leaves scf ops that take and give no tensors, between casts from and to them. Errors are emitted
// as diagnostics.
bool control_flow_unpack_tensors(MlirOperation root);
// For those casts; null for any other op.
OpLowering control_flow_lowering(MlirOperation op);
