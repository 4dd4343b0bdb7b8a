#include "passes/upstream/elementwise_ops.h"

#include "passes/emit/scalars.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "passes/upstream/body.h"
#include "passes/upstream/fusion.h"
#include "passes/upstream/loops.h"
#include "passes/upstream/structured.h"

#include <stdlib.h>

typedef struct {
  Structured op;
  Value extents[MAX_RANK]; // by loop
  Value sizes[MAX_RANK];   // by dimension of the result
  Buffer result;
  int fused_count;
  Fused fused[MAX_ACCESSES];           // in the order of the program
  const Fused *fused_at[MAX_ACCESSES]; // by operand
} Elementwise;

// How an operand is read along the dimensions of the result.
static Access access_of(Builder *b, const Elementwise *e, int which, const Buffer *operand) {
  const Structured *op = &e->op;
  Value sizes[MAX_RANK];
  for (int d = 0; d < operand->rank; d++) {
    int loop = structured_loop_of(op, which, d);
    sizes[d] = loop >= 0 ? e->extents[loop] : operand->sizes[d];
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

static bool get_input(Lowering *l, const Elementwise *e, int which, Buffer *out_buffer) {
  Value operand = ir_operand(l->op, which);
  if (structured_has_tensor(&e->op, which))
    return (e->fused_at[which] ? values_get_shape : values_get)(l, operand, out_buffer);
  *out_buffer = values_box(l, operand);
  return true;
}

static bool plan_fused_takes(Lowering *l, Elementwise *e) {
  for (;;) {
    int next = -1;
    MlirOperation first = {0};
    for (int i = 0; i < e->op.inputs; i++) {
      MlirOperation producer = ir_producer(ir_operand(l->op, i));
      if (!e->fused_at[i] && fusion_is_deferred(l, producer) &&
          (next < 0 || fusion_is_earlier(l, producer, first))) {
        next = i;
        first = producer;
      }
    }
    if (next < 0)
      return true;
    e->fused_at[next] = &e->fused[e->fused_count];
    if (!fusion_plan(l, first, &e->fused[e->fused_count++]))
      return false;
  }
}

static Scalar load_operand(Lowering *l, const Elementwise *e, const Walk *walk, int which,
                           Element element, Value memref) {
  if (!e->fused_at[which])
    return scalar_load(l->b, element, memref, walk_position(l->b, walk, which));
  Scalar scalar = {.element = element};
  fusion_load(l, e->fused_at[which], walk, which, scalar.parts);
  return scalar;
}

static bool emit_body(Lowering *l, const Elementwise *e) {
  Builder *b = l->b;
  const Structured *op = &e->op;
  int output = op->operands;
  Walk walk = {.rank = op->loops, .count = output + 1};
  Element elements[MAX_ACCESSES] = {0};
  Value views[MAX_ACCESSES] = {0};
  Scalar scalars[MAX_ACCESSES] = {0};
  for (int d = 0; d < op->loops; d++)
    walk.sizes[d] = e->sizes[d];
  walk.accesses[output] = access_compact(b, op->loops, e->sizes);
  for (int i = 0; i < op->operands; i++) {
    Buffer operand;
    walk.accesses[i] = walk.accesses[output];
    if (!structured_reads(op, i))
      continue;
    if (!get_input(l, e, i, &operand))
      return false;
    elements[i] = operand.element;
    walk.accesses[i] = access_of(b, e, i, &operand);
    if (!e->fused_at[i])
      views[i] = buffer_view(b, &operand);
    else if (walk.least_column_dimension < e->fused_at[i]->first_row_dimension)
      walk.least_column_dimension = e->fused_at[i]->first_row_dimension;
  }
  lowering_mark_module(l, HAS_SCALAR_OPS);
  Value target = buffer_view(b, &e->result);
  Body body = body_create(l, op);
  walk_prepare(b, &walk);
  EMIT_GRID(l, "elementwise", walk.grid) {
    for (int i = 0; i < op->operands; i++)
      if (structured_reads(op, i))
        scalars[i] = load_operand(l, e, &walk, i, elements[i], views[i]);
    Value position = walk_position(b, &walk, output);
    if (l->target->grid_result) {
      Buffer written = e->result;
      written.bytes = l->target->grid_result(l, &walk.grid, &e->result, &position);
      target = buffer_view(b, &written);
    }
    Scalar computed = body_emit(l, &body, scalars);
    scalar_store(b, &computed, target, position);
  }
  fusion_report(l, e->fused, e->fused_count, walk.grid.met_bad_index);
  return true;
}

static bool emit(Lowering *l, Elementwise *e) {
  Structured *op = &e->op;
  if (!structured_decode(l->op, op) || !plan_fused_takes(l, e) ||
      !loops_find_extents(l, op, e->extents))
    return false;
  for (int d = 0; d < op->loops; d++)
    e->sizes[d] = e->extents[structured_loop_of(op, op->inputs, d)];
  if (!values_create_result(l, 0, op->loops, e->sizes, &e->result))
    return false;
  int moved = structured_moved_operand(op);
  Buffer source;
  if (moved < 0)
    return emit_body(l, e);
  if (!get_input(l, e, moved, &source))
    return false;
  Access to = access_compact(l->b, op->loops, e->sizes), from = access_of(l->b, e, moved, &source);
  walk_move(l, op->loops, e->sizes, &e->result, &to, &source, &from);
  return true;
}

static bool lower(Lowering *l) {
  Elementwise *e = calloc(1, sizeof *e);
  bool ok = e ? emit(l, e) : FAIL_FOR_MEMORY(&l->error);
  free(e);
  return ok;
}

OpLowering elementwise_ops_lowering(MlirOperation op) {
  Structured structured;
  return structured_decode(op, &structured) && structured_is_elementwise(&structured) ? lower
                                                                                      : NULL;
}
