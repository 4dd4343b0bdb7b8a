// Upstream's convert-scf-to-cf moves the rest of a block at each loop or branch, and records every
// move, so its time and memory grow with the square of a block's length.
#pragma once

#include "dialect/ir.h"

// Cuts each block that holds many loops and branches into a chain of short blocks.
void split_long_blocks(MlirOperation module);
