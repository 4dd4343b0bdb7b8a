// Each way of addressing data, as a plan's extents.
#pragma once

#include "passes/plan/plan.h"

// The plan has its operands and axes, and `axis` counts from the front. False if the op's
// addressing has no plan.
bool extents_find(Builder *b, Plan *plan, Value axis);
