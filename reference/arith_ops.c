// Arithmetic, on scalars and element by element on tensors.
#include "reference/number.h"
#include "reference/step.h"

#include <math.h>

typedef struct {
  const Element *element; // of the first operand
  int result_bits;
  Number a, b, c;
  uint64_t unsigned_a, unsigned_b;
  int64_t signed_a, signed_b, predicate;
} Operands;

static Number integer(uint64_t value) { return (Number){.integer = value}; }
static Number real(double value) { return (Number){.real = value}; }
static Number negated(Number number) { return real(-number.real); }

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

// Dividing by zero is undefined upstream; here it gives 0.
static int64_t quotient(int64_t a, int64_t b) {
  if (b == -1)
    return (int64_t)(0 - (uint64_t)a);
  return b ? a / b : 0;
}

#define ARITH_OPS(OP)                                                                              \
  OP(addi, integer(x->a.integer + x->b.integer))                                                   \
  OP(subi, integer(x->a.integer - x->b.integer))                                                   \
  OP(muli, integer(x->a.integer * x->b.integer))                                                   \
  OP(divsi, integer(quotient(x->signed_a, x->signed_b)))                                           \
  OP(divui, integer(x->unsigned_b ? x->unsigned_a / x->unsigned_b : 0))                            \
  OP(remsi, integer(x->a.integer - quotient(x->signed_a, x->signed_b) * x->b.integer))             \
  OP(remui, integer(x->unsigned_b ? x->unsigned_a % x->unsigned_b : 0))                            \
  OP(andi, integer(x->a.integer & x->b.integer))                                                   \
  OP(ori, integer(x->a.integer | x->b.integer))                                                    \
  OP(xori, integer(x->a.integer ^ x->b.integer))                                                   \
  OP(minsi, integer(min64(x->signed_a, x->signed_b)))                                              \
  OP(maxsi, integer(max64(x->signed_a, x->signed_b)))                                              \
  OP(minui, x->unsigned_a < x->unsigned_b ? x->a : x->b)                                           \
  OP(maxui, x->unsigned_a > x->unsigned_b ? x->a : x->b)                                           \
  OP(cmpi, integer(compare_integers(x)))                                                           \
  OP(cmpf, integer(compare_floats(x)))                                                             \
  OP(select, x->a.integer ? x->b : x->c)                                                           \
  OP(addf, number_add(x->element, x->a, x->b))                                                     \
  OP(subf, number_add(x->element, x->a, negated(x->b)))                                            \
  OP(mulf, number_multiply(x->element, x->a, x->b))                                                \
  OP(divf, real(x->a.real / x->b.real))                                                            \
  OP(remf, real(fmod(x->a.real, x->b.real)))                                                       \
  OP(negf, negated(x->a))                                                                          \
  OP(maximumf, number_max(x->element, x->a, x->b))                                                 \
  OP(minimumf, negated(number_max(x->element, negated(x->a), negated(x->b))))                      \
  OP(extf, x->a)                                                                                   \
  OP(truncf, x->a)                                                                                 \
  OP(extsi, x->a)                                                                                  \
  OP(trunci, x->a)                                                                                 \
  OP(index_cast, x->a)                                                                             \
  OP(extui, integer(x->unsigned_a))                                                                \
  OP(index_castui, integer(x->unsigned_a))                                                         \
  OP(sitofp, real(x->result_bits == 32 ? (float)x->signed_a : (double)x->signed_a))                \
  OP(uitofp, real(x->result_bits == 32 ? (float)x->unsigned_a : (double)x->unsigned_a))            \
  OP(fptosi, integer(number_to_index(x->element, x->a)))

// Compiled code calls the C library too, in f32 for anything narrower.
#define LIBM(name, ...) (x->result_bits == 64 ? name(__VA_ARGS__) : name##f(__VA_ARGS__))
#define MATH_OPS(OP)                                                                               \
  OP(absf, real(fabs(x->a.real)))                                                                  \
  OP(ceil, real(ceil(x->a.real)))                                                                  \
  OP(floor, real(floor(x->a.real)))                                                                \
  OP(round, real(round(x->a.real)))                                                                \
  OP(sqrt, real(LIBM(sqrt, x->a.real)))                                                            \
  OP(rsqrt, real(1 / LIBM(sqrt, x->a.real)))                                                       \
  OP(exp, real(LIBM(exp, x->a.real)))                                                              \
  OP(log, real(LIBM(log, x->a.real)))                                                              \
  OP(tanh, real(LIBM(tanh, x->a.real)))                                                            \
  OP(erf, real(LIBM(erf, x->a.real)))                                                              \
  OP(powf, real(LIBM(pow, x->a.real, x->b.real)))

#define DEFINE(name, value)                                                                        \
  static Number apply_##name(const Operands *x) { return value; }
ARITH_OPS(DEFINE)
MATH_OPS(DEFINE)

typedef Number (*Apply)(const Operands *);

static Apply find(MlirOperation op) {
#define ENTRY(name, value) {"arith." #name, apply_##name},
#define MATH_ENTRY(name, value) {"math." #name, apply_##name},
  static const struct {
    const char *name;
    Apply apply;
  } OPS[] = {ARITH_OPS(ENTRY) MATH_OPS(MATH_ENTRY)};
  for (int i = 0; i < COUNT_OF(OPS); i++)
    if (ir_is(op, OPS[i].name))
      return OPS[i].apply;
  return NULL;
}

static bool check_operand(Step *step, const Tensor *operand, const Tensor *like) {
  Shape shape = tensor_shape(operand), wanted = tensor_shape(like);
  if (!element_is_summable(&operand->element))
    return FAIL_AS(step->error, ERROR_UNSUPPORTED,
                   "the reference interpreter cannot compute with %s",
                   ir_type_text(operand->element.type).chars);
  return shape_meet(&shape, &wanted) || FAIL(step->error, "the operands have shapes %s and %s",
                                             shape_text(&shape).chars, shape_text(&wanted).chars);
}

static bool evaluate(Step *step) {
  Apply apply = find(step->op);
  intptr_t count = mlirOperationGetNumOperands(step->op);
  const Tensor *first = step_operand(step, 0), *last = step_operand(step, count - 1);
  const Tensor *second = step_operand(step, count > 1);
  // The condition of a select may be one scalar for a whole tensor.
  bool first_is_scalar = !mlirTypeIsATensor(mlirValueGetType(ir_operand(step->op, 0)));
  if (!check_operand(step, first, first_is_scalar ? first : last) ||
      !check_operand(step, second, last))
    return false;
  Tensor *result = step_create_result(step, 0, last->rank, last->sizes);
  if (!result || !check_operand(step, result, last))
    return false;
  Operands x = {.element = &first->element, .result_bits = result->element.bits};
  if (apply == apply_cmpi || apply == apply_cmpf)
    x.predicate = mlirIntegerAttrGetValueInt(ir_attribute(step->op, "predicate"));
  uint64_t mask = UINT64_MAX >> (64 - first->element.bits);
  for (int64_t i = 0, elements = tensor_count(result); i < elements; i++) {
    x.a = number_at(first, first_is_scalar ? 0 : i);
    x.b = number_at(second, i);
    x.c = number_at(last, i);
    x.signed_a = (int64_t)x.a.integer;
    x.signed_b = (int64_t)x.b.integer;
    x.unsigned_a = x.a.integer & mask;
    x.unsigned_b = x.b.integer & mask;
    number_set(result, i, apply(&x));
  }
  return true;
}

// Upstream's canonicalization makes this of an element of a complex constant.
static bool evaluate_complex_constant(Step *step) {
  MlirAttribute parts = ir_attribute(step->op, "value");
  Tensor *result = step_create_result(step, 0, 0, NULL);
  if (!result || !check_operand(step, result, result))
    return false;
  number_set(result, 0,
             (Number){.real = mlirFloatAttrGetValueDouble(mlirArrayAttrGetElement(parts, 0)),
                      .imaginary = mlirFloatAttrGetValueDouble(mlirArrayAttrGetElement(parts, 1))});
  return true;
}

Evaluator arith_ops_find(MlirOperation op) {
  if (ir_is(op, "complex.constant"))
    return evaluate_complex_constant;
  return find(op) ? evaluate : NULL;
}
