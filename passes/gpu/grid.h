// A GPU kernel: one thread for each row and column. Threads never talk to each other.
#pragma once

#include "passes/gpu/images.h"
#include "passes/plan/locate.h"
#include "passes/plan/strategy.h"

// Target's hooks.
Value grid_create_flag(Lowering *l);
void grid_begin(Lowering *l, const char *name, Grid *grid);
void grid_end(Lowering *l, Grid *grid);
Value nests_run_in_threads(Lowering *l, const Nest *nest);

// The emitters. strategies.c says when each is used.
DECLARE_EMITTER(copy_units);      // a thread moves `width` bytes
DECLARE_EMITTER(sum_in_order);    // a thread sums `width` numbers of a bag
DECLARE_EMITTER(sum_in_rounds);   // the same for one number, with a bounded loop in each launch
DECLARE_EMITTER(sum_sorted_runs); // a thread sums `width` numbers of a gradient's slice

// The slices of %grad in the order of their destinations: the context of sum_sorted_runs.
typedef struct {
  Value entries, first; // a memref, and where in it they start
  Value shift;          // the bits of an entry that number its slice
  Value destinations;
  Value starts; // of each destination's run, and the end of the last
} Sorted;

// Gives whether it met a bad index.
Value sort_slices(Lowering *l, const Plan *plan, const Buffer *result, Sorted *out_sorted);

// Where data's slices lie, in units of so many bytes.
typedef struct {
  Value origin, pitch;
} Spacing;

Spacing spacing_of(Builder *b, const Plan *plan, int64_t unit_bytes);
static inline Value spacing_start(Builder *b, Spacing spacing, Value slice) {
  return add(b, spacing.origin, multiply(b, slice, spacing.pitch));
}

// A buffer's parts, `width` to an element of the memref.
Value view_lanes(Builder *b, const Buffer *buffer, int64_t width);
