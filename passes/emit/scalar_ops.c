#include "passes/emit/scalar_ops.h"

#include "dialect/support.h"
#include "passes/emit/numbers.h"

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

// The op itself, without the flags that would let LLVM give another result.
static void emit_upstreams(Operation *o) {
  Builder *b = o->b;
  const Element *element = &o->result.element;
  Value operands[MAX_SCALAR_OPERANDS] = {0};
  intptr_t count = mlirOperationGetNumOperands(o->op);
  for (intptr_t i = 0; i < count; i++)
    operands[i] = to_upstream(b, &o->operands[i]);
  bool is_narrow = element_is_narrow_float(element);
  Value result = is_narrow && is(o, "arith.truncf")
                     ? float_round_to_odd(b, operands[0])
                     : BUILD(b, o->name, .more = operands, .more_count = count,
                             .type = computed_as(b, element).type,
                             .attributes = {{"predicate", ir_attribute(o->op, "predicate")}});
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
