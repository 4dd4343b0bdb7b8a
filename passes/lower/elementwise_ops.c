// Ops that compute each element of one result on its own: arith on tensors, and linalg ops with no
// reduction, such as transpose and broadcast.
#include "dialect/types.h"
#include "passes/lower/buffers.h"
#include "passes/lower/checks.h"
#include "passes/lower/numbers.h"
#include "passes/lower/ops.h"
#include "passes/lower/structured.h"
#include "passes/lower/walk.h"

// arith.addf takes every float that gradients do, so it goes the way of their sums.
static bool lower_sum(Lowering *l) {
  Builder *b = l->b;
  Buffer x, y, result;
  if (!values_get(l, ir_operand(l->op, 0), &x) || !values_get(l, ir_operand(l->op, 1), &y))
    return false;
  if (x.rank != y.rank)
    return FAIL(&l->error, "the operands have ranks %d and %d", x.rank, y.rank);
  check_same_sizes(l, "the operands have shapes %s and %s", x.rank, x.sizes, y.sizes);
  if (!values_create_result(l, 0, x.rank, x.sizes, &result))
    return false;
  const Element *element = &x.element;
  Value left = buffer_view(b, &x), right = buffer_view(b, &y), target = buffer_view(b, &result);
  Grid grid = {.rows = number(b, 1), .columns = buffer_count(b, &result)};
  EMIT_GRID(l, "add", grid) {
    Value sum = number_plus(b, number_widen(b, element, load(b, left, grid.column, 0)),
                            number_widen(b, element, load(b, right, grid.column, 0)));
    store(b, number_narrow(b, element, sum), target, grid.column);
  }
  return true;
}

// Finds each loop's extent, and checks that all operands agree on it.
static bool find_extents(Lowering *l, const Structured *op, Value *out_extents) {
  for (int loop = 0; loop < op->loops; loop++)
    out_extents[loop].ptr = NULL;
  for (int i = 0; i < op->operands; i++) {
    Buffer operand = {0};
    if (mlirTypeIsATensor(type_of(ir_operand(l->op, i))) &&
        !values_get_shape(l, ir_operand(l->op, i), &operand))
      return false;
    for (int d = 0; d < operand.rank; d++) {
      int loop = structured_loop_of(op, i, d);
      Value size = operand.sizes[d];
      if (loop == FIRST_ONLY)
        CHECK(l, is(l->b, size, GREATER, 0), "dimension %d of operand %d is empty", number(l->b, d),
              number(l->b, i));
      else if (loop >= 0 && out_extents[loop].ptr)
        CHECK(l, compare(l->b, size, EQUAL, out_extents[loop]),
              "dimension %d of operand %d is %d, but must be %d", number(l->b, d), number(l->b, i),
              size, out_extents[loop]);
      else if (loop >= 0)
        out_extents[loop] = size;
    }
  }
  return true;
}

bool elementwise_ops_check_shapes(Lowering *l) {
  Structured op;
  Value extents[MAX_RANK];
  return !structured_decode(l->op, &op) || find_extents(l, &op, extents);
}

// How an operand is read along the dimensions of the result.
static Access access_of(Builder *b, const Structured *op, int which, const Buffer *operand,
                        const Value *extents) {
  Value sizes[MAX_RANK];
  for (int d = 0; d < operand->rank; d++) {
    int loop = structured_loop_of(op, which, d);
    sizes[d] = loop >= 0 ? extents[loop] : operand->sizes[d];
  }
  Access own = access_compact(b, operand->rank, sizes), access = {.offset = own.offset};
  for (int d = 0; d < op->loops; d++) {
    access.strides[d] = number(b, 0);
    for (int from = 0; from < operand->rank; from++)
      if (structured_loop_of(op, which, from) == structured_loop_of(op, op->inputs, d))
        access.strides[d] = add(b, access.strides[d], own.strides[from]);
  }
  return access;
}

static bool get_input(Lowering *l, int which, Buffer *out_buffer) {
  Value operand = ir_operand(l->op, which);
  if (mlirTypeIsATensor(type_of(operand)))
    return values_get(l, operand, out_buffer);
  *out_buffer = values_box(l, operand);
  return true;
}

static bool emit_body(Lowering *l, const Structured *op, const Value *extents, const Value *sizes,
                      const Buffer *result) {
  Builder *b = l->b;
  Walk walk = {.rank = op->loops, .count = op->operands};
  Buffer operands[MAX_ACCESSES];
  Value views[MAX_ACCESSES] = {0}, scalars[MAX_ACCESSES];
  for (int d = 0; d < op->loops; d++)
    walk.sizes[d] = sizes[d];
  for (int i = 0; i < op->operands; i++) {
    operands[i] = *result;
    if (structured_reads(op, i)) {
      if (!get_input(l, i, &operands[i]))
        return false;
      views[i] = buffer_view(b, &operands[i]);
    }
    walk.accesses[i] = access_of(b, op, views[i].ptr ? i : op->inputs, &operands[i], extents);
  }
  Value target = buffer_view(b, result);
  walk_prepare(b, &walk);
  EMIT_GRID(l, "elementwise", walk.grid) {
    for (int i = 0; i < op->operands; i++)
      scalars[i] = views[i].ptr ? values_load(l, &operands[i], views[i], walk_position(b, &walk, i))
                                : (Value){0};
    values_store(b, &result->element, structured_inline_body(b, op, scalars), target,
                 walk_position(b, &walk, op->inputs));
  }
  return true;
}

static bool lower_structured(Lowering *l) {
  Structured op;
  Value extents[MAX_RANK], sizes[MAX_RANK];
  Buffer result, source;
  if (!structured_decode(l->op, &op) || !find_extents(l, &op, extents))
    return false;
  for (int d = 0; d < op.loops; d++)
    sizes[d] = extents[structured_loop_of(&op, op.inputs, d)];
  if (!values_create_result(l, 0, op.loops, sizes, &result))
    return false;
  int moved = structured_moved_operand(&op);
  if (moved < 0)
    return emit_body(l, &op, extents, sizes, &result);
  if (!get_input(l, moved, &source))
    return false;
  Access to = access_compact(l->b, op.loops, sizes);
  Access from = access_of(l->b, &op, moved, &source, extents);
  walk_move(l, op.loops, sizes, &result, &to, &source, &from);
  return true;
}

OpLowering elementwise_ops_lowering(MlirOperation op) {
  if (ir_is(op, "arith.addf") && mlirTypeIsATensor(type_of(ir_result(op)))) {
    Element element = element_of_value(ir_result(op));
    return element_is_summable(&element) ? lower_sum : NULL;
  }
  Structured structured;
  return structured_decode(op, &structured) && structured.operands <= MAX_ACCESSES &&
                 structured_is_elementwise(&structured)
             ? lower_structured
             : NULL;
}
