// The gradient that has reached each value.
#pragma once

#include "passes/ops/build.h"

// Only a value that varies, being computed from a float argument, has one of these.
typedef struct {
  bool is_needed;     // it reaches a result as data
  bool is_of_weights; // so it is dense, whatever is wanted
  Value dense;
  Value rows, values; // a sparse part, beside or instead of the dense one
} Adjoint;

typedef struct {
  bool wants_sparse; // an argument's gradient is rows and values
  bool wants_weights;
  Builder b;
  Table adjoints; // by value
  MlirOperation op;
  Error error;
} Tape;

// Null for a value that does not vary.
Adjoint *tape_adjoint(const Tape *tape, Value value);
bool tape_varies(const Tape *tape, Value value);
// A float, or a tensor of them, with another element type.
Value tape_convert(Builder *b, Value value, MlirType element);
// Adds to the value's gradient, if it varies, in the value's element type.
void tape_add(Tape *tape, Value value, Value gradient);
// The same for a gradient that has the value's elements in another shape.
void tape_add_reshaped(Tape *tape, Value value, Value gradient);
void tape_add_sparse(Tape *tape, Value value, Value rows, Value values);
// The dense gradient that rows and their values stand for.
Value tape_densify(Tape *tape, Value data, Value rows, Value values);

// Of ranked tensors, whose types agree but along that dimension.
Value tape_concatenate(Tape *tape, Value first, Value second, int along);
// The dimension is left with size 1. Null on failure.
Value tape_sum_along(Tape *tape, Value tensor, int along);
