// The arithmetic of a bag's sum, mean or maximum, the same on every target.
#pragma once

#include "passes/plan/plan.h"

// The total of no terms.
Value terms_start(Builder *b, const Plan *plan, int64_t lanes);
Value terms_widen(Builder *b, const Plan *plan, Value is_valid, Value stored);
// Times the plan's factor, if it has one.
Value terms_scale(Builder *b, const Plan *plan, Value term);
// The same, or times the weight of index i, if there are weights. See number_weighted for the other
// arguments.
Value terms_weigh(Builder *b, const Plan *plan, Value term, Value partner, Value is_imaginary,
                  Value i);
Value terms_combine(Builder *b, const Plan *plan, Value total, Value term);
// What to store for a total of `count` terms.
Value terms_finish(Builder *b, const Plan *plan, Value total, Value count);
// Whether that count is not the bag's length, and matters.
static inline bool terms_are_counted(const Plan *plan) {
  return plan->op.has_padding && plan->op.reduction != REDUCE_SUM;
}
