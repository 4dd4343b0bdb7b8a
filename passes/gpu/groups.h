// Turns a gradient into bags: one for each destination, of the slices that go there.
#pragma once

#include "passes/plan/plan.h"

// A group for every slice of the result or, to accumulate, of %grad. Many are empty. Gives whether
// it met a bad index.
Value groups_of_destinations(Lowering *l, const Plan *plan, const Buffer *result,
                             Groups *out_groups);
// Target's hook.
Groups groups_of_keys(Lowering *l, const Buffer *keys, Value count, Value limit);
