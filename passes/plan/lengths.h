// How many of each bag's indices are not padding.
#pragma once

#include "passes/plan/plan.h"

// A memref of i64.
Value lengths_of_bags(Lowering *l, const Plan *plan);
