// A gradient that accumulates: a check of its indices, a copy of data, and then additions.
//
// If an entry returns the result and data is its argument, the caller may give one tensor for both.
// The copy and the additions then wait for the function's end, when nothing else can fail, and all
// else has read the old elements.
#pragma once

#include "passes/plan/plan.h"

// In this order, with data's elements in the plan. The check is a kernel, and needs a guard.
void updates_begin(Lowering *l, const Plan *plan, const Buffer *result);
Value updates_check_indices(Lowering *l, const Plan *plan, const Buffer *result);
void updates_end(Lowering *l, const Plan *plan, const Buffer *result);

// Emits those that have waited, after the entry's other results have been written.
void updates_finish(Lowering *l);
