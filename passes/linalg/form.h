// One gather op with known axes, on its way to linalg.
#pragma once

#include "passes/emit/control.h"
#include "passes/emit/generic.h"
#include "passes/ops/assertions.h"

typedef struct {
  Builder *b;
  GatherOp op; // a quantised operand is here as its storage
  Element original;
  ShapeRule rule;
  int rank, result_rank;
  Value sizes[MAX_RANK];        // of the gathered tensor
  Value result_sizes[MAX_RANK]; // of the last result
  Value has_work, has_slices;
  Value destinations[MAX_RESULTS]; // of a gather.into, whose operands are memrefs; else null
} Form;

// A linalg.generic that computes each element of one result from its coordinates.
typedef struct {
  MlirOperation op;
  Value coordinates[MAX_RANK];
  Value input;   // the element of the input, if there is one
  Value initial; // that of the destination
} Generic;

// `input` may be null. `follows` gives the loop of each of its dimensions. If `reduces`, the loops
// are the input's and the destination has rank 0. The end gives the result, or else the memref.
Generic generic_begin(Builder *b, Value input, const int *follows, Value destination, bool reduces);
static inline Value generic_end(Builder *b, const Generic *generic, Value element) {
  return generic_close(b, generic->op, element);
}

// Loops over all coordinates in row-major order, carrying values.
typedef struct {
  int rank;
  Loop loops[MAX_RANK];
  Value coordinates[MAX_RANK];
} Nest;

void nest_begin(Builder *b, int rank, const Value *sizes, Carried *carried, Nest *out_nest);
void nest_end(Builder *b, Nest *nest);

// Where a result of these sizes goes: its destination, or an empty tensor.
Value form_output(const Form *f, int which, int rank, const Value *sizes, MlirType element);
// An empty tensor, or new memory, which must be released.
Value form_scratch(const Form *f, int rank, const Value *sizes, MlirType element);
void form_release(const Form *f, Value scratch);
// Asserts the shape rules, the offsets and the index rule, and fills the rest of the form.
void form_check(Form *f);
// Where in data an element of the taken tensor comes from. Gives whether it comes from anywhere.
// `index` is the index that was read for it, or null.
Value form_locate(const Form *f, const Value *taken, Value index, Value *out_coordinates);
Value form_bag_start(const Form *f, Value bag);

// Each gives the results, in types that follow from the operands'.
void sums_lower_bag(const Form *f, Value *out_results);
void sums_lower_gradient(const Form *f, Value *out_results);
void sums_lower_sparse_gradient(const Form *f, Value *out_results);
void sums_lower_spread(const Form *f, Value *out_results);
