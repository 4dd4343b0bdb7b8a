// Integer arithmetic for emitters. What is known at compile time is computed then, so one emitter
// serves static and dynamic shapes. A scalar beside a vector is broadcast.
#pragma once

#include "passes/emit/builder.h"

enum { MOST_LANES = 256 };

Value add(Builder *b, Value x, Value y);
Value subtract(Builder *b, Value x, Value y);
Value multiply(Builder *b, Value x, Value y);
// These three are unsigned.
Value quotient(Builder *b, Value x, Value y);
Value modulo(Builder *b, Value x, Value y);
Value quotient_up(Builder *b, Value x, Value y);
Value minimum(Builder *b, Value x, Value y);
Value maximum(Builder *b, Value x, Value y);
Value both(Builder *b, Value x, Value y);
Value either(Builder *b, Value x, Value y);
Value negation(Builder *b, Value x);
Value shift_left(Builder *b, Value x, int bits);
Value shift_right(Builder *b, Value x, int bits);

static inline Value plus(Builder *b, Value x, int64_t y) { return add(b, x, like(b, x, y)); }
static inline Value times(Builder *b, Value x, int64_t y) { return multiply(b, x, like(b, x, y)); }
static inline Value over(Builder *b, Value x, int64_t y) { return quotient(b, x, like(b, x, y)); }
static inline Value masked(Builder *b, Value x, int64_t y) { return both(b, x, like(b, x, y)); }
Value product(Builder *b, const Value *values, int from, int to);

// Numbered as arith.cmpi's predicates. BELOW is unsigned, so it also excludes negative numbers.
typedef enum { EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, BELOW } Comparison;
Value compare(Builder *b, Value x, Comparison comparison, Value y);
static inline Value is(Builder *b, Value x, Comparison comparison, int64_t y) {
  return compare(b, x, comparison, like(b, x, y));
}
Value choose(Builder *b, Value condition, Value if_true, Value if_false);

// An op whose result has its operands' type, such as arith.addf.
Value apply(Builder *b, const char *name, Value x, Value y);
// An op such as arith.extf, to another element type with the same lanes.
Value convert(Builder *b, const char *name, Value x, MlirType element);
// An unrealized cast between types that become one LLVM type.
Value reinterpret(Builder *b, Value value, MlirType type);
// To another integer or index element type.
Value resize(Builder *b, Value x, MlirType element, bool is_signed);
static inline Value as_index(Builder *b, Value x) { return resize(b, x, index_type(b), true); }
Value broadcast(Builder *b, Value scalar, int64_t lanes);
// 0, 1, 2, ... in a vector of integers.
Value lane_numbers(Builder *b, MlirType type);
// Whether all lanes of a vector of i1 are set.
Value all_lanes(Builder *b, Value mask);
// Exchanges lanes 0 and 1, 2 and 3, and so on.
Value swap_pairs(Builder *b, Value vector);
