// A bag_spread has a row for each index, which is its bag's row of %grad, perhaps weighed or
// divided. So a gradient on the CPU can add those rows up without their being stored.
#pragma once

#include "passes/plan/plan.h"

// A memref of i64: the bag of each index. Offsets must have been checked, and on a GPU there
// must be a bag.
Value spreads_find_bags(Lowering *l, const Plan *spread);

// Makes a gradient's plan, whose %grad has only its sizes, read through the spread that makes it.
void spreads_read_through(Lowering *l, const Plan *spread, Plan *gradient);
// The same for the plan that sums such a gradient's groups, of which there must be one. It does
// nothing for any other gradient.
void spreads_follow_groups(Lowering *l, const Plan *gradient, const Groups *groups, Plan *sum);

// Where in %grad's memory a slice is.
Value spreads_row_of(Builder *b, const Plan *gradient, Value slice);
