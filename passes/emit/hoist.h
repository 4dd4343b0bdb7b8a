// Moves work out of a loop. LLVM cannot do that for loads, which our stores might seem to change.
#pragma once

#include "passes/emit/control.h"

// Moves before the loop each op of its body so far that is the same in every turn. The loop must
// run at least once, and must read nothing that it writes at a position which is always the same.
void loop_hoist(const Loop *loop);
// Whether the value is still computed inside the loop.
bool loop_holds(const Loop *loop, Value value);
