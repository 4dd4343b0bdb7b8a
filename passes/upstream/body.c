#include "passes/upstream/body.h"

#include "dialect/upstream.h"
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
  for (int i = 0; i < op->operands; i++)
    if (!structured_has_tensor(op, i) && structured_reads(op, i))
      capture(l, &body, ir_operand(op->op, i));
  FOR_EACH_BLOCK(block, op->op)
    FOR_EACH_OP(inner, block) {
      body.reads_coordinates |= ir_is(inner, "linalg.index");
      for (intptr_t i = 0; i < mlirOperationGetNumOperands(inner); i++)
        if (!is_inside(block, ir_operand(inner, i)) &&
            !table_find(&body.values, ir_operand(inner, i).ptr))
          capture(l, &body, ir_operand(inner, i));
    }
  return body;
}

void body_destroy(Body *body) { table_destroy(&body->values, NULL); }

static Scalar read_known(Lowering *l, const Body *body, Value value) {
  Builder *b = l->b;
  const Known *known = table_find(&body->values, value.ptr);
  if (!known) { // memory ran out, which fails the lowering
    Element element = element_of_value(value);
    Value zero = constant(b, storage_type(b, &element), 0);
    return (Scalar){.element = element, .parts = {zero, zero}};
  }
  return known->box.ptr ? scalar_load(b, known->scalar.element, known->box, number(b, 0))
                        : known->scalar;
}

static Scalar read_operand(Lowering *l, const Body *body, int which, const Scalar *operands) {
  return structured_has_tensor(body->op, which)
             ? operands[which]
             : read_known(l, body, ir_operand(body->op->op, which));
}

static Scalar read_value(Lowering *l, const Body *body, Value value, const Scalar *operands) {
  return mlirValueIsABlockArgument(value) && is_inside(ir_first_block(body->op->op), value)
             ? read_operand(l, body, (int)mlirBlockArgumentGetArgNumber(value), operands)
             : read_known(l, body, value);
}

Scalar body_emit(Lowering *l, Body *body, const Scalar *operands, const Value *loops) {
  Scalar read[MAX_SCALAR_OPERANDS] = {0};
  if (!body->op->maps.ptr) {
    for (int i = 0; i < body->op->operands; i++)
      read[i] = read_operand(l, body, i, operands);
    return scalar_ops_emit(l->b, body->op->op, read);
  }
  FOR_EACH_OP(op, ir_first_block(body->op->op)) {
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
      read[i] = read_value(l, body, ir_operand(op, i), operands);
    if (!ir_is(op, "linalg.yield"))
      ((Known *)lowering_record(l, &body->values, ir_result(op).ptr))->scalar =
          ir_is(op, "linalg.index") ? scalar_of_native(l->b, loops[upstream_integer(op, "dim")])
                                    : scalar_ops_emit(l->b, op, read);
  }
  return read[0];
}
