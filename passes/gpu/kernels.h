// The GPU's emitters. strategies.c says when each is used.
#pragma once

#include "passes/gpu/block.h"
#include "passes/gpu/choices.h"
#include "passes/gpu/grid.h"
#include "passes/gpu/packs.h"
#include "passes/plan/locate.h"
#include "passes/plan/strategy.h"

// The context of the three that copy. Their width is in bytes.
typedef struct {
  int units;      // that a thread moves
  bool is_narrow; // there are fewer than 2^31 of them, and of indices
  Value streams;
} Copying;

DECLARE_EMITTER(copy_units);
// For rows of one element and tuples of one index. Each line holds whole packs of them.
DECLARE_EMITTER(copy_elements);
// The same, from a copy of the line's data in shared memory.
DECLARE_EMITTER(copy_staged_elements);
static inline int elements_in_a_pack(int64_t bytes) { return (int)max64(WIDEST_BYTES / bytes, 4); }

// The context of sum_bag_columns, whose width is in bytes.
typedef struct {
  int rows;     // in flight
  int team;     // of threads that share a bag's indices, and have no other; 1 if each reads its own
  Value splits; // long bags into pieces
} Summing;

DECLARE_EMITTER(sum_bag_columns);

enum { MOST_SCANNED = 1024 };
// A gradient of at most that many slices, in one launch.
DECLARE_EMITTER(sum_by_scanning);

// Where data's slices lie, in units of so many bytes.
typedef struct {
  Value origin, pitch;
} Spacing;

static inline Spacing spacing_of(Builder *b, const Plan *plan, int64_t unit_bytes) {
  return (Spacing){
      .origin = divide(b, multiply(b, plan->origin, plan->gathered.element.bytes), unit_bytes),
      .pitch = divide(b, plan_pitch_bytes(b, plan), unit_bytes)};
}

static inline Value spacing_start(Builder *b, Spacing spacing, Value slice) {
  return add(b, spacing.origin, multiply(b, slice, spacing.pitch));
}

// For sums: `width` bytes of a row, which are aligned if they are more than one element.
Packs view_to_sum(Builder *b, const Buffer *buffer, int64_t width);
// number_widen, with the GPU's own instruction where it has one.
Value widen_to_sum(Lowering *l, const Element *element, Value stored);
