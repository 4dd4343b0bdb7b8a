#include "passes/upstream/body.h"

#include "passes/emit/scalar_ops.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"

typedef struct {
  Scalar scalar;
  Value box; // holds a value from outside that is too wide for a kernel's argument
} Known;

static bool is_inside(MlirBlock block, Value value) {
  MlirOperation producer = ir_producer(value);
  return mlirBlockEqual(block, producer.ptr ? mlirOperationGetBlock(producer)
                                            : mlirBlockArgumentGetOwner(value));
}

static void capture(Lowering *l, Body *body, Value value) {
  Known *known = lowering_record(l, &body->values, value.ptr);
  known->scalar = scalar_of_native(l->b, value);
  if (known->scalar.element.bits > 64) {
    Buffer box = values_box(l, value);
    known->box = buffer_view(l->b, &box);
  }
}

Body body_create(Lowering *l, const Structured *op) {
  Body body = {.op = op, .values = TABLE_OF(Known)};
  FOR_EACH_BLOCK(block, op->op)
    FOR_EACH_OP(inner, block)
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(inner); i++)
        if (!is_inside(block, ir_operand(inner, i)) &&
            !table_find(&body.values, ir_operand(inner, i).ptr))
          capture(l, &body, ir_operand(inner, i));
  return body;
}

static Scalar read_value(Lowering *l, const Body *body, Value value, const Scalar *operands) {
  Builder *b = l->b;
  if (mlirValueIsABlockArgument(value) && is_inside(ir_first_block(body->op->op), value))
    return operands[mlirBlockArgumentGetArgNumber(value)];
  const Known *known = table_find(&body->values, value.ptr);
  if (!known) { // memory ran out, which fails the lowering
    Element element = element_of_value(value);
    Value zero = constant(b, storage_type(b, &element), 0);
    return (Scalar){.element = element, .parts = {zero, zero}};
  }
  return known->box.ptr ? scalar_load(b, known->scalar.element, known->box, number(b, 0))
                        : known->scalar;
}

Scalar body_emit(Lowering *l, Body *body, const Scalar *operands) {
  if (!body->op->maps.ptr)
    return scalar_ops_emit(l->b, body->op->op, operands);
  Scalar read[MAX_SCALAR_OPERANDS] = {0};
  FOR_EACH_OP(op, ir_first_block(body->op->op)) {
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      read[i] = read_value(l, body, ir_operand(op, i), operands);
    if (!ir_is(op, "linalg.yield"))
      ((Known *)lowering_record(l, &body->values, ir_result(op).ptr))->scalar =
          scalar_ops_emit(l->b, op, read);
  }
  table_destroy(&body->values, NULL);
  return read[0];
}
