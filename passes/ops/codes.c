#include "passes/ops/codes.h"

#include "passes/emit/numbers.h"

static bool is_signed(const Dequantize *op) {
  return element_of_value(op->operands[CODES]).kind == ELEMENT_SIGNED;
}

Value codes_unpack(Builder *b, const Dequantize *op, Value bytes, Value place) {
  MlirType i32 = int_type(b, 32);
  int bits = (int)op->bits;
  Value code = resize(b, bytes, i32, is_signed(op) && bits == 8);
  if (bits == 8)
    return code;
  if (!is_exactly(place, 0))
    code = apply(b, "arith.shrui", code, resize(b, multiply(b, place, bits), i32, false));
  if (is_signed(op))
    return apply(b, "arith.shrsi", shift_left(b, code, 32 - bits),
                 constant_like(b, code, 32 - bits));
  return is_exactly(place, 8 / bits - 1) ? code : bit_and(b, code, (1 << bits) - 1);
}

typedef struct {
  Value sum, error;
} Exact;

// Knuth's: the two add up to exactly x + y.
static Exact two_sum(Builder *b, Value x, Value y) {
  Value sum = number_plus(b, x, y), of_y = apply(b, "arith.subf", sum, x);
  Value of_x = apply(b, "arith.subf", sum, of_y);
  return (Exact){sum,
                 number_plus(b, apply(b, "arith.subf", x, of_x), apply(b, "arith.subf", y, of_y))};
}

// A sum that is not exact becomes the neighbour whose last bit is set, so that a later rounding
// still knows which side it is on.
static Value round_to_odd(Builder *b, Exact x) {
  FloatParts sum = number_take_apart(b, x.sum), error = number_take_apart(b, x.error);
  Value is_beyond = compare(b, apply(b, "arith.xori", sum.bits, error.bits), LESS, 0);
  Value odd = bit_or(b, choose(b, is_beyond, add(b, sum.bits, -1), sum.bits), 1);
  return choose(b, compare(b, error.magnitude, EQUAL, 0), x.sum,
                convert(b, "arith.bitcast", odd, mlirF32TypeGet(b->context)));
}

// Vulkan does not promise that its own is fused. A code has 9 bits, so its products with each half
// of the scale are exact. The three terms are then added as Boldo and Melquiond showed.
static Value fuse_by_hand(Builder *b, Value code, Value scale, Value bias) {
  enum { HIGH_HALF = -(1 << 12), INFINITY_BITS = 0x7f800000 };
  Value high = convert(b, "arith.bitcast", bit_and(b, number_take_apart(b, scale).bits, HIGH_HALF),
                       mlirF32TypeGet(b->context));
  Exact product = two_sum(b, apply(b, "arith.mulf", code, high),
                          apply(b, "arith.mulf", code, apply(b, "arith.subf", scale, high)));
  Exact total = two_sum(b, bias, product.sum);
  Value fused = number_plus(b, total.sum, round_to_odd(b, two_sum(b, total.error, product.error)));
  // The plain way has the right infinities, and signs of zero.
  Value plain = number_plus(b, apply(b, "arith.mulf", code, scale), bias);
  Value magnitude = number_take_apart(b, fused).magnitude;
  return choose(b, compare(b, add(b, magnitude, -1), BELOW, INFINITY_BITS - 1), fused, plain);
}

// Then the product is an f32, so it makes no difference whether it is fused.
static bool has_exact_products(const Dequantize *op) {
  Element scale = element_of_value(op->operands[SCALES]);
  return element_is_narrow_float(&scale) && scale.format.exponent_bits < 8;
}

static Value widened(Builder *b, const Dequantize *op, const Value *stored, QuantisedPart part,
                     Value like) {
  Element element = element_of_value(op->operands[part]);
  return broadcast(b, number_widen(b, &element, stored[part]), lanes_of(type_of(like)));
}

Value codes_to_value(Builder *b, const Dequantize *op, Value code, const Value *stored,
                     Fusing fusing) {
  if (stored[ZERO_POINTS].ptr)
    code = subtract(b, code, resize(b, stored[ZERO_POINTS], int_type(b, 32), is_signed(op)));
  code = convert(b, "arith.sitofp", code, mlirF32TypeGet(b->context));
  Value scale = widened(b, op, stored, SCALES, code);
  Value bias =
      stored[BIASES].ptr ? widened(b, op, stored, BIASES, code) : constant_like(b, code, 0);
  if (fusing == FUSED_BY_HAND && stored[BIASES].ptr && !has_exact_products(op))
    return fuse_by_hand(b, code, scale, bias);
  if (fusing == FUSED_BY_HAND)
    return number_plus(b, apply(b, "arith.mulf", code, scale), bias);
  return BUILD(b, fusing == FUSED_BY_MATH ? "math.fma" : "llvm.intr.fma",
               .operands = {code, scale, bias}, .type = type_of(code));
}

Value codes_round(Builder *b, const Element *result, Value value) {
  return result->bits > 32 ? convert(b, "arith.extf", value, result->type)
                           : number_narrow(b, result, value);
}
