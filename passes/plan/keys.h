// Where each slice of a gradient goes.
#pragma once

#include "passes/plan/plan.h"

// Fills a vector of i64 with each slice's row, or -1 if it is dropped. Gives whether it met a bad
// index.
Value keys_write(Lowering *l, const Plan *plan, const Buffer *keys);
