// The arithmetic of gather.dequantize, for every lowering. Each works on a scalar or on a vector.
#pragma once

#include "dialect/dequantize.h"
#include "dialect/element.h"
#include "passes/emit/arithmetic.h"

// Who computes a product and a sum with one rounding.
typedef enum { FUSED_BY_MATH, FUSED_BY_LLVM, FUSED_BY_HAND } Fusing;

// As an i32, the code at a place in each byte: `place` is an index below 8 / bits.
Value codes_unpack(Builder *b, const Dequantize *op, Value bytes, Value place);
// `stored` has the scale, zero point and bias, or nulls, as their storage_type. Gives an f32.
Value codes_to_value(Builder *b, const Dequantize *op, Value code, const Value *stored,
                     Fusing fusing);
// From there to the storage_type of the result.
Value codes_round(Builder *b, const Element *result, Value value);
