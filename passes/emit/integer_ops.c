// Integer ops of any width. None traps, and each gives the reference's result where upstream's is
// undefined.
#include "dialect/shape.h"
#include "passes/emit/numbers.h"
#include "passes/emit/operation.h"

#include <string.h>

static int work_bits(const Element *element) {
  return (int)max64(8 * (int64_t)element->part_bytes, 32);
}

MlirType integer_work_type(Builder *b, const Element *element) {
  return int_type(b, work_bits(element));
}

Value integer_extended(Builder *b, const Scalar *scalar, bool is_signed) {
  const Element *element = &scalar->element;
  int spare = work_bits(element) - element->bits;
  Value wide = resize(b, scalar->parts[0], integer_work_type(b, element), false);
  if (spare == 0)
    return wide;
  return apply(b, is_signed ? "arith.shrsi" : "arith.shrui", shift_left(b, wide, spare),
               constant_like(b, wide, spare));
}

Value integer_stored(Builder *b, const Element *element, Value value, bool is_signed) {
  MlirType storage = storage_type(b, element);
  int spare = 8 * element->part_bytes - element->bits;
  if (mlirIntegerTypeGetWidth(type_of(value)) == 1)
    return choose(b, value, constant(b, storage, 1), constant(b, storage, 0));
  value = resize(b, value, integer_work_type(b, element), is_signed);
  if (spare)
    value = shift_right(b, shift_left(b, value, work_bits(element) - element->bits),
                        work_bits(element) - element->bits);
  return resize(b, value, storage, false);
}

typedef struct {
  Builder *b;
  const Operation *o;
  bool is_signed;
  int bits;
  Value x, y;
} Integers;

static Value same_op(const Integers *n) { return apply(n->b, n->o->name, n->x, n->y); }
static Value first_operand(const Integers *n) { return n->x; }
static Value negative_of(Builder *b, Value x) { return subtract(b, constant_like(b, x, 0), x); }
static Value absolute(const Integers *n) {
  return choose(n->b, compare(n->b, n->x, LESS, 0), negative_of(n->b, n->x), n->x);
}

static Value compare_by(Builder *b, Value x, MlirAttribute predicate, Value y) {
  return BUILD(b, "arith.cmpi", .operands = {x, y}, .type = int_type(b, 1),
               .attributes = {{"predicate", predicate}});
}

// Extending the sign keeps the unsigned order too.
static Value comparison(const Integers *n) {
  return compare_by(n->b, n->x, ir_attribute(n->o->op, "predicate"), n->y);
}

static Value shift(const Integers *n) {
  Builder *b = n->b;
  Value amount = integer_extended(b, &n->o->operands[1], false),
        fits = compare(b, amount, BELOW, n->bits);
  Value shifted =
      apply(b, n->o->name, n->x, choose(b, fits, amount, constant_like(b, amount, n->bits - 1)));
  return n->is_signed ? shifted : choose(b, fits, shifted, constant_like(b, shifted, 0));
}

static Value quotient(const Integers *n) {
  Builder *b = n->b;
  Value by_zero = compare(b, n->y, EQUAL, 0),
        negates = n->is_signed ? compare(b, n->y, EQUAL, -1) : truth(b, false);
  Value safe = choose(b, bit_or(b, by_zero, negates), constant_like(b, n->y, 1), n->y);
  Value result = apply(b, n->is_signed ? "arith.divsi" : "arith.divui", n->x, safe);
  return choose(b, by_zero, constant_like(b, result, 0),
                choose(b, negates, negative_of(b, result), result));
}

static Value left_over(const Integers *n, Value quotient) {
  return subtract(n->b, n->x, multiply(n->b, quotient, n->y));
}

static Value remainder_of(const Integers *n) {
  Value rest = left_over(n, quotient(n));
  return n->is_signed ? rest : choose(n->b, compare(n->b, n->y, EQUAL, 0), n->y, rest);
}

// One further from zero, where it is inexact and `step` has its sign.
static Value rounded_quotient(const Integers *n, int step) {
  Builder *b = n->b;
  Value result = quotient(n);
  Value moves =
      bit_and(b, compare(b, left_over(n, result), UNEQUAL, 0), compare(b, n->y, UNEQUAL, 0));
  if (n->is_signed)
    moves = bit_and(b, moves,
                    compare(b, apply(b, "arith.xori", n->x, n->y), step < 0 ? LESS : AT_LEAST, 0));
  return choose(b, moves, add(b, result, step), result);
}

static Value quotient_down(const Integers *n) { return rounded_quotient(n, -1); }
static Value quotient_up(const Integers *n) { return rounded_quotient(n, 1); }

// By squaring. A negative power is 0, except of 1 and -1.
static Value power(const Integers *n) {
  Builder *b = n->b;
  Value one = constant_like(b, n->x, 1), result = one, square = n->x;
  for (int bit = 0; bit < n->bits; bit++) {
    Value is_set = compare(b, bit_and(b, shift_right(b, n->y, bit), 1), UNEQUAL, 0);
    result = multiply(b, result, choose(b, is_set, square, one));
    square = multiply(b, square, square);
  }
  Value vanishes = bit_and(b, compare(b, n->y, LESS, 0), compare(b, absolute(n), UNEQUAL, 1));
  return choose(b, vanishes, constant_like(b, result, 0), result);
}

typedef enum { AS_UNSIGNED, AS_SIGNED } Extension;

static const struct {
  const char *name;
  Extension extension;
  Value (*emit)(const Integers *n);
} OPS[] = {
    {"arith.addi", AS_UNSIGNED, same_op},
    {"arith.subi", AS_UNSIGNED, same_op},
    {"arith.muli", AS_UNSIGNED, same_op},
    {"arith.andi", AS_UNSIGNED, same_op},
    {"arith.ori", AS_UNSIGNED, same_op},
    {"arith.xori", AS_UNSIGNED, same_op},
    {"arith.minsi", AS_SIGNED, same_op},
    {"arith.maxsi", AS_SIGNED, same_op},
    {"arith.minui", AS_UNSIGNED, same_op},
    {"arith.maxui", AS_UNSIGNED, same_op},
    {"arith.cmpi", AS_SIGNED, comparison},
    {"arith.shli", AS_UNSIGNED, shift},
    {"arith.shrui", AS_UNSIGNED, shift},
    {"arith.shrsi", AS_SIGNED, shift},
    {"arith.divsi", AS_SIGNED, quotient},
    {"arith.divui", AS_UNSIGNED, quotient},
    {"arith.remsi", AS_SIGNED, remainder_of},
    {"arith.remui", AS_UNSIGNED, remainder_of},
    {"arith.floordivsi", AS_SIGNED, quotient_down},
    {"arith.ceildivsi", AS_SIGNED, quotient_up},
    {"arith.ceildivui", AS_UNSIGNED, quotient_up},
    {"arith.extsi", AS_SIGNED, first_operand},
    {"arith.extui", AS_UNSIGNED, first_operand},
    {"arith.trunci", AS_UNSIGNED, first_operand},
    {"arith.index_cast", AS_SIGNED, first_operand},
    {"arith.index_castui", AS_UNSIGNED, first_operand},
    {"math.absi", AS_SIGNED, absolute},
    {"math.ipowi", AS_SIGNED, power},
};

bool integer_ops_emit(Operation *o) {
  for (int i = 0; i < COUNT_OF(OPS); i++) {
    if (strcmp(o->name, OPS[i].name) != 0)
      continue;
    Integers n = {.b = o->b,
                  .o = o,
                  .is_signed = OPS[i].extension == AS_SIGNED,
                  .bits = o->operands[0].element.bits};
    n.x = integer_extended(o->b, &o->operands[0], n.is_signed);
    if (mlirOperationGetNumOperands(o->op) > 1)
      n.y = integer_extended(o->b, &o->operands[1], n.is_signed);
    o->result.parts[0] = integer_stored(o->b, &o->result.element, OPS[i].emit(&n), n.is_signed);
    return true;
  }
  return false;
}
