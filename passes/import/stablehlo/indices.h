// Reads the arithmetic that JAX writes around its indices. Nothing here builds or changes an op.
#pragma once

#include "passes/import/labels.h"

enum { EVERYWHERE = -1 };

// An integer that is the same in a part of a tensor.
typedef struct {
  int64_t number;
  Value sized; // if not null, it is no number, but this tensor's size
  int dimension;
} Known;

// For the elements at that position along a dimension, or EVERYWHERE.
bool indices_find_known(Value tensor, int dimension, int64_t position, Known *out_known);
bool indices_are(Value tensor, int dimension, int64_t position, int64_t number);
// Whether a tensor of any element type holds only zero bits.
bool indices_hold_zeros(Value tensor);

// A tensor with the same numbers in the same order, from before reshapes and widenings.
Value indices_before_reshapes(Value tensor);
// The same for one position along a dimension. Null unless it was a tensor of its own.
Value indices_part(Value tensor, int dimension, int64_t position);
// Of `x < 0 ? x + size : x`, gives x. Otherwise null.
Value indices_before_wrapping(Value tensor, int64_t size);

// The name of a stablehlo.compare's direction, such as "LT", or "" if it has none.
const char *indices_direction(MlirOperation compare);
// Null unless a stablehlo.compare in that direction makes the value, with its operands' own sign.
MlirOperation indices_comparison(Value value, const char *direction);
// Whether an op has one region, which only returns that op of its two arguments.
bool indices_region_applies(MlirOperation op, const char *name);
