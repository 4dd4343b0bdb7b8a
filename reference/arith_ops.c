// Arithmetic, on scalars and element by element on tensors. docs/upstream.md gives the results that
// upstream leaves undefined.
#include "dialect/support.h"
#include "reference/number.h"
#include "reference/step.h"

#include <math.h>
#include <string.h>

typedef struct {
  const Element *element; // of the first operand
  const Element *second, *result;
  bool is_second_result;
  Number a, b, c;
  uint64_t unsigned_a, unsigned_b;
  int64_t signed_a, signed_b, predicate;
} Operands;

static Number integer(uint64_t value) { return (Number){.integer = value}; }
static Number real(double value) { return (Number){.real = value}; }
static Number negated(Number number) {
  return (Number){.real = -number.real, .imaginary = -number.imaginary};
}

static bool compare_integers(const Operands *x) {
  int64_t a = x->signed_a, b = x->signed_b;
  uint64_t u = x->unsigned_a, v = x->unsigned_b;
  bool by_predicate[] = {a == b, a != b,  (a < b), a <= b,  (a > b),
                         a >= b, (u < v), u <= v,  (u > v), u >= v};
  return by_predicate[x->predicate];
}

static bool compare_floats(const Operands *x) {
  double a = x->a.real, b = x->b.real;
  bool nan = isnan(a) || isnan(b), differ = a < b || a > b;
  bool by_predicate[] = {false,   a == b,    (a > b),  a >= b,    (a < b),  a <= b, differ, !nan,
                         !differ, !(a <= b), !(a < b), !(a >= b), !(a > b), a != b, nan,    true};
  return by_predicate[x->predicate];
}

typedef enum { TOWARD_ZERO, DOWN, UP } Rounding;

// 128 bits hold every quotient, which then wraps.
static uint64_t quotient(__int128 a, __int128 b, Rounding rounding) {
  if (b == 0)
    return 0;
  bool is_negative = (a < 0) != (b < 0), is_exact = a % b == 0;
  return (uint64_t)(a / b + (!is_exact && rounding == UP && !is_negative) -
                    (!is_exact && rounding == DOWN && is_negative));
}

static bool shifts_all_out(const Operands *x) {
  return x->unsigned_b >= (uint64_t)x->element->bits;
}

static Number half_of(const Operands *x, unsigned __int128 wide) {
  return integer((uint64_t)(x->is_second_result ? wide >> x->element->bits : wide));
}

static int leading_zeros(const Operands *x) {
  return x->element->bits - (x->unsigned_a ? 64 - __builtin_clzll(x->unsigned_a) : 0);
}

static uint64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0)
    return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
  if (exponent == 0)
    return 1;
  uint64_t half = integer_power(base, exponent / 2);
  return half * half * (exponent % 2 ? (uint64_t)base : 1);
}

static Number larger(const Operands *x) { return number_max(x->element, x->a, x->b); }
static Number smaller(const Operands *x) {
  return negated(number_max(x->element, negated(x->a), negated(x->b)));
}

static Number unless_nan(const Operands *x, Number both_numbers) {
  return isnan(x->a.real) ? x->b : isnan(x->b.real) ? x->a : both_numbers;
}

// Rounded only once, although it passes through a double.
static Number float_of_integer(const Operands *x, uint64_t magnitude, bool is_negative) {
  enum { DOUBLE_DIGITS = 53, LOST = (1 << (64 - DOUBLE_DIGITS)) - 1 };
  if (x->result->bits < 64 && magnitude >> DOUBLE_DIGITS && magnitude & LOST)
    magnitude = (magnitude & ~(uint64_t)LOST) | (LOST + 1);
  return real(is_negative ? -(double)magnitude : (double)magnitude);
}

static uint64_t magnitude_of(int64_t value) {
  return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

static Number integer_of_float(const Operands *x, bool is_signed) {
  double end = ldexp(1, x->result->bits - is_signed), whole = trunc(x->a.real);
  if (isnan(whole))
    return integer(0);
  if (whole >= end)
    return integer((uint64_t)((__int128)end - 1));
  return integer((uint64_t)(__int128)fmax(whole, is_signed ? -end : 0));
}

// Compiled code squares for an exponent of up to 32 bits, and each product rounds.
static Number float_power(const Operands *x) {
  if (x->second->bits > 32 && x->signed_b != 0) {
    double base = fabs(x->a.real);
    double size = x->result->bits == 64 ? pow(base, (double)x->signed_b)
                                        : powf((float)base, (float)x->signed_b);
    return real(x->signed_b % 2 ? copysign(size, x->a.real) : size);
  }
  Number power = real(1), square = x->a;
  for (uint64_t rest = magnitude_of(x->signed_b); rest; rest /= 2) {
    power = rest % 2 ? number_multiply(x->element, power, square) : power;
    square = number_multiply(x->element, square, square);
  }
  return x->signed_b >= 0 ? power
                          : real(x->result->bits == 64 ? 1 / power.real : 1 / (float)power.real);
}

static bool are_equal(const Operands *x) {
  return x->a.real == x->b.real && x->a.imaginary == x->b.imaginary;
}

// clang-format off
#define ARITH_OPS(OP) \
  OP(arith, addi, integer(x->a.integer + x->b.integer)) \
  OP(arith, subi, integer(x->a.integer - x->b.integer)) \
  OP(arith, muli, integer(x->a.integer * x->b.integer)) \
  OP(arith, divsi, integer(quotient(x->signed_a, x->signed_b, TOWARD_ZERO))) \
  OP(arith, floordivsi, integer(quotient(x->signed_a, x->signed_b, DOWN))) \
  OP(arith, ceildivsi, integer(quotient(x->signed_a, x->signed_b, UP))) \
  OP(arith, divui, integer(quotient(x->unsigned_a, x->unsigned_b, TOWARD_ZERO))) \
  OP(arith, ceildivui, integer(quotient(x->unsigned_a, x->unsigned_b, UP))) \
  OP(arith, remsi, integer(x->a.integer - quotient(x->signed_a, x->signed_b, TOWARD_ZERO) * x->b.integer)) \
  OP(arith, remui, integer(x->unsigned_b ? x->unsigned_a % x->unsigned_b : 0)) \
  OP(arith, andi, integer(x->a.integer & x->b.integer)) \
  OP(arith, ori, integer(x->a.integer | x->b.integer)) \
  OP(arith, xori, integer(x->a.integer ^ x->b.integer)) \
  OP(arith, shli, integer(shifts_all_out(x) ? 0 : x->unsigned_a << x->unsigned_b)) \
  OP(arith, shrui, integer(shifts_all_out(x) ? 0 : x->unsigned_a >> x->unsigned_b)) \
  OP(arith, shrsi, integer(x->signed_a >> (shifts_all_out(x) ? 63 : x->unsigned_b))) \
  OP(arith, minsi, integer(min64(x->signed_a, x->signed_b))) \
  OP(arith, maxsi, integer(max64(x->signed_a, x->signed_b))) \
  OP(arith, minui, x->unsigned_a < x->unsigned_b ? x->a : x->b) \
  OP(arith, maxui, x->unsigned_a > x->unsigned_b ? x->a : x->b) \
  OP(arith, addui_extended, half_of(x, (unsigned __int128)x->unsigned_a + x->unsigned_b)) \
  OP(arith, mului_extended, half_of(x, (unsigned __int128)x->unsigned_a * x->unsigned_b)) \
  OP(arith, mulsi_extended, half_of(x, (__int128)x->signed_a * x->signed_b)) \
  OP(arith, cmpi, integer(compare_integers(x))) \
  OP(index, cmp, integer(compare_integers(x))) \
  OP(arith, cmpf, integer(compare_floats(x))) \
  OP(arith, addf, number_add(x->element, x->a, x->b)) \
  OP(arith, subf, number_add(x->element, x->a, negated(x->b))) \
  OP(arith, mulf, number_multiply(x->element, x->a, x->b)) \
  OP(arith, divf, real(x->a.real / x->b.real)) \
  OP(arith, remf, real(fmod(x->a.real, x->b.real))) \
  OP(arith, negf, negated(x->a)) \
  OP(arith, maximumf, larger(x)) \
  OP(arith, minimumf, smaller(x)) \
  OP(arith, maxnumf, unless_nan(x, larger(x))) \
  OP(arith, minnumf, unless_nan(x, smaller(x))) \
  OP(arith, extf, x->a) \
  OP(arith, truncf, x->a) \
  OP(arith, extsi, x->a) \
  OP(arith, trunci, x->a) \
  OP(arith, index_cast, x->a) \
  OP(arith, extui, integer(x->unsigned_a)) \
  OP(arith, index_castui, integer(x->unsigned_a)) \
  OP(arith, sitofp, float_of_integer(x, magnitude_of(x->signed_a), x->signed_a < 0)) \
  OP(arith, uitofp, float_of_integer(x, x->unsigned_a, false)) \
  OP(arith, fptosi, integer_of_float(x, true)) \
  OP(arith, fptoui, integer_of_float(x, false))

// Compiled code calls the C library too, in f32 for anything narrower.
#define LIBM(name, ...) (x->result->bits == 64 ? name(__VA_ARGS__) : name##f(__VA_ARGS__))
#define UNARY(OP, name) OP(math, name, real(LIBM(name, x->a.real)))
#define MATH_OPS(OP) \
  OP(math, absi, integer(magnitude_of(x->signed_a))) \
  OP(math, ctlz, integer(leading_zeros(x))) \
  OP(math, cttz, integer(x->unsigned_a ? __builtin_ctzll(x->unsigned_a) : x->element->bits)) \
  OP(math, ipowi, integer(integer_power(x->signed_a, x->signed_b))) \
  OP(math, ctpop, integer(__builtin_popcountll(x->unsigned_a))) \
  OP(math, absf, real(fabs(x->a.real))) \
  OP(math, copysign, real(copysign(x->a.real, x->b.real))) \
  OP(math, isnan, integer(isnan(x->a.real) != 0)) \
  OP(math, isinf, integer(isinf(x->a.real) != 0)) \
  OP(math, isfinite, integer(isfinite(x->a.real) != 0)) \
  OP(math, isnormal, integer(isfinite(x->a.real) && fabs(x->a.real) >= ldexp(1, 1 - x->element->format.bias))) \
  OP(math, sincos, real(x->is_second_result ? LIBM(cos, x->a.real) : LIBM(sin, x->a.real))) \
  OP(math, roundeven, real(nearbyint(x->a.real))) \
  OP(math, rsqrt, real(1 / LIBM(sqrt, x->a.real))) \
  OP(math, powf, real(x->a.real == 1 || x->b.real == 0 ? 1 : LIBM(pow, x->a.real, x->b.real))) \
  OP(math, fpowi, float_power(x)) \
  OP(math, atan2, real(LIBM(atan2, x->a.real, x->b.real))) \
  OP(math, fma, real(LIBM(fma, x->a.real, x->b.real, x->c.real))) \
  UNARY(OP, ceil) UNARY(OP, floor) UNARY(OP, round) UNARY(OP, trunc) UNARY(OP, sqrt) \
  UNARY(OP, cbrt) UNARY(OP, exp) UNARY(OP, exp2) UNARY(OP, expm1) UNARY(OP, log) UNARY(OP, log2) \
  UNARY(OP, log10) UNARY(OP, log1p) UNARY(OP, sin) UNARY(OP, cos) UNARY(OP, tan) UNARY(OP, asin) \
  UNARY(OP, acos) UNARY(OP, atan) UNARY(OP, sinh) UNARY(OP, cosh) UNARY(OP, tanh) \
  UNARY(OP, asinh) UNARY(OP, acosh) UNARY(OP, atanh) UNARY(OP, erf) UNARY(OP, erfc)

#define COMPLEX_OPS(OP) \
  OP(complex, add, number_add(x->element, x->a, x->b)) \
  OP(complex, sub, number_add(x->element, x->a, negated(x->b))) \
  OP(complex, mul, number_multiply(x->element, x->a, x->b)) \
  OP(complex, neg, negated(x->a)) \
  OP(complex, conj, ((Number){.real = x->a.real, .imaginary = -x->a.imaginary})) \
  OP(complex, eq, integer(are_equal(x))) \
  OP(complex, neq, integer(!are_equal(x)))
// clang-format on

#define DEFINE(dialect, name, value)                                                               \
  static Number dialect##_##name(const Operands *x) { return value; }
ARITH_OPS(DEFINE)
MATH_OPS(DEFINE)
COMPLEX_OPS(DEFINE)

typedef Number (*Apply)(const Operands *);

static Apply find(const char *name) {
#define ENTRY(dialect, name, value) {#dialect "." #name, dialect##_##name},
  static const struct {
    const char *name;
    Apply apply;
  } OPS[] = {ARITH_OPS(ENTRY) MATH_OPS(ENTRY) COMPLEX_OPS(ENTRY)};
  for (int i = 0; i < COUNT_OF(OPS); i++)
    if (strcmp(name, OPS[i].name) == 0)
      return OPS[i].apply;
  return NULL;
}

static bool is_scalar(const Step *step, intptr_t operand) {
  return !mlirTypeIsATensor(mlirValueGetType(ir_operand(step->op, operand)));
}

// Of the operands' shape. The condition of a select may be one scalar for a whole tensor.
static Tensor *create_result(Step *step, int which) {
  intptr_t count = mlirOperationGetNumOperands(step->op);
  const Tensor *last = step_operand(step, count - 1);
  for (intptr_t i = 0; i < count - 1; i++) {
    if (is_scalar(step, i))
      continue;
    Shape shape = tensor_shape(step_operand(step, i)), wanted = tensor_shape(last);
    if (!shape_meet(&shape, &wanted)) {
      error_set(step->error, "the operands have shapes %s and %s", shape_text(&shape).chars,
                shape_text(&wanted).chars);
      return NULL;
    }
  }
  return step_create_result(step, which, last->rank, last->sizes);
}

// The C API can only print it. Its cases are arith.cmpi's.
static int index_predicate(MlirOperation op) {
  static const char *const ENDINGS[] = {" eq>",  " ne>",  " slt>", " sle>", " sgt>",
                                        " sge>", " ult>", " ule>", " ugt>", " uge>"};
  Text text = {0};
  mlirAttributePrint(ir_attribute(op, "pred"), ir_append_to_text, &text);
  int predicate = 0;
  while (predicate < COUNT_OF(ENDINGS) - 1 && !strstr(text.chars, ENDINGS[predicate]))
    predicate++;
  return predicate;
}

static void set_operands(Operands *x, Number a, Number b) {
  uint64_t mask = UINT64_MAX >> (64 - x->element->bits);
  x->a = a;
  x->b = b;
  x->signed_a = (int64_t)a.integer;
  x->signed_b = (int64_t)b.integer;
  x->unsigned_a = a.integer & mask;
  x->unsigned_b = b.integer & mask;
}

static bool evaluate_result(Step *step, Apply apply, int which) {
  intptr_t count = mlirOperationGetNumOperands(step->op);
  const Tensor *first = step_operand(step, 0), *second = step_operand(step, count > 1),
               *last = step_operand(step, count - 1);
  Tensor *result = create_result(step, which);
  if (!result)
    return false;
  Operands x = {.element = &first->element,
                .second = &second->element,
                .result = &result->element,
                .is_second_result = which == 1};
  if (apply == arith_cmpi || apply == arith_cmpf)
    x.predicate = upstream_integer(step->op, "predicate");
  if (apply == index_cmp)
    x.predicate = index_predicate(step->op);
  for (int64_t i = 0, elements = tensor_count(result); i < elements; i++) {
    set_operands(&x, number_at(first, i), number_at(second, i));
    x.c = number_at(last, i);
    number_set(result, i, apply(&x));
  }
  return true;
}

void arith_ops_apply(const char *name, Tensor *a, int64_t a_position, const Tensor *b,
                     int64_t b_position) {
  Operands x = {.element = &a->element, .second = &b->element, .result = &a->element};
  set_operands(&x, number_at(a, a_position), number_at(b, b_position));
  number_set(a, a_position, find(name)(&x));
}

static bool evaluate(Step *step) {
  Apply apply = find(support_meaning(step->op));
  for (int which = 0; which < mlirOperationGetNumResults(step->op); which++)
    if (!evaluate_result(step, apply, which))
      return false;
  return true;
}

static bool evaluate_select(Step *step) {
  const Tensor *condition = step_operand(step, 0);
  Tensor *result = create_result(step, 0);
  bool is_uniform = is_scalar(step, 0);
  for (int64_t i = 0, count = result ? tensor_count(result) : 0; i < count; i++)
    tensor_copy(result, i,
                step_operand(step, number_at(condition, is_uniform ? 0 : i).integer ? 1 : 2), i, 1);
  return result;
}

static bool evaluate_bitcast(Step *step) {
  Tensor *result = create_result(step, 0);
  if (result)
    tensor_copy(result, 0, step_operand(step, 0), 0, tensor_count(result));
  return result;
}

// `create`, `re`, `im` and `constant` move bits, so that a NaN keeps its own.
static bool evaluate_complex_create(Step *step) {
  Tensor *result = step_create_result(step, 0, 0, NULL);
  for (int part = 0; result && part < 2; part++) {
    const Tensor *given = step_operand(step, part);
    memcpy(result->data + (int64_t)part * given->element.bytes, given->data, given->element.bytes);
  }
  return result;
}

static bool evaluate_complex_part(Step *step) {
  Tensor *result = step_create_result(step, 0, 0, NULL);
  if (result) {
    int64_t bytes = result->element.bytes, part = ir_is(step->op, "complex.im");
    memcpy(result->data, step_operand(step, 0)->data + part * bytes, bytes);
  }
  return result;
}

static bool evaluate_complex_constant(Step *step) {
  MlirAttribute parts = ir_attribute(step->op, "value");
  Tensor *result = step_create_result(step, 0, 0, NULL);
  for (int part = 0; result && part < 2; part++) {
    Tensor given;
    if (!tensor_of_constant(mlirArrayAttrGetElement(parts, part), &given, step->error))
      return false;
    memcpy(result->data + (int64_t)part * result->element.part_bytes, tensor_at(&given, 0),
           given.element.bytes);
  }
  return result;
}

Evaluator arith_ops_find(MlirOperation op) {
  if (find(support_meaning(op)))
    return evaluate;
  if (ir_is(op, "complex.re") || ir_is(op, "complex.im"))
    return evaluate_complex_part;
  return ir_is(op, "complex.create")     ? evaluate_complex_create
         : ir_is(op, "arith.select")     ? evaluate_select
         : ir_is(op, "arith.bitcast")    ? evaluate_bitcast
         : ir_is(op, "complex.constant") ? evaluate_complex_constant
                                         : NULL;
}
