#include "passes/ops/index_rule.h"

Value locate_wrapped(Builder *b, const GatherOp *op, Value index, Value size) {
  return op->wrap_negative ? choose(b, compare(b, index, LESS, 0), add(b, index, size), index)
                           : index;
}

Located locate_place(Builder *b, const GatherOp *op, Value index, Value size) {
  index = locate_wrapped(b, op, index, size);
  if (op->out_of_range == RANGE_CLAMP)
    index = minimum(b, maximum(b, index, constant_like(b, index, 0)), add(b, size, -1));
  if (op->out_of_range == RANGE_CLAMP || op->out_of_range == RANGE_UNCHECKED)
    return (Located){.slice = index, .is_valid = truth(b, true), .if_valid = index};
  Value is_valid = compare(b, index, BELOW, size);
  return (Located){.slice = choose(b, is_valid, index, constant_like(b, index, 0)),
                   .is_valid = is_valid,
                   .if_valid = index};
}
