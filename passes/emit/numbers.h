// Emits what elements mean: as indices, and in sums. Each works on a scalar or on a vector.
#pragma once

#include "dialect/element.h"
#include "passes/emit/arithmetic.h"

// What one part of an element is loaded as: f32, f64, or an integer of its bytes.
MlirType storage_type(Builder *b, const Element *element);

// From storage_type to what sums are kept in, and back. That is f32 for a narrower float.
Value number_widen(Builder *b, const Element *element, Value stored);
Value number_narrow(Builder *b, const Element *element, Value sum);
MlirType number_sum_type(Builder *b, const Element *element);

// From storage_type to a signed integer or index type, saturating. An i32 needs an integer element
// of at most 32 bits.
Value number_as_index(Builder *b, const Element *element, Value stored, MlirType type);

typedef struct {
  Value bits, magnitude, is_nan;
} FloatParts;

// An f32 or f64 by its bits, since a GPU driver may assume that floats are never NaN, and may flush
// subnormal ones.
FloatParts number_take_apart(Builder *b, Value x);

// These take widened values.
Value number_plus(Builder *b, Value x, Value y);
Value number_larger(Builder *b, const Element *element, Value x, Value y);
// The value that number_larger never prefers.
Value number_lowest(Builder *b, const Element *element, MlirType type);
// Divides a float by a count of type index.
Value number_over(Builder *b, Value x, Value count);

// A widened part times a factor. For a complex number, `partner` is the other part of the same
// element, and `is_imaginary` tells which part `x` is; otherwise `imaginary` is null.
Value number_times(Builder *b, Value x, Value partner, Value is_imaginary, Value real,
                   Value imaginary);
// The same by weights[position].
Value number_weighted(Builder *b, const Element *element, Value x, Value partner,
                      Value is_imaginary, Value weights, Value position);
