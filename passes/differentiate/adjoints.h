// The rules that pass a result's gradient on to an op's operands.
#pragma once

#include "passes/differentiate/tape.h"

// Passes on the gradient of the result of `tape->op`, which has that result's type without bounds.
bool adjoints_pass_on(Tape *tape, Value gradient);
