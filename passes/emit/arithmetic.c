#include "passes/emit/arithmetic.h"

#include "dialect/shape.h"

Value broadcast(Builder *b, Value scalar, int64_t lanes) {
  if (lanes == 0 || lanes_of(type_of(scalar)))
    return scalar;
  MlirType type = vector_type(lanes, type_of(scalar));
  int64_t known;
  return is_known(scalar, &known)
             ? constant(b, type, known)
             : BUILD(b, "vector.broadcast", .operands = {scalar}, .type = type);
}

static void match_lanes(Builder *b, Value *x, Value *y) {
  *x = broadcast(b, *x, lanes_of(type_of(*y)));
  *y = broadcast(b, *y, lanes_of(type_of(*x)));
}

Value apply(Builder *b, const char *name, Value x, Value y) {
  match_lanes(b, &x, &y);
  return BUILD(b, name, .operands = {x, y}, .type = type_of(x));
}

Value convert(Builder *b, const char *name, Value x, MlirType element) {
  MlirType type = lanes_like(x, element);
  return mlirTypeEqual(type, type_of(x)) ? x : BUILD(b, name, .operands = {x}, .type = type);
}

Value reinterpret(Builder *b, Value value, MlirType type) {
  if (mlirTypeEqual(type_of(value), type))
    return value;
  return BUILD(b, "builtin.unrealized_conversion_cast", .operands = {value}, .type = type);
}

// Whether `x` is `wanted` in every lane, and dropping it leaves the type of the result alone.
static bool is_neutral(Value x, int64_t wanted, Value other) {
  MlirOperation producer = ir_producer(x);
  if (!ir_is(producer, "arith.constant") || !lanes_of(type_of(x)))
    return is_exactly(x, wanted);
  MlirAttribute lanes = ir_attribute(producer, "value");
  return lanes_of(type_of(other)) && mlirDenseElementsAttrIsSplat(lanes) &&
         mlirAttributeEqual(mlirDenseElementsAttrGetSplatValue(lanes),
                            mlirIntegerAttrGet(ir_element_type(type_of(x)), wanted));
}

typedef struct {
  int64_t x, y;
} Pair;

static bool are_known(Value x, Value y, Pair *out_pair) {
  return is_known(x, &out_pair->x) && is_known(y, &out_pair->y);
}

Value add_values(Builder *b, Value x, Value y) {
  Pair k;
  if (are_known(x, y, &k))
    return constant_like(b, x, (int64_t)((uint64_t)k.x + k.y));
  if (is_neutral(x, 0, y))
    return y;
  return is_neutral(y, 0, x) ? x : apply(b, "arith.addi", x, y);
}

Value subtract_values(Builder *b, Value x, Value y) {
  Pair k;
  if (are_known(x, y, &k))
    return constant_like(b, x, (int64_t)((uint64_t)k.x - k.y));
  return is_neutral(y, 0, x) ? x : apply(b, "arith.subi", x, y);
}

Value multiply_values(Builder *b, Value x, Value y) {
  Pair k;
  if (are_known(x, y, &k))
    return constant_like(b, x, (int64_t)((uint64_t)k.x * k.y));
  if (is_exactly(x, 0) || is_exactly(y, 0))
    return constant_like(b, is_exactly(x, 0) ? y : x, 0);
  if (is_neutral(x, 1, y))
    return y;
  return is_neutral(y, 1, x) ? x : apply(b, "arith.muli", x, y);
}

// A divisor known to be 0 occurs only in code that an empty tensor never reaches.
Value divide_values(Builder *b, Value x, Value y) {
  Pair k;
  if (is_exactly(y, 0) || is_exactly(y, 1) || is_exactly(x, 0))
    return x;
  if (are_known(x, y, &k) && k.y)
    return constant_like(b, x, (int64_t)((uint64_t)k.x / k.y));
  return apply(b, "arith.divui", x, y);
}

Value modulo_values(Builder *b, Value x, Value y) {
  if (is_exactly(y, 1))
    return constant_like(b, x, 0);
  return subtract(b, x, multiply(b, divide(b, x, y), y));
}

Value divide_values_up(Builder *b, Value x, Value y) {
  return divide(b, add(b, x, add(b, y, -1)), y);
}

Value minimum_of_values(Builder *b, Value x, Value y) {
  Pair k;
  return are_known(x, y, &k) ? constant_like(b, x, min64(k.x, k.y)) : apply(b, "arith.minsi", x, y);
}

Value maximum_of_values(Builder *b, Value x, Value y) {
  Pair k;
  return are_known(x, y, &k) ? constant_like(b, x, max64(k.x, k.y)) : apply(b, "arith.maxsi", x, y);
}

static bool is_bit(Value x) {
  MlirType element = ir_element_type(type_of(x));
  return mlirTypeIsAInteger(element) && mlirIntegerTypeGetWidth(element) == 1;
}

Value and_values(Builder *b, Value x, Value y) {
  Pair k;
  if (are_known(x, y, &k))
    return constant_like(b, x, k.x & k.y);
  if (is_exactly(x, 0) || is_exactly(y, 0))
    return constant_like(b, is_exactly(x, 0) ? y : x, 0);
  if (is_bit(x) && (is_exactly(x, 1) || is_exactly(y, 1)))
    return is_exactly(x, 1) ? y : x;
  return apply(b, "arith.andi", x, y);
}

Value or_values(Builder *b, Value x, Value y) {
  if (is_exactly(x, 0) || is_exactly(y, 0))
    return is_exactly(x, 0) ? y : x;
  if (is_bit(x) && (is_exactly(x, 1) || is_exactly(y, 1)))
    return constant_like(b, is_exactly(x, 1) ? y : x, 1);
  return apply(b, "arith.ori", x, y);
}

Value logical_not(Builder *b, Value x) {
  int64_t known;
  return is_known(x, &known) ? truth(b, !known) : apply(b, "arith.xori", x, constant_like(b, x, 1));
}

Value shift_left(Builder *b, Value x, int bits) {
  return bits ? apply(b, "arith.shli", x, constant_like(b, x, bits)) : x;
}

Value shift_right(Builder *b, Value x, int bits) {
  return bits ? apply(b, "arith.shrui", x, constant_like(b, x, bits)) : x;
}

Value product(Builder *b, const Value *values, int from, int to) {
  Value result = number(b, 1);
  for (int i = from; i < to; i++)
    result = multiply(b, result, values[i]);
  return result;
}

Value compare_values(Builder *b, Value x, Comparison comparison, Value y) {
  Pair k = {0, 0};
  if ((mlirValueEqual(x, y) && !lanes_of(type_of(x))) || are_known(x, y, &k)) {
    bool outcomes[] = {k.x == k.y,
                       k.x != k.y,
                       (k.x < k.y),
                       k.x <= k.y,
                       (k.x > k.y),
                       k.x >= k.y,
                       (uint64_t)k.x < (uint64_t)k.y};
    return truth(b, outcomes[comparison]);
  }
  match_lanes(b, &x, &y);
  return BUILD(b, "arith.cmpi", .operands = {x, y}, .type = lanes_like(x, int_type(b, 1)),
               .attributes = {{"predicate", i64_attribute(b, comparison)}});
}

Value all_equal(Builder *b, int count, const Value *first, const Value *second) {
  Value same = truth(b, true);
  for (int i = 0; i < count; i++)
    same = bit_and(b, same, compare(b, first[i], EQUAL, second[i]));
  return same;
}

Value choose(Builder *b, Value condition, Value if_true, Value if_false) {
  if_true = broadcast(b, if_true, lanes_of(type_of(condition)));
  match_lanes(b, &if_true, &if_false);
  int64_t known;
  if (is_known(condition, &known))
    return known ? if_true : if_false;
  if (mlirValueEqual(if_true, if_false))
    return if_true;
  return BUILD(b, "arith.select", .operands = {condition, if_true, if_false},
               .type = type_of(if_true));
}

Value resize(Builder *b, Value x, MlirType element, bool is_signed) {
  MlirType from = ir_element_type(type_of(x));
  int64_t known;
  if (is_known(x, &known) && known >= 0 && !is_bit(x))
    return constant(b, element, known);
  if (mlirTypeIsAIndex(from) || mlirTypeIsAIndex(element))
    return convert(b, is_signed ? "arith.index_cast" : "arith.index_castui", x, element);
  if (mlirIntegerTypeGetWidth(from) > mlirIntegerTypeGetWidth(element))
    return convert(b, "arith.trunci", x, element);
  return convert(b, is_signed ? "arith.extsi" : "arith.extui", x, element);
}

Value lane_of(Builder *b, Value vector, int64_t lane) {
  if (!lanes_of(type_of(vector)))
    return vector;
  return BUILD(b, "vector.extract", .operands = {vector}, .type = ir_element_type(type_of(vector)),
               .attributes = {{"static_position", mlirDenseI64ArrayGet(b->context, 1, &lane)}});
}

Value lane_numbers(Builder *b, MlirType type) {
  MlirAttribute lanes[MOST_LANES];
  for (int64_t i = 0; i < lanes_of(type) && i < MOST_LANES; i++)
    lanes[i] = mlirIntegerAttrGet(ir_element_type(type), i);
  return constant_of(b, mlirDenseElementsAttrGet(type, lanes_of(type), lanes));
}

Value all_lanes(Builder *b, Value mask) {
  if (!lanes_of(type_of(mask)))
    return mask;
  MlirAttribute kind = mlirAttributeParseGet(b->context, ir_string("#vector.kind<and>"));
  return BUILD(b, "vector.reduction", .operands = {mask}, .type = int_type(b, 1),
               .attributes = {{"kind", kind}});
}

Value swap_pairs(Builder *b, Value vector) {
  int64_t order[MOST_LANES], lanes = lanes_of(type_of(vector));
  for (int64_t i = 0; i < lanes; i++)
    order[i] = i ^ 1;
  return BUILD(b, "vector.shuffle", .operands = {vector, vector}, .type = type_of(vector),
               .attributes = {{"mask", mlirDenseI64ArrayGet(b->context, lanes, order)}});
}
