// Builds a linalg.generic with one output.
#pragma once

#include "passes/emit/tensors.h"

typedef struct {
  Value tensor;
  int follows[MAX_RANK]; // the loop of each dimension, or a negative number to read its first entry
} GenericInput;

// The loops are the destination's dimensions. If `reduced` is not 0, it has rank 0, and there are
// that many. Moves the builder into the body, whose arguments are an element of each operand.
MlirOperation generic_open(Builder *b, int count, const GenericInput *inputs, Value destination,
                           int reduced);
Value generic_coordinate(Builder *b, int loop);
// Yields the element, and moves the builder past the op. Gives the result, or else the memref.
Value generic_close(Builder *b, MlirOperation generic, Value element);
