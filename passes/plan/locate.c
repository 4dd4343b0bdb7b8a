#include "passes/plan/locate.h"

#include "passes/emit/numbers.h"
#include "passes/target/buffers.h"
#include "passes/target/target.h"

Line locate_line(Builder *b, const Plan *plan, Value line) {
  Value batch =
      mlirValueEqual(plan->lines, plan->outer) ? number(b, 0) : divide(b, line, plan->outer);
  Line found = {.first_tuple = multiply(b, batch, plan->count)};
  if (plan->digit_count == 0) {
    found.first_slice = multiply(b, line, plan->line_span);
    return found;
  }
  found.first_slice = number(b, 0);
  for (int d = plan->digit_count - 1; d >= 0; d--) {
    Value rest = d ? divide(b, line, plan->digit_extents[d]) : number(b, 0);
    Value digit = subtract(b, line, multiply(b, rest, plan->digit_extents[d]));
    found.first_slice = add(b, found.first_slice, multiply(b, digit, plan->digit_strides[d]));
    line = rest;
  }
  return found;
}

Value locate_read_index(Builder *b, const Plan *plan, Value position) {
  return number_as_index(b, &plan->operands[ROLE_INDICES].element,
                         load(b, plan->views[ROLE_INDICES], position, 0), index_type(b));
}

static Value read_index(Builder *b, const Plan *plan, Value tuple, int t) {
  return locate_read_index(b, plan, add(b, multiply(b, tuple, plan->axes.tuple), t));
}

Located locate_slice(Builder *b, const Plan *plan, const Line *line, Value j) {
  Value first = add(b, line->first_slice, multiply(b, j, plan->step));
  Located found = {.slice = first, .is_valid = truth(b, true), .if_valid = first};
  found.is_kept = found.is_allowed = found.is_valid;
  Value tuple = add(b, line->first_tuple, j);
  for (int t = 0; t < plan->axes.tuple; t++) {
    Located place = locate_place(b, &plan->op, read_index(b, plan, tuple, t), plan->sizes[t]);
    found.slice = add(b, found.slice, multiply(b, place.slice, plan->strides[t]));
    found.if_valid = add(b, found.if_valid, multiply(b, place.if_valid, plan->strides[t]));
    found.is_valid = bit_and(b, found.is_valid, place.is_valid);
    found.is_kept = bit_and(b, found.is_kept, place.is_kept);
    found.is_allowed = op_skips_padding(&plan->op) ? bit_and(b, found.is_allowed, place.is_allowed)
                                                   : found.is_valid;
  }
  return found;
}

Located locate_numbered_slice(Builder *b, const Plan *plan, Value slice) {
  Value line_number = is_exactly(plan->lines, 1) ? number(b, 0) : divide(b, slice, plan->count);
  Line line = locate_line(b, plan, line_number);
  return locate_slice(b, plan, &line, subtract(b, slice, multiply(b, line_number, plan->count)));
}

void locate_several_roughly(Builder *b, const Plan *plan, const Line *line, Value j, int count,
                            Value *out_slices) {
  // Just past its end, a line that shares its indices goes on with their start in the next line.
  Value first_slice = line->first_slice;
  if (!is_exactly(plan->lines, 1)) {
    Value is_past = compare(b, j, AT_LEAST, plan->count);
    Value is_shared = bit_and(b, is_past, compare(b, plan->outer, GREATER, 1));
    if (is_exactly(plan->step, 0))
      first_slice = choose(b, is_past, add(b, first_slice, plan->line_span), first_slice);
    j = choose(b, is_shared, subtract(b, j, plan->count), j);
  }
  Value tuples = divide(b, buffer_count(b, &plan->operands[ROLE_INDICES]), plan->axes.tuple);
  Value first = minimum(b, add(b, line->first_tuple, j), add(b, tuples, -count));
  for (int i = 0; i < count; i++) {
    out_slices[i] = add(b, first_slice, multiply(b, add(b, j, i), plan->step));
    for (int t = 0; t < plan->axes.tuple; t++) {
      Value place =
          locate_wrapped(b, &plan->op, read_index(b, plan, add(b, first, i), t), plan->sizes[t]);
      out_slices[i] = add(b, out_slices[i], multiply(b, place, plan->strides[t]));
    }
  }
}

Value locate_roughly(Builder *b, const Plan *plan, const Line *line, Value j) {
  Value slice;
  locate_several_roughly(b, plan, line, j, 1, &slice);
  return slice;
}

void locate_report(Lowering *l, const Plan *plan, Value is_valid) {
  if (plan->op.out_of_range == RANGE_ERROR)
    kernel_report(l, logical_not(l->b, all_lanes(l->b, is_valid)));
}

Value locate_or_zero(Builder *b, const Plan *plan, Value is_valid, Value value) {
  return plan->op.out_of_range == RANGE_ZERO
             ? choose(b, is_valid, value, constant_like(b, value, 0))
             : value;
}

Value locate_bag(Builder *b, const Plan *plan, Value bag) {
  if (!plan->views[ROLE_OFFSETS].ptr)
    return multiply(b, bag, plan->operands[ROLE_INDICES].sizes[1]);
  Value offset = number_as_index(b, &plan->operands[ROLE_OFFSETS].element,
                                 load(b, plan->views[ROLE_OFFSETS], bag, 0), index_type(b));
  return plan->distrusts_offsets ? minimum(b, maximum(b, offset, 0), plan->count) : offset;
}

Value locate_sorted(Builder *b, Value memref, const Element *element, Value from, Value to,
                    Value key) {
  Carried *range = CARRY(&from, &to);
  Loop search = while_begin(b, range);
  while_test(b, &search, compare(b, from, LESS, to));
  Value middle = shift_right(b, add(b, from, to), 1);
  Value entry = number_as_index(b, element, load(b, memref, middle, 0), index_type(b));
  Value is_before = compare(b, entry, LESS, key);
  from = choose(b, is_before, add(b, middle, 1), from);
  to = choose(b, is_before, to, middle);
  while_end(b, &search);
  return from;
}

Value locate_bag_of(Builder *b, const Plan *plan, Value position) {
  if (!plan->views[ROLE_OFFSETS].ptr)
    return divide(b, position, plan->operands[ROLE_INDICES].sizes[1]);
  Value next = locate_sorted(b, plan->views[ROLE_OFFSETS], &plan->operands[ROLE_OFFSETS].element,
                             number(b, 1), plan->bags, add(b, position, 1));
  return add(b, next, -1);
}
