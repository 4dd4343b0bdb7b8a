// Where two shapes of as many elements can both be cut, with as many on each side. Between two
// cuts, a reshape needs only the coordinates that lie there.
#pragma once

#include "passes/target/lowering.h"

typedef struct {
  int groups;
  int own[MAX_RANK + 1], operand[MAX_RANK + 1]; // where each group starts, and the last one ends
} Cuts;

// Those that hold for any sizes. A reshape's own groups may not: only its count is checked.
Cuts cuts_find(const Buffer *own, const Buffer *operand);
