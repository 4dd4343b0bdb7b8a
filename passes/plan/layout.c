#include "passes/plan/layout.h"

// Whether dimensions [from, to) step through memory as one does whose last has that stride.
static Value are_evenly_spaced(Builder *b, const Buffer *data, const Access *access, int from,
                               int to, Value stride) {
  Value holds = truth(b, true);
  for (int d = to - 1; d >= from; d--) {
    if (!is_exactly(data->sizes[d], 1))
      holds = bit_and(b, holds, compare(b, access->strides[d], EQUAL, stride));
    stride = multiply(b, stride, data->sizes[d]);
  }
  return holds;
}

static Value adopt_pitch(Builder *b, Plan *plan, Value pitch) {
  int64_t known;
  Value is_long = compare(b, plan_row_bytes(b, plan), AT_LEAST, SHORTEST_SPACED_ROW);
  Value fits = compare(b, pitch, GREATER, 0);
  if (!is_known(pitch, &known))
    fits = bit_and(b, fits, bit_or(b, is_long, compare(b, pitch, EQUAL, plan->row)));
  plan->pitch = pitch;
  return fits;
}

// A kernel for short rows of a known length is a tenth quicker for knowing their spacing too.
static bool would_slow_compact_rows(Builder *b, const Plan *plan, const Access *access) {
  enum { LONG_ROW_BYTES = 256 };
  int64_t known;
  if (!is_known(plan_row_bytes(b, plan), &known) || known >= LONG_ROW_BYTES)
    return false;
  for (int d = 0; d < plan->operands[ROLE_DATA].rank; d++)
    if (!is_known(access->strides[d], &known))
      return true;
  return false;
}

static Value adopt_lines(Builder *b, Plan *plan, Value stride) {
  plan->line_span = divide(b, stride, maximum(b, plan->pitch, 1));
  return bit_and(b, compare(b, stride, AT_LEAST, 0),
                 compare(b, multiply(b, plan->line_span, plan->pitch), EQUAL, stride));
}

static Value adopt_strides(Builder *b, Plan *plan, const Access *access) {
  const Buffer *data = &plan->operands[ROLE_DATA];
  int axis = plan->axes.axis, end = axis + plan->axes.tuple;
  if (plan->digit_count > 0 || op_has_window(&plan->op) || axis == end ||
      would_slow_compact_rows(b, plan, access))
    return are_evenly_spaced(b, data, access, 0, data->rank, number(b, 1));
  Value pitch = access->strides[end - 1];
  Value fits = bit_and(
      b, are_evenly_spaced(b, data, access, end, data->rank, number(b, 1)),
      are_evenly_spaced(b, data, access, axis, end - 1, multiply(b, pitch, data->sizes[end - 1])));
  fits = bit_and(b, fits, adopt_pitch(b, plan, pitch));
  if (is_exactly(plan->lines, 1))
    return fits;
  Value between_lines = access->strides[axis - 1];
  fits = bit_and(b, fits,
                 are_evenly_spaced(b, data, access, 0, axis - 1,
                                   multiply(b, between_lines, data->sizes[axis - 1])));
  return bit_and(b, fits, adopt_lines(b, plan, between_lines));
}

Value layout_adopt(Lowering *l, Plan *plan, const Placement *data) {
  Builder *b = l->b;
  Buffer *operand = &plan->operands[ROLE_DATA];
  // A GPU's memory can be passed to a kernel only from its start.
  if (l->target->has_own_memory) {
    operand->bytes = data->bytes;
    plan->origin = data->access.offset;
  } else {
    operand->bytes =
        view_from(b, data->bytes, multiply(b, data->access.offset, operand->element.bytes));
  }
  return adopt_strides(b, plan, &data->access);
}
