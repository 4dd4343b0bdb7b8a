// Any gather op as a few extents, which both the CPU and the GPU emitters read.
//
// The gathered tensor (a copy's result, a gradient's %grad) is `lines` x `count` slices of `row`
// elements. Slice j of a line comes from this slice of data:
//
//   first slice of the line + j * step + the sum over a tuple of (place * stride)
#pragma once

#include "dialect/op.h"
#include "passes/target/target.h"

// In bytes. The kernels for shorter rows take a pitch that only the run tells to be the row's
// length, except under windows.
enum { SHORTEST_SPACED_ROW = 16 };

struct Plan {
  GatherOp op;
  Buffer operands[ROLE_COUNT];
  Buffer written_indices; // as the user arranged them, for errors
  Buffer gathered;        // its element and sizes only
  int result_rank;        // of the last result
  Value result_sizes[MAX_RANK];
  int data_places[MAX_RANK], index_places[MAX_RANK], window_place; // as in its ShapeRule
  Axes axes; // with a run-time axis, the lowest one that is allowed

  Value lines, count, row;
  Value outer; // so many consecutive lines share their indices
  Value step;
  Value sizes[MAX_RANK], strides[MAX_RANK];
  Value span; // how many slices, from its first, a line can reach

  // In data, slice s starts at element origin + s * pitch. The origin is 0 but on a GPU.
  Value origin, pitch;
  Value line_span;

  // Lines lie `line_span` slices apart, unless there are digits. Then the line's number is split
  // into digits of these extents, and each digit has a stride.
  int digit_count;
  Value digit_extents[MAX_RANK], digit_strides[MAX_RANK];

  Value bags;
  bool distrusts_offsets; // kernels run even if their check has failed
  Value lengths; // a memref of each bag's count of terms, where a kernel does not count them itself
  Value factor;  // of every term of a sum, or null
  Value grad_rows; // a memref of where each slice of %grad lies, or null if they lie in order
  // Where a gradient has become bags: a memref of the row of the result that each goes to, or null
  // if that is its own number. If the op accumulates, only those rows change.
  Value bag_rows;
  Value is_in_place; // an accumulating result is the caller's data, which a failure must spare
  Value views[ROLE_COUNT]; // buffer_view of the indices, offsets and weights
};

static inline Value plan_slices(Builder *b, const Plan *plan) {
  return multiply(b, plan->lines, plan->count);
}
static inline Value plan_row_bytes(Builder *b, const Plan *plan) {
  return multiply(b, plan->row, plan->gathered.element.bytes);
}
static inline Value plan_pitch_bytes(Builder *b, const Plan *plan) {
  return multiply(b, plan->pitch, plan->gathered.element.bytes);
}
static inline Value plan_row_parts(Builder *b, const Plan *plan) {
  return multiply(b, plan->row, plan->gathered.element.parts);
}
static inline Value plan_has_work(Builder *b, const Plan *plan) {
  return bit_and(b, compare(b, plan_slices(b, plan), GREATER, 0),
                 compare(b, plan->row, GREATER, 0));
}
static inline Value plan_has_slices(Builder *b, const Plan *plan) {
  return compare(b, plan->span, GREATER, 0);
}
static inline Value plan_longest_bag(const Plan *plan) {
  return plan->views[ROLE_OFFSETS].ptr ? plan->count : plan->operands[ROLE_INDICES].sizes[1];
}
