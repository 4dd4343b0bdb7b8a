// The reference back end: an entry that runs the interpreter.
#pragma once

#include "gather/runtime.h"

// The entry must be a GatherFunction's.
void interpreted_run(const GatherEntry *entry);
