// Lets independent gathers of an entry share one hand-off to the CPU's threads. The runtime holds
// their kernels back, and runs them together before any op that might need them.
#pragma once

#include "passes/target/lowering.h"

// Before each op of the function's body is lowered, and before its end.
void batches_prepare(Lowering *l);
