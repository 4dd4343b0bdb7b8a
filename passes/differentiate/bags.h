// The part of a bag's gradient that comes before a take's.
#pragma once

#include "passes/differentiate/tape.h"

// Passes the gradient on to the weights, if they vary.
bool bags_pass_to_weights(Tape *tape, const GatherOp *bag, Value gradient);
// The gradient of each row that the bag took. Null on failure.
Value bags_spread(Tape *tape, const GatherOp *bag, Value gradient);
