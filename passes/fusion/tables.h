// How a copy or a bag reads its data: with the tuned kernels where the rows lie evenly in memory,
// and otherwise in a nest that computes only the rows that are read.
#pragma once

#include "passes/fusion/tree.h"

// Gets a plan's data. The tree, which must be destroyed, has no root if the data is just a buffer.
bool tables_find(Lowering *l, Plan *plan, Tree *out_tree);
// A slice of zeros times an infinite weight is NaN, so such a bag runs even on data with no slices.
bool tables_runs_without_slices(const Plan *plan);
// As the target's own copy or bag.
Value tables_run(Lowering *l, const Plan *plan, Tree *tree, const Buffer *result);
