#include "passes/plan/terms.h"

#include "passes/emit/numbers.h"
#include "passes/plan/locate.h"

Value terms_start(Builder *b, const Plan *plan, int64_t lanes) {
  const Element *element = &plan->gathered.element;
  MlirType type = vector_type(lanes, number_sum_type(b, element));
  return plan->op.reduction == REDUCE_MAX ? number_lowest(b, element, type) : constant(b, type, 0);
}

Value terms_widen(Builder *b, const Plan *plan, Value is_valid, Value stored) {
  return number_widen(b, &plan->gathered.element, locate_or_zero(b, plan, is_valid, stored));
}

Value terms_scale(Builder *b, const Plan *plan, Value term) {
  return plan->factor.ptr ? apply(b, "arith.mulf", term, plan->factor) : term;
}

Value terms_weigh(Builder *b, const Plan *plan, Value term, Value partner, Value is_imaginary,
                  Value i) {
  if (plan->views[ROLE_WEIGHTS].ptr)
    term = number_weighted(b, &plan->operands[ROLE_WEIGHTS].element, term, partner, is_imaginary,
                           plan->views[ROLE_WEIGHTS], i);
  return terms_scale(b, plan, term);
}

Value terms_combine(Builder *b, const Plan *plan, Value total, Value term) {
  return plan->op.reduction == REDUCE_MAX ? number_larger(b, &plan->gathered.element, total, term)
                                          : number_plus(b, total, term);
}

Value terms_finish(Builder *b, const Plan *plan, Value total, Value count) {
  if (plan->op.reduction == REDUCE_MEAN)
    total = number_over(b, total, maximum(b, count, 1));
  if (plan->op.reduction == REDUCE_MAX)
    total = choose(b, compare(b, count, EQUAL, 0), constant_like(b, total, 0), total);
  return plan->op.is_wide ? total : number_narrow(b, &plan->gathered.element, total);
}
