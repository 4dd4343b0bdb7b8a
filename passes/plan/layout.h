// Lets the tuned kernels read data that is not compact.
#pragma once

#include "passes/plan/plan.h"

// Makes a plan with work and slices read its data from there. It may be run only where the result
// is true: rows are compact, and they and the lines are evenly spaced.
Value layout_adopt(Lowering *l, Plan *plan, const Placement *data);
