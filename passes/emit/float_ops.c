// Ops on floats of up to 64 bits, and on complex numbers of them. A narrow float is computed in f32
// and rounded once. Whatever needs no rounding is done on the bits, which no driver flushes to
// zero.
#include "passes/emit/numbers.h"
#include "passes/emit/operation.h"

#include <math.h>
#include <string.h>

static Value operand(const Operation *o, int which, int part) {
  return number_widen(o->b, &o->operands[which].element, o->operands[which].parts[part]);
}

static void give(Operation *o, int part, Value value) {
  o->result.parts[part] = number_narrow(o->b, &o->result.element, value);
}

static void give_integer(Operation *o, Value value) {
  o->result.parts[0] = integer_stored(o->b, &o->result.element, value, false);
}

static int64_t sign_bit(Value x) { return mlirTypeIsAF32(type_of(x)) ? INT32_MIN : INT64_MIN; }

static Value bits_of(Builder *b, Value x) { return number_take_apart(b, x).bits; }

static Value with_bits(Builder *b, Value like, Value bits) {
  return convert(b, "arith.bitcast", bits, type_of(like));
}

static Value negated(Builder *b, Value x) {
  Value bits = bits_of(b, x);
  return with_bits(b, x, apply(b, "arith.xori", bits, constant_like(b, bits, sign_bit(x))));
}

static void each_part(Operation *o, const char *name) {
  for (int part = 0; part < o->result.element.parts; part++)
    give(o, part, apply(o->b, name, operand(o, 0, part), operand(o, 1, part)));
}

static void emit_sum(Operation *o) { each_part(o, "arith.addf"); }
static void emit_difference(Operation *o) { each_part(o, "arith.subf"); }
static void emit_quotient(Operation *o) { each_part(o, "arith.divf"); }

static void emit_product(Operation *o) {
  int parts = o->result.element.parts;
  for (int part = 0; part < parts; part++)
    give(o, part,
         number_times(o->b, operand(o, 0, part), operand(o, 0, parts - 1 - part),
                      truth(o->b, part == 1), operand(o, 1, 0),
                      parts == 2 ? operand(o, 1, 1) : (Value){0}));
}

static void emit_negation(Operation *o) {
  for (int part = 0; part < o->result.element.parts; part++)
    give(o, part, negated(o->b, operand(o, 0, part)));
}

static void emit_conjugate(Operation *o) {
  o->result.parts[0] = o->operands[0].parts[0];
  give(o, 1, negated(o->b, operand(o, 0, 1)));
}

static void emit_absolute(Operation *o) {
  Value x = operand(o, 0, 0);
  give(o, 0, with_bits(o->b, x, number_take_apart(o->b, x).magnitude));
}

static void emit_copysign(Operation *o) {
  Builder *b = o->b;
  Value x = operand(o, 0, 0), sign = bit_and(b, bits_of(b, operand(o, 1, 0)), sign_bit(x));
  give(o, 0, with_bits(b, x, bit_or(b, number_take_apart(b, x).magnitude, sign)));
}

static void give_extreme(Operation *o, bool is_maximum, bool prefers_numbers) {
  Builder *b = o->b;
  const Element *element = &o->result.element;
  Value x = operand(o, 0, 0), y = operand(o, 1, 0);
  Value found = is_maximum ? number_larger(b, element, x, y)
                           : negated(b, number_larger(b, element, negated(b, x), negated(b, y)));
  if (prefers_numbers)
    found = choose(b, number_take_apart(b, x).is_nan, y,
                   choose(b, number_take_apart(b, y).is_nan, x, found));
  give(o, 0, found);
}

static void emit_maximum(Operation *o) { give_extreme(o, true, false); }
static void emit_minimum(Operation *o) { give_extreme(o, false, false); }
static void emit_maximum_number(Operation *o) { give_extreme(o, true, true); }
static void emit_minimum_number(Operation *o) { give_extreme(o, false, true); }

// An integer in the order of the floats, with both zeros equal.
static Value key_of(Builder *b, FloatParts x) {
  return choose(b, compare(b, x.bits, LESS, 0),
                subtract(b, constant_like(b, x.bits, 0), x.magnitude), x.magnitude);
}

// Numbered as arith.cmpf's predicates: never, six that NaN fails, ordered, and the same for which
// NaN holds.
enum { ORDERED_EQUAL = 1, ORDERED = 7, UNORDERED = 14, ALWAYS = 15 };

static Value compare_floats(Builder *b, Value x, int64_t predicate, Value y) {
  static const Comparison RELATIONS[] = {EQUAL, GREATER, AT_LEAST, LESS, AT_MOST, UNEQUAL};
  FloatParts left = number_take_apart(b, x), right = number_take_apart(b, y);
  Value has_nan = bit_or(b, left.is_nan, right.is_nan);
  if (predicate == 0 || predicate == ALWAYS)
    return truth(b, predicate == ALWAYS);
  if (predicate == ORDERED || predicate == UNORDERED)
    return predicate == ORDERED ? logical_not(b, has_nan) : has_nan;
  Value holds = compare(b, key_of(b, left), RELATIONS[(predicate - ORDERED_EQUAL) % ORDERED],
                        key_of(b, right));
  return predicate < ORDERED ? bit_and(b, holds, logical_not(b, has_nan))
                             : bit_or(b, holds, has_nan);
}

static void emit_comparison(Operation *o) {
  int64_t predicate = mlirIntegerAttrGetValueInt(ir_attribute(o->op, "predicate"));
  give_integer(o, compare_floats(o->b, operand(o, 0, 0), predicate, operand(o, 1, 0)));
}

static Value parts_are_equal(const Operation *o) {
  Value real = compare_floats(o->b, operand(o, 0, 0), ORDERED_EQUAL, operand(o, 1, 0));
  return bit_and(o->b, real,
                 compare_floats(o->b, operand(o, 0, 1), ORDERED_EQUAL, operand(o, 1, 1)));
}

static void emit_equal(Operation *o) { give_integer(o, parts_are_equal(o)); }
static void emit_unequal(Operation *o) { give_integer(o, logical_not(o->b, parts_are_equal(o))); }

static Value magnitude_is(Builder *b, Value x, Comparison comparison, double limit) {
  return compare(b, number_take_apart(b, x).magnitude, comparison,
                 bits_of(b, float_constant(b, type_of(x), limit)));
}

static void emit_is_nan(Operation *o) {
  give_integer(o, magnitude_is(o->b, operand(o, 0, 0), GREATER, INFINITY));
}
static void emit_is_infinite(Operation *o) {
  give_integer(o, magnitude_is(o->b, operand(o, 0, 0), EQUAL, INFINITY));
}
static void emit_is_finite(Operation *o) {
  give_integer(o, magnitude_is(o->b, operand(o, 0, 0), LESS, INFINITY));
}

static void emit_is_normal(Operation *o) {
  Value x = operand(o, 0, 0),
        is_large =
            magnitude_is(o->b, x, AT_LEAST, ldexp(1, 1 - o->operands[0].element.format.bias));
  give_integer(o, bit_and(o->b, is_large, magnitude_is(o->b, x, LESS, INFINITY)));
}

Value float_round_to_odd(Builder *b, Value wide) {
  MlirType f32 = mlirF32TypeGet(b->context), i32 = int_type(b, 32);
  MlirType bits = int_type(b, (int)mlirFloatTypeGetWidth(type_of(wide)));
  Value nearest = convert(b, "arith.truncf", wide, f32);
  Value back = convert(b, "arith.extf", nearest, type_of(wide));
  Value before = shift_left(b, convert(b, "arith.bitcast", wide, bits), 1);
  Value after = shift_left(b, convert(b, "arith.bitcast", back, bits), 1);
  Value truncated =
      subtract(b, bits_of(b, nearest), resize(b, compare(b, before, BELOW, after), i32, false));
  Value odd = bit_or(b, truncated, resize(b, compare(b, after, UNEQUAL, before), i32, false));
  return choose(b, number_take_apart(b, nearest).is_nan, nearest, with_bits(b, nearest, odd));
}

static void emit_other_width(Operation *o) {
  Builder *b = o->b;
  Value x = operand(o, 0, 0);
  MlirType wanted = number_sum_type(b, &o->result.element);
  if (mlirTypeIsAF64(type_of(x)) && element_is_narrow_float(&o->result.element))
    x = float_round_to_odd(b, x);
  give(o, 0, convert(b, mlirTypeIsAF64(wanted) ? "arith.extf" : "arith.truncf", x, wanted));
}

// Leaves at most 24 digits, which f32 holds, and which round to a narrow float as all of them
// would.
static Value fold_low_digits(Builder *b, Value magnitude, int bits) {
  enum { F32_DIGITS = 24, KEPT_DIGITS = 13, STEP = F32_DIGITS - KEPT_DIGITS };
  for (int low = STEP; low + KEPT_DIGITS < bits; low += STEP) {
    Value high = shift_right(b, magnitude, low);
    Value is_inexact = compare(b, shift_left(b, high, low), UNEQUAL, magnitude);
    Value folded = shift_left(b, bit_or(b, high, resize(b, is_inexact, type_of(high), false)), low);
    magnitude =
        choose(b, compare(b, shift_right(b, high, KEPT_DIGITS), UNEQUAL, 0), folded, magnitude);
  }
  return magnitude;
}

static void give_from_integer(Operation *o, bool is_signed) {
  Builder *b = o->b;
  MlirType type = number_sum_type(b, &o->result.element);
  Value x = integer_extended(b, &o->operands[0], is_signed);
  if (!element_is_narrow_float(&o->result.element)) {
    give(o, 0, convert(b, is_signed ? "arith.sitofp" : "arith.uitofp", x, type));
    return;
  }
  Value is_negative = is_signed ? compare(b, x, LESS, 0) : truth(b, false);
  Value magnitude = choose(b, is_negative, subtract(b, constant_like(b, x, 0), x), x);
  Value exact =
      convert(b, "arith.uitofp", fold_low_digits(b, magnitude, o->operands[0].element.bits), type);
  give(o, 0, choose(b, is_negative, negated(b, exact), exact));
}

static void emit_from_signed(Operation *o) { give_from_integer(o, true); }
static void emit_from_unsigned(Operation *o) { give_from_integer(o, false); }

// It saturates, and NaN gives 0.
static void give_to_integer(Operation *o, bool is_signed) {
  Builder *b = o->b;
  MlirType type = integer_work_type(b, &o->result.element);
  int digits = o->result.element.bits - is_signed;
  Value x = operand(o, 0, 0), zero = constant(b, type, 0);
  FloatParts parts = number_take_apart(b, x);
  Value is_negative = compare(b, parts.bits, LESS, 0),
        fits = magnitude_is(b, x, LESS, ldexp(1, digits));
  if (!is_signed)
    fits = bit_and(b, fits, logical_not(b, is_negative));
  Value whole = convert(b, is_signed ? "arith.fptosi" : "arith.fptoui",
                        choose(b, fits, x, constant_like(b, x, 0)), type);
  Value highest =
      digits ? shift_right(b, constant(b, type, -1), (int)mlirIntegerTypeGetWidth(type) - digits)
             : zero;
  Value lowest = is_signed ? subtract(b, constant(b, type, -1), highest) : zero;
  give_integer(o, choose(b, fits, whole,
                         choose(b, parts.is_nan, zero, choose(b, is_negative, lowest, highest))));
}

static void emit_to_signed(Operation *o) { give_to_integer(o, true); }
static void emit_to_unsigned(Operation *o) { give_to_integer(o, false); }

static const struct {
  const char *name;
  void (*emit)(Operation *o);
} OPS[] = {
    {"arith.addf", emit_sum},
    {"arith.subf", emit_difference},
    {"arith.mulf", emit_product},
    {"arith.divf", emit_quotient},
    {"arith.negf", emit_negation},
    {"arith.maximumf", emit_maximum},
    {"arith.minimumf", emit_minimum},
    {"arith.maxnumf", emit_maximum_number},
    {"arith.minnumf", emit_minimum_number},
    {"arith.cmpf", emit_comparison},
    {"arith.extf", emit_other_width},
    {"arith.truncf", emit_other_width},
    {"arith.sitofp", emit_from_signed},
    {"arith.uitofp", emit_from_unsigned},
    {"arith.fptosi", emit_to_signed},
    {"arith.fptoui", emit_to_unsigned},
    {"math.absf", emit_absolute},
    {"math.copysign", emit_copysign},
    {"math.isnan", emit_is_nan},
    {"math.isinf", emit_is_infinite},
    {"math.isfinite", emit_is_finite},
    {"math.isnormal", emit_is_normal},
    {"complex.add", emit_sum},
    {"complex.sub", emit_difference},
    {"complex.mul", emit_product},
    {"complex.neg", emit_negation},
    {"complex.conj", emit_conjugate},
    {"complex.eq", emit_equal},
    {"complex.neq", emit_unequal},
};

static bool is_wide_float(const Element *element) {
  return element->kind == ELEMENT_FLOAT && element->bits > 64;
}

bool float_ops_emit(Operation *o) {
  if (is_wide_float(&o->result.element) || is_wide_float(&o->operands[0].element))
    return false;
  for (int i = 0; i < COUNT_OF(OPS); i++)
    if (strcmp(o->name, OPS[i].name) == 0) {
      OPS[i].emit(o);
      return true;
    }
  return false;
}
