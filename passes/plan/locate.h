// Emits the arithmetic that finds a slice from a plan.
#pragma once

#include "passes/ops/index_rule.h"
#include "passes/plan/plan.h"

typedef struct {
  Value first_slice; // in data
  Value first_tuple; // in the indices
} Line;

Line locate_line(Builder *b, const Plan *plan, Value line);

// As written, before the index rule.
Value locate_read_index(Builder *b, const Plan *plan, Value position);
Located locate_slice(Builder *b, const Plan *plan, const Line *line, Value j);
// The same for a slice counted through all the lines.
Located locate_numbered_slice(Builder *b, const Plan *plan, Value slice);
// Where slice j probably is, cheaply, for a prefetch. `j` may be past the end of the line.
Value locate_roughly(Builder *b, const Plan *plan, const Line *line, Value j);
// The same for `count` slices from j on. A line must have that many.
void locate_several_roughly(Builder *b, const Plan *plan, const Line *line, Value j, int count,
                            Value *out_slices);

// Under out_of_range(error), makes the kernel report that it met a bad index.
void locate_report(Lowering *l, const Plan *plan, Value is_valid);
// Under out_of_range(zero), zeros instead of what a bad index read.
Value locate_or_zero(Builder *b, const Plan *plan, Value is_valid, Value value);

// Where a bag's indices start. Unless the plan distrusts them, the offsets must have been checked.
Value locate_bag(Builder *b, const Plan *plan, Value bag);
// The first position in [from, to) of a sorted memref whose entry is `key` or more, else `to`.
Value locate_sorted(Builder *b, Value memref, const Element *element, Value from, Value to,
                    Value key);
// There must be a bag.
Value locate_bag_of(Builder *b, const Plan *plan, Value position);
