#include "passes/import/elementwise.h"

#include <string.h>

typedef enum { AS_FLOAT, AS_SIGNED, AS_UNSIGNED, AS_TRUTH, AS_COMPLEX, CLASS_COUNT } Class;

static Class class_of(const Element *element) {
  if (element->kind == ELEMENT_FLOAT)
    return element->parts == 2 ? AS_COMPLEX : AS_FLOAT;
  return element->bits == 1 ? AS_TRUTH : element->kind == ELEMENT_SIGNED ? AS_SIGNED : AS_UNSIGNED;
}

bool elementwise_knows(const Element *element) {
  return element->kind == ELEMENT_FLOAT || element_is_integer(element);
}

// clang-format off
static const struct {
  const char *name;
  int operands;
  const char *ops[CLASS_COUNT];
} DIRECT[] = {
  {"add",                    2, {"arith.addf", "arith.addi", "arith.addi", "arith.ori", "complex.add"}},
  {"subtract",               2, {"arith.subf", "arith.subi", "arith.subi", NULL, "complex.sub"}},
  {"multiply",               2, {"arith.mulf", "arith.muli", "arith.muli", "arith.andi", "complex.mul"}},
  {"divide",                 2, {"arith.divf", "arith.divsi", "arith.divui"}},
  {"remainder",              2, {"arith.remf", "arith.remsi", "arith.remui"}},
  {"maximum",                2, {"arith.maximumf", "arith.maxsi", "arith.maxui", "arith.ori"}},
  {"minimum",                2, {"arith.minimumf", "arith.minsi", "arith.minui", "arith.andi"}},
  {"and",                    2, {NULL, "arith.andi", "arith.andi", "arith.andi"}},
  {"or",                     2, {NULL, "arith.ori", "arith.ori", "arith.ori"}},
  {"xor",                    2, {NULL, "arith.xori", "arith.xori", "arith.xori"}},
  {"shift_left",             2, {NULL, "arith.shli", "arith.shli"}},
  {"shift_right_arithmetic", 2, {NULL, "arith.shrsi", "arith.shrsi"}},
  {"shift_right_logical",    2, {NULL, "arith.shrui", "arith.shrui"}},
  {"power",                  2, {"math.powf"}},
  {"negate",                 1, {"arith.negf", [AS_COMPLEX] = "complex.neg"}},
  {"abs",                    1, {"math.absf", "math.absi"}},
  {"floor",                  1, {"math.floor"}},
  {"ceil",                   1, {"math.ceil"}},
  {"round_nearest_even",     1, {"math.roundeven"}},
  {"round_nearest_afz",      1, {"math.round"}},
  {"sqrt",                   1, {"math.sqrt"}},
  {"rsqrt",                  1, {"math.rsqrt"}},
  {"exponential",            1, {"math.exp"}},
  {"exponential_minus_one",  1, {"math.expm1"}},
  {"log",                    1, {"math.log"}},
  {"log_plus_one",           1, {"math.log1p"}},
  {"sine",                   1, {"math.sin"}},
  {"cosine",                 1, {"math.cos"}},
  {"tanh",                   1, {"math.tanh"}},
};

// The predicates of arith.cmpf and arith.cmpi. Only "NE" holds for a NaN.
static const struct {
  const char *name;
  int of_floats, of_signed, of_unsigned;
} COMPARISONS[] = {
  {"EQ", 1, 0, 0}, {"NE", 13, 1, 1}, {"LT", 4, 2, 6}, {"LE", 5, 3, 7}, {"GT", 2, 4, 8}, {"GE", 3, 5, 9},
};
// clang-format on

static Value apply_directly(Builder *b, const char *name, Class class, const Value *x) {
  for (int i = 0; i < COUNT_OF(DIRECT); i++)
    if (strcmp(DIRECT[i].name, name) == 0 && DIRECT[i].ops[class])
      return BUILD(b, DIRECT[i].ops[class], .more = x, .more_count = DIRECT[i].operands,
                   .type = type_of(x[0]));
  for (int i = 0; class != AS_COMPLEX && i < COUNT_OF(COMPARISONS); i++) {
    if (strcmp(COMPARISONS[i].name, name) != 0)
      continue;
    int predicate = class == AS_FLOAT    ? COMPARISONS[i].of_floats
                    : class == AS_SIGNED ? COMPARISONS[i].of_signed
                                         : COMPARISONS[i].of_unsigned;
    return BUILD(b, class == AS_FLOAT ? "arith.cmpf" : "arith.cmpi", .operands = {x[0], x[1]},
                 .type = int_type(b, 1),
                 .attributes = {{"predicate", i64_attribute(b, predicate)}});
  }
  return (Value){0};
}

static Value with_zero(Builder *b, const char *comparison, Class class, Value x) {
  return apply_directly(b, comparison, class, (Value[]){x, constant_like(b, x, 0)});
}

// A zero keeps its sign, and a NaN stays.
static Value sign_of(Builder *b, Class class, Value x) {
  return choose(b, with_zero(b, "GT", class, x), constant_like(b, x, 1),
                choose(b, with_zero(b, "LT", class, x), constant_like(b, x, -1), x));
}

// As in Python, it has the divisor's sign.
static Value floor_remainder(Builder *b, Class class, const Value *x) {
  Value rest = apply_directly(b, "remainder", class, x);
  Value differs =
      apply(b, "arith.xori", with_zero(b, "LT", class, rest), with_zero(b, "LT", class, x[1]));
  return choose(b, bit_and(b, differs, with_zero(b, "NE", class, rest)),
                apply_directly(b, "add", class, (Value[]){rest, x[1]}), rest);
}

static Value floor_divide(Builder *b, Class class, const Value *x) {
  return apply(b, class == AS_SIGNED ? "arith.floordivsi" : "arith.divui", x[0], x[1]);
}

// Division by 0 gives what XLA's does.
static Value apply_to_integers(Builder *b, const char *name, Class class, const Value *x) {
  if (strcmp(name, "not") == 0)
    return apply(b, "arith.xori", x[0], constant_like(b, x[0], class == AS_TRUTH ? 1 : -1));
  Value direct = apply_directly(b, name, class, x);
  if (class == AS_TRUTH)
    return direct;
  if (strcmp(name, "negate") == 0)
    return apply(b, "arith.subi", constant_like(b, x[0], 0), x[0]);
  if (strcmp(name, "floor_divide") == 0)
    return floor_divide(b, class, x);
  if (strcmp(name, "divide") == 0)
    return choose(b, with_zero(b, "EQ", class, x[1]), constant_like(b, direct, -1), direct);
  if (strcmp(name, "remainder") == 0)
    return choose(b, with_zero(b, "EQ", class, x[1]), x[0], direct);
  return direct;
}

Value elementwise_apply(Builder *b, const char *name, const Element *element, const Value *x) {
  if (strcmp(name, "select") == 0)
    return choose(b, x[0], x[1], x[2]);
  if (!elementwise_knows(element))
    return (Value){0};
  Class class = class_of(element);
  bool is_real = class != AS_COMPLEX && class != AS_TRUTH;
  if (is_real && strcmp(name, "sign") == 0)
    return sign_of(b, class, x[0]);
  if (is_real && strcmp(name, "floor_remainder") == 0)
    return floor_remainder(b, class, x);
  if (class != AS_COMPLEX && strcmp(name, "clamp") == 0)
    return apply_directly(b, "minimum", class,
                          (Value[]){apply_directly(b, "maximum", class, x), x[2]});
  if (class == AS_FLOAT && strcmp(name, "is_finite") == 0)
    return BUILD(b, "math.isfinite", .operands = {x[0]}, .type = int_type(b, 1));
  return element->kind == ELEMENT_FLOAT ? apply_directly(b, name, class, x)
                                        : apply_to_integers(b, name, class, x);
}

Value elementwise_cast(Builder *b, Value x, const Element *from, const Element *to) {
  if (mlirTypeEqual(from->type, to->type))
    return x;
  if (!elementwise_knows(from) || !elementwise_knows(to) || from->parts == 2 || to->parts == 2)
    return (Value){0};
  Class source = class_of(from), target = class_of(to);
  MlirType type = map_signless(to->type), single = mlirF32TypeGet(b->context);
  if (target == AS_TRUTH)
    return with_zero(b, "NE", source, x);
  if (source != AS_FLOAT)
    return target == AS_FLOAT
               ? convert(b, source == AS_SIGNED ? "arith.sitofp" : "arith.uitofp", x, type)
               : resize(b, x, type, source == AS_SIGNED);
  if (target != AS_FLOAT)
    return convert(b, target == AS_SIGNED ? "arith.fptosi" : "arith.fptoui", x, type);
  // Neither of two narrow formats need hold the other.
  if (element_is_narrow_float(from))
    x = convert(b, "arith.extf", x, single);
  return convert(b, to->bits > max64(from->bits, 32) ? "arith.extf" : "arith.truncf", x, type);
}

Value elementwise_zero(Builder *b, const Element *element) {
  Value zero = constant(b, map_signless(element->part_type), 0);
  return element->parts == 1
             ? zero
             : BUILD(b, "complex.create", .operands = {zero, zero}, .type = element->type);
}

Value elementwise_convert(Builder *b, Value tensor, MlirType element) {
  Element from = element_of_value(tensor), to = element_of_type(element);
  if (mlirTypeEqual(from.type, element))
    return tensor;
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, tensor, sizes);
  GenericInput input = map_align(tensor, rank, sizes);
  Map map = map_begin(b, rank, sizes, element, 1, &input);
  Value converted = elementwise_cast(b, map.elements[0], &from, &to);
  Value result = map_end(b, &map, converted);
  return converted.ptr ? result : converted;
}

Value elementwise_count(Builder *b, int rank, const Value *sizes, int dimension, MlirType element) {
  Element from = element_of_type(int_type(b, 64)), to = element_of_type(element);
  Map map = map_begin(b, rank, sizes, element, 0, NULL);
  Value count =
      elementwise_cast(b, resize(b, generic_coordinate(b, dimension), from.type, true), &from, &to);
  Value result = map_end(b, &map, count);
  return count.ptr ? result : count;
}

Value elementwise_zeros(Builder *b, int rank, const Value *sizes, MlirType type) {
  Element element = element_of_type(type);
  MlirType tensor = type_of_sizes(rank, sizes, type);
  if (mlirShapedTypeHasStaticShape(tensor) && element.parts == 1)
    return constant(b, tensor, 0);
  return map_bitcast(b, build_splat(b, rank, sizes, elementwise_zero(b, &element)), type);
}

bool elementwise_import_conversion(Import *import) {
  MlirType element = ir_element_type(import->declared);
  import->results[0] = elementwise_convert(&import->b, import->tensors[0], element);
  return import->results[0].ptr ||
         LEAVE(import, "it converts %s to %s",
               ir_type_text(ir_element_type(type_of(import->tensors[0]))).chars,
               ir_type_text(element).chars);
}

bool elementwise_import(Import *import, const char *name, int count, const Value *operands,
                        Element working) {
  Builder *b = &import->b;
  Element result = element_of_type(ir_element_type(import->declared));
  Value sizes[MAX_RANK];
  GenericInput inputs[MOST_IMPORTED_OPERANDS];
  int rank = 0;
  for (int i = 0; i < count; i++)
    map_widen(b, operands[i], &rank, sizes);
  for (int i = 0; i < count; i++)
    inputs[i] = map_align(operands[i], rank, sizes);
  Map map = map_begin(b, rank, sizes, result.type, count, inputs);
  bool ok = true;
  for (int i = strcmp(name, "select") == 0; i < count; i++) {
    Element own = element_of_value(operands[i]);
    map.elements[i] = elementwise_cast(b, map.elements[i], &own, &working);
    ok &= map.elements[i].ptr != NULL;
  }
  Value made = ok ? elementwise_apply(b, name, &working, map.elements) : (Value){0};
  if (made.ptr && result.bits > 1)
    made = elementwise_cast(b, made, &working, &result);
  import->results[0] = map_end(b, &map, made);
  return made.ptr || LEAVE(import, "on %s it has no equal in upstream's arithmetic",
                           ir_type_text(working.type).chars);
}

bool elementwise_import_meaning(Import *import) {
  int count = (int)mlirOperationGetNumOperands(import->source);
  return elementwise_import(import, import->row->meaning, count, import->tensors,
                            element_of_value(import->tensors[count - 1]));
}
