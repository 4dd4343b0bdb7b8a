// Finds the values that need a gradient.
#pragma once

#include "passes/differentiate/tape.h"

// Whether it holds real floats.
bool activity_is_real(Value value);
// Afterwards only what is computed from a data argument varies. Gives how many those are, or -1 if
// memory ran out.
int activity_find_data_arguments(Tape *tape, MlirBlock body, bool *out_is_data);
