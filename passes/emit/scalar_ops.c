#include "passes/emit/scalar_ops.h"

#include "dialect/support.h"
#include "passes/emit/numbers.h"

#include <math.h>
#include <string.h>

bool scalar_ops_knows(MlirOperation op) {
  const UpstreamOp *row = support_find(op);
  return row && row->family == FAMILY_ARITHMETIC && mlirOperationGetNumResults(op) == 1 &&
         element_of_value(ir_result(op)).kind != ELEMENT_OPAQUE;
}

static bool is(const Operation *o, const char *name) { return strcmp(o->name, name) == 0; }

// The ops that only move bits, of any type.
static bool emit_move(Operation *o) {
  Builder *b = o->b;
  const Scalar *x = o->operands;
  Value *parts = o->result.parts;
  if (is(o, "arith.constant") || is(o, "complex.constant")) {
    o->result = scalar_of_constant(b, o->result.element.type, ir_attribute(o->op, "value"));
  } else if (is(o, "arith.select")) {
    Value condition = compare(b, integer_extended(b, &x[0], false), UNEQUAL, 0);
    for (int i = 0; i < o->result.element.parts; i++)
      parts[i] = choose(b, condition, x[1].parts[i], x[2].parts[i]);
  } else if (is(o, "arith.bitcast")) {
    parts[0] = convert(b, "arith.bitcast", x[0].parts[0], storage_type(b, &o->result.element));
  } else if (is(o, "complex.create")) {
    parts[0] = x[0].parts[0];
    parts[1] = x[1].parts[0];
  } else if (is(o, "complex.re") || is(o, "complex.im")) {
    parts[0] = x[0].parts[is(o, "complex.im")];
  }
  return parts[0].ptr;
}

// The element that upstream's code computes on in this one's place.
static Element computed_as(Builder *b, const Element *element) {
  MlirType f32 = mlirF32TypeGet(b->context);
  return element_is_narrow_float(element)
             ? element_of_type(element->parts == 2 ? mlirComplexTypeGet(f32) : f32)
             : *element;
}

static Value to_upstream(Builder *b, const Scalar *scalar) {
  Scalar computed = {.element = computed_as(b, &scalar->element)};
  for (int i = 0; i < computed.element.parts; i++)
    computed.parts[i] = element_is_narrow_float(&scalar->element)
                            ? number_widen(b, &scalar->element, scalar->parts[i])
                            : scalar->parts[i];
  return scalar_to_native(b, &computed);
}

// Numbered as arith.cmpf's predicates. NaN fails each.
typedef enum { FLOAT_EQUAL = 1, FLOAT_GREATER = 2, FLOAT_LESS = 4 } FloatComparison;

static Value float_is(Builder *b, Value x, FloatComparison comparison, double limit) {
  return BUILD(b, "arith.cmpf", .operands = {x, float_constant(b, type_of(x), limit)},
               .type = int_type(b, 1), .attributes = {{"predicate", i64_attribute(b, comparison)}});
}

// The C library gives 1 for these with a quiet NaN but not with a signalling one, and a conversion
// on the way there may or may not quieten it.
static Value power_of_one_or_to_zero(Builder *b, const Value *operands, Value power) {
  Value is_one =
      bit_or(b, float_is(b, operands[0], FLOAT_EQUAL, 1), float_is(b, operands[1], FLOAT_EQUAL, 0));
  return choose(b, is_one, float_constant(b, type_of(power), 1), power);
}

// For wide floats; float_ops.c does the same on the bits of the others. NaN gives 0.
static Value saturated(Builder *b, Value x, Value whole, int bits, bool is_signed) {
  int digits = bits - is_signed;
  Value zero = constant_like(b, whole, 0), ones = constant_like(b, whole, -1);
  Value highest = digits ? shift_right(b, ones, is_signed) : zero;
  Value lowest = is_signed ? subtract(b, ones, highest) : zero;
  Value fits = bit_and(b, float_is(b, x, FLOAT_LESS, ldexp(1, digits)),
                       float_is(b, x, FLOAT_GREATER, is_signed ? -ldexp(1, digits) : 0));
  return choose(b, fits, whole,
                choose(b, float_is(b, x, FLOAT_GREATER, 0), highest,
                       choose(b, float_is(b, x, FLOAT_LESS, 0), lowest, zero)));
}

// LLVM's powi takes only an i32. A float that stands for a wider exponent may have lost its parity.
static Value integer_power(Builder *b, Value x, const Scalar *exponent) {
  MlirType type = type_of(x);
  Value n = integer_extended(b, exponent, true);
  if (exponent->element.bits <= 32)
    return BUILD(b, "math.fpowi", .operands = {x, n}, .type = type);
  Value magnitude = BUILD(b, "math.absf", .operands = {x}, .type = type);
  Value operands[] = {magnitude, convert(b, "arith.sitofp", n, type)};
  Value power =
      power_of_one_or_to_zero(b, operands, apply(b, "math.powf", operands[0], operands[1]));
  return choose(b, compare(b, bit_and(b, n, 1), UNEQUAL, 0), apply(b, "math.copysign", power, x),
                power);
}

// The op itself, without the flags that would let LLVM give another result.
static void emit_upstreams(Operation *o) {
  Builder *b = o->b;
  const Element *element = &o->result.element;
  Value operands[MAX_SCALAR_OPERANDS] = {0};
  intptr_t count = mlirOperationGetNumOperands(o->op);
  for (intptr_t i = 0; i < count; i++)
    operands[i] = to_upstream(b, &o->operands[i]);
  bool is_narrow = element_is_narrow_float(element);
  Value result = is_narrow && is(o, "arith.truncf") ? float_round_to_odd(b, operands[0])
                 : is(o, "math.fpowi")
                     ? integer_power(b, operands[0], &o->operands[1])
                     : BUILD(b, o->name, .more = operands, .more_count = count,
                             .type = computed_as(b, element).type,
                             .attributes = {{"predicate", ir_attribute(o->op, "predicate")}});
  if (is(o, "math.powf"))
    result = power_of_one_or_to_zero(b, operands, result);
  if (is(o, "arith.fptosi") || is(o, "arith.fptoui"))
    result = saturated(b, operands[0], result, element->bits, is(o, "arith.fptosi"));
  Scalar computed = scalar_of_native(b, result);
  for (int i = 0; i < element->parts; i++)
    o->result.parts[i] =
        is_narrow ? number_narrow(b, element, computed.parts[i]) : computed.parts[i];
}

Scalar scalar_ops_emit(Builder *b, MlirOperation op, const Scalar *operands) {
  Operation o = {.b = b,
                 .op = op,
                 .name = support_meaning(op),
                 .operands = operands,
                 .result.element = element_of_value(ir_result(op))};
  if (!emit_move(&o) && !integer_ops_emit(&o) && !float_ops_emit(&o))
    emit_upstreams(&o);
  return o.result;
}
