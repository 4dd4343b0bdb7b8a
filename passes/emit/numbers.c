// Narrow floats are converted with integer ops, which every target has and none flushes to zero.
#include "passes/emit/numbers.h"
#include "passes/emit/control.h"

#include <math.h>

enum { F32_MANTISSA = 23, F32_BIAS = 127, F32_INFINITY = 0x7f800000, F32_NAN = 0x7fc00000 };

static int64_t ones(int bits) { return (int64_t)(UINT64_MAX >> (64 - bits)); }
static bool is_float(Value x) { return mlirTypeIsAFloat(ir_element_type(type_of(x))); }

MlirType storage_type(Builder *b, const Element *element) {
  bool is_native = mlirTypeIsAF32(element->part_type) || mlirTypeIsAF64(element->part_type);
  return is_native ? element->part_type : int_type(b, 8 * element->part_bytes);
}

static Value bits_as(Builder *b, Value x, MlirType element) {
  return convert(b, "arith.bitcast", x, element);
}

static Value widen_float(Builder *b, FloatFormat f, Value stored) {
  MlirType f32 = mlirF32TypeGet(b->context), i32 = int_type(b, 32);
  int width = f.exponent_bits + f.mantissa_bits, shift = F32_MANTISSA - f.mantissa_bits;
  Value bits = resize(b, stored, i32, false);
  if (f.bias == F32_BIAS)
    return bits_as(b, shift_left(b, bits, shift), f32);
  Value magnitude = bit_and(b, bits, ones(width));
  Value sign = shift_left(b, shift_right(b, bits, width), 31);
  Value normal =
      add(b, shift_left(b, magnitude, shift), (int64_t)(F32_BIAS - f.bias) << F32_MANTISSA);
  Value small =
      apply(b, "arith.mulf", convert(b, "arith.sitofp", magnitude, f32),
            float_constant(b, lanes_like(bits, f32), ldexp(1, 1 - f.bias - f.mantissa_bits)));
  Value wide =
      choose(b, compare(b, magnitude, LESS, 1 << f.mantissa_bits), bits_as(b, small, i32), normal);
  if (f.specials == SPECIALS_IEEE)
    wide = choose(b, compare(b, magnitude, AT_LEAST, ones(f.exponent_bits) << f.mantissa_bits),
                  bit_or(b, normal, constant_like(b, bits, F32_INFINITY)), wide);
  else if (f.specials == SPECIALS_NAN_ALL_ONES)
    wide =
        choose(b, compare(b, magnitude, EQUAL, ones(width)), constant_like(b, bits, F32_NAN), wide);
  else if (f.specials == SPECIALS_NAN_NO_MINUS_ZERO)
    wide = choose(b, compare(b, bits, EQUAL, 1 << width), constant_like(b, bits, F32_NAN), wide);
  return bits_as(b, bit_or(b, sign, wide), f32);
}

// To nearest, ties to even, as if the format's exponent had no upper end.
static Value round_magnitude(Builder *b, FloatFormat f, Value magnitude) {
  int shift = F32_MANTISSA - f.mantissa_bits;
  int64_t rebias = (int64_t)(F32_BIAS - f.bias) << F32_MANTISSA;
  Value is_odd = bit_and(b, shift_right(b, magnitude, shift), 1);
  Value normal = shift_right(b, add(b, add(b, magnitude, ones(shift - 1) - rebias), is_odd), shift);
  if (rebias == 0)
    return normal;
  // Adding a number whose last place is the smallest subnormal rounds to a multiple of that.
  MlirType f32 = mlirF32TypeGet(b->context);
  int64_t magic = rebias + ((int64_t)(shift + 1) << F32_MANTISSA);
  Value sum = apply(b, "arith.addf", bits_as(b, magnitude, f32),
                    bits_as(b, constant_like(b, magnitude, magic), f32));
  Value small = add(b, bits_as(b, sum, int_type(b, 32)), -magic);
  return choose(b, compare(b, magnitude, LESS, rebias + (1 << F32_MANTISSA)), small, normal);
}

static Value narrow_float(Builder *b, FloatFormat f, Value sum) {
  int width = f.exponent_bits + f.mantissa_bits;
  int64_t infinity = ones(f.exponent_bits) << f.mantissa_bits;
  Value bits = bits_as(b, sum, int_type(b, 32)), magnitude = bit_and(b, bits, INT32_MAX);
  Value sign = shift_left(b, shift_right(b, bits, 31), width);
  Value rounded = round_magnitude(b, f, magnitude);
  if (f.specials == SPECIALS_NAN_NO_MINUS_ZERO)
    return choose(b, compare(b, rounded, GREATER, ones(width)), constant_like(b, bits, 1 << width),
                  choose(b, compare(b, rounded, EQUAL, 0), rounded, bit_or(b, sign, rounded)));
  bool is_ieee = f.specials == SPECIALS_IEEE;
  return choose(
      b, compare(b, magnitude, GREATER, F32_INFINITY),
      constant_like(b, bits, is_ieee ? infinity | 1 << (f.mantissa_bits - 1) : ones(width)),
      bit_or(b, sign,
             minimum(b, rounded, constant_like(b, bits, is_ieee ? infinity : ones(width)))));
}

Value number_widen(Builder *b, const Element *element, Value stored) {
  if (b->widens_halves && mlirTypeIsAF16(element->part_type))
    return convert(b, "arith.extf", bits_as(b, stored, element->part_type),
                   mlirF32TypeGet(b->context));
  if (element->kind == ELEMENT_FLOAT)
    return element_is_narrow_float(element) ? widen_float(b, element->format, stored) : stored;
  int spare = 8 * element->part_bytes - element->bits;
  if (spare == 0)
    return stored;
  if (element->kind == ELEMENT_UNSIGNED)
    return bit_and(b, stored, ones(element->bits));
  return apply(b, "arith.shrsi", shift_left(b, stored, spare), constant_like(b, stored, spare));
}

Value number_narrow(Builder *b, const Element *element, Value sum) {
  if (element_is_narrow_float(element))
    return resize(b, narrow_float(b, element->format, sum), storage_type(b, element), false);
  return element->bits == 8 * element->part_bytes ? sum : bit_and(b, sum, ones(element->bits));
}

MlirType number_sum_type(Builder *b, const Element *element) {
  return element_is_narrow_float(element) ? mlirF32TypeGet(b->context) : storage_type(b, element);
}

static Value float_bits(Builder *b, Value x) {
  return bits_as(b, x, int_type(b, (int)mlirFloatTypeGetWidth(ir_element_type(type_of(x)))));
}

FloatParts number_take_apart(Builder *b, Value x) {
  bool is_f32 = mlirTypeIsAF32(ir_element_type(type_of(x)));
  Value bits = float_bits(b, x), magnitude = bit_and(b, bits, is_f32 ? INT32_MAX : INT64_MAX);
  return (FloatParts){.bits = bits,
                      .magnitude = magnitude,
                      .is_nan =
                          compare(b, magnitude, GREATER, is_f32 ? F32_INFINITY : 0x7ffLL << 52)};
}

static Value truncate_float(Builder *b, Value x) {
  FloatParts parts = number_take_apart(b, x);
  Value fits =
      compare(b, parts.magnitude, LESS, float_bits(b, float_constant(b, type_of(x), 0x1p63)));
  Value whole =
      convert(b, "arith.fptosi", choose(b, fits, x, constant_like(b, x, 0)), int_type(b, 64));
  Value is_low = bit_or(b, parts.is_nan, compare(b, parts.bits, LESS, 0));
  return choose(
      b, fits, whole,
      choose(b, is_low, constant_like(b, whole, INT64_MIN), constant_like(b, whole, INT64_MAX)));
}

Value number_as_index(Builder *b, const Element *element, Value stored, MlirType type) {
  Value value = number_widen(b, element, stored);
  if (element->kind == ELEMENT_FLOAT)
    return resize(b, truncate_float(b, value), type, true);
  int bits = mlirTypeIsAIndex(type) ? 64 : (int)mlirIntegerTypeGetWidth(type);
  if (element->kind == ELEMENT_UNSIGNED && element->bits == bits)
    value = choose(b, compare(b, value, LESS, 0), constant_like(b, value, ones(bits - 1)), value);
  if (element->kind == ELEMENT_UNSIGNED && element->part_bytes < 8)
    value = resize(b, value, int_type(b, bits), false);
  return resize(b, value, type, true);
}

Value number_plus(Builder *b, Value x, Value y) {
  return apply(b, is_float(x) ? "arith.addf" : "arith.addi", x, y);
}

static Value multiplied(Builder *b, Value x, Value y) {
  return apply(b, is_float(x) ? "arith.mulf" : "arith.muli", x, y);
}

// An integer in the order of the floats, with -0 below +0.
static Value order_of(Builder *b, FloatParts x) {
  return choose(b, compare(b, x.bits, LESS, 0),
                subtract(b, constant_like(b, x.bits, -1), x.magnitude), x.bits);
}

Value number_larger(Builder *b, const Element *element, Value x, Value y) {
  if (element->kind != ELEMENT_FLOAT)
    return apply(b, element->kind == ELEMENT_SIGNED ? "arith.maxsi" : "arith.maxui", x, y);
  FloatParts left = number_take_apart(b, x), right = number_take_apart(b, y);
  Value is_above = compare(b, order_of(b, left), GREATER, order_of(b, right));
  return choose(b, bit_or(b, left.is_nan, bit_and(b, is_above, logical_not(b, right.is_nan))), x,
                y);
}

Value number_lowest(Builder *b, const Element *element, MlirType type) {
  if (element->kind == ELEMENT_FLOAT) {
    int bits = element->bits == 64 ? 64 : 32;
    int64_t minus_infinity = bits == 64 ? -(1LL << 52) : -(1LL << F32_MANTISSA);
    return bits_as(b, constant(b, vector_type(lanes_of(type), int_type(b, bits)), minus_infinity),
                   ir_element_type(type));
  }
  return constant(b, type,
                  element->kind == ELEMENT_SIGNED ? -ones(8 * element->part_bytes - 1) - 1 : 0);
}

Value number_over(Builder *b, Value x, Value count) {
  Value divisor = convert(b, "arith.sitofp", resize(b, count, int_type(b, 64), true),
                          ir_element_type(type_of(x)));
  return apply(b, "arith.divf", x, divisor);
}

Value number_times(Builder *b, Value x, Value partner, Value is_imaginary, Value real,
                   Value imaginary) {
  if (!imaginary.ptr)
    return multiplied(b, x, real);
  Value negated = BUILD(b, "arith.negf", .operands = {imaginary}, .type = type_of(imaginary));
  return number_plus(b, multiplied(b, x, real),
                     multiplied(b, partner, choose(b, is_imaginary, imaginary, negated)));
}

Value number_weighted(Builder *b, const Element *element, Value x, Value partner,
                      Value is_imaginary, Value weights, Value position) {
  Value weight[2] = {0};
  for (int i = 0; i < element->parts; i++)
    weight[i] = number_widen(b, element,
                             load(b, weights, add(b, multiply(b, position, element->parts), i), 0));
  return number_times(b, x, partner, is_imaginary, weight[0], weight[1]);
}
