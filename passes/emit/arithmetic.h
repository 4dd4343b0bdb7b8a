// Integer arithmetic for emitters. What is known at compile time is computed then, so one emitter
// serves static and dynamic shapes. A scalar beside a vector is broadcast.
#pragma once

#include "passes/emit/builder.h"

enum { MOST_LANES = 256 };

// Numbered as arith.cmpi's predicates. BELOW is unsigned, so it also excludes negative numbers.
typedef enum { EQUAL, UNEQUAL, LESS, AT_MOST, GREATER, AT_LEAST, BELOW } Comparison;

// In these, `y` is a Value or a C integer. Division and its remainder are unsigned.
#define add(b, x, y) BINARY(add_values, b, x, y)
#define subtract(b, x, y) BINARY(subtract_values, b, x, y)
#define multiply(b, x, y) BINARY(multiply_values, b, x, y)
#define divide(b, x, y) BINARY(divide_values, b, x, y)
#define divide_up(b, x, y) BINARY(divide_values_up, b, x, y)
#define modulo(b, x, y) BINARY(modulo_values, b, x, y)
#define minimum(b, x, y) BINARY(minimum_of_values, b, x, y)
#define maximum(b, x, y) BINARY(maximum_of_values, b, x, y)
#define bit_and(b, x, y) BINARY(and_values, b, x, y)
#define bit_or(b, x, y) BINARY(or_values, b, x, y)
#define compare(b, x, comparison, y)                                                               \
  _Generic(y, Value: compare_values, default: compare_with_constant)(b, x, comparison, y)

Value logical_not(Builder *b, Value x);
Value shift_left(Builder *b, Value x, int bits);
Value shift_right(Builder *b, Value x, int bits);
Value product(Builder *b, const Value *values, int from, int to);
Value all_equal(Builder *b, int count, const Value *first, const Value *second);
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
// A scalar is its own only lane.
Value lane_of(Builder *b, Value vector, int64_t lane);
// 0, 1, 2, ... in a vector of integers.
Value lane_numbers(Builder *b, MlirType type);
// Whether all lanes of a vector of i1 are set.
Value all_lanes(Builder *b, Value mask);
// Exchanges lanes 0 and 1, 2 and 3, and so on.
Value swap_pairs(Builder *b, Value vector);

// What the macros above call.

typedef Value Binary(Builder *b, Value x, Value y);
Binary add_values, subtract_values, multiply_values, divide_values, divide_values_up, modulo_values,
    minimum_of_values, maximum_of_values, and_values, or_values;
Value compare_values(Builder *b, Value x, Comparison comparison, Value y);

#define BINARY(operation, b, x, y)                                                                 \
  _Generic(y, Value: with_value, default: with_constant)(operation, b, x, y)
static inline Value with_value(Binary *operation, Builder *b, Value x, Value y) {
  return operation(b, x, y);
}
static inline Value with_constant(Binary *operation, Builder *b, Value x, int64_t y) {
  return operation(b, x, constant_like(b, x, y));
}
static inline Value compare_with_constant(Builder *b, Value x, Comparison comparison, int64_t y) {
  return compare_values(b, x, comparison, constant_like(b, x, y));
}
