// Where no symbol may be added or named, an op is lowered against a module of its own, and all that
// it took from there is then written out in its place. Such code has one thread, and aborts on a
// failure.
#pragma once

#include "passes/target/lowering.h"

// Runs `lower` on `l->op` in that way.
bool self_contained_lower(Lowering *l, OpLowering lower);
