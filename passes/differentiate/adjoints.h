// The gradient that has reached each value, and the rules that pass it on to an op's operands.
#pragma once

#include "passes/differentiate/differentiate.h"
#include "passes/tensors.h"

// Only a value that varies, being computed from a float argument, has one of these.
typedef struct {
  bool is_needed; // it reaches a result as data
  Value dense;
  Value rows, values; // a sparse part, beside or instead of the dense one
} Adjoint;

typedef struct {
  const DifferentiateOptions *options;
  Builder b;
  Table adjoints; // by value
  MlirOperation op;
  Error error;
} Tape;

bool tape_varies(const Tape *tape, Value value);
// Adds to the value's gradient, if it varies.
void tape_add(Tape *tape, Value value, Value gradient);
void tape_add_sparse(Tape *tape, Value value, Value rows, Value values);

// Passes on the gradient of the result of `tape->op`, which has that result's type without bounds.
bool adjoints_pass_on(Tape *tape, Value gradient);
