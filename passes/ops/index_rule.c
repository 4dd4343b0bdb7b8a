#include "passes/ops/index_rule.h"

Value locate_wrapped(Builder *b, const GatherOp *op, Value index, Value size) {
  return op->wrap_negative ? choose(b, compare(b, index, LESS, 0), add(b, index, size), index)
                           : index;
}

static Located place_in_range(Builder *b, const GatherOp *op, Value index, Value size) {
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

Value locate_is_kept(Builder *b, const GatherOp *op, Value index) {
  return op_skips_padding(op) ? compare(b, index, UNEQUAL, op->padding) : truth(b, true);
}

Located locate_place(Builder *b, const GatherOp *op, Value index, Value size) {
  Located found = place_in_range(b, op, index, size);
  found.is_kept = locate_is_kept(b, op, index);
  found.is_allowed = found.is_valid;
  if (!op_skips_padding(op))
    return found;
  found.is_allowed = bit_or(b, found.is_valid, logical_not(b, found.is_kept));
  found.is_valid = bit_and(b, found.is_valid, found.is_kept);
  if (op->out_of_range == RANGE_UNCHECKED)
    found.slice = choose(b, found.is_kept, found.slice, constant_like(b, index, 0));
  return found;
}
