// Turns a function's arguments and results into calls of the runtime.
#pragma once

#include "passes/target/lowering.h"

// Before and after its body is lowered.
bool boundary_read_arguments(Lowering *l);
bool boundary_write_results(Lowering *l);
// Once nothing uses the arguments. It also places the releases of memory.
void boundary_finish(Lowering *l);
