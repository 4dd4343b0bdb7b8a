#include "passes/differentiate/adjoints.h"

#include "dialect/types.h"
#include "passes/ops/marks.h"

#include <inttypes.h>

static Value first_operand(const Tape *tape) { return ir_operand(tape->op, 0); }

static bool wants_sparse(const Tape *tape, const GatherOp *op) {
  MlirAttribute form = ir_attribute(tape->op, GRADIENT_FORM);
  if (form.ptr && mlirAttributeIsAString(form))
    return mlirStringRefEqual(mlirStringAttrGetValue(form), ir_string("sparse"));
  return tape->wants_sparse && mlirValueIsABlockArgument(op->operands[ROLE_DATA]);
}

static bool add_sparse(Tape *tape, GatherOp op) {
  if (!op.kind->sparse_adjoint)
    return FAIL(&tape->error, "has no sparse gradient: only a take or a bag on axis 0 has one");
  int rank = rank_of(op.operands[ROLE_DATA]);
  if (op.axis != 0 && (rank == UNRANKED || op.axis != -rank))
    return FAIL(&tape->error, "has no sparse gradient on axis %" PRId64 ": only axis 0 has one",
                op.axis);
  op.kind = op_kind(op.kind->sparse_adjoint);
  op.axis = op.batch_dims = 0;
  MlirOperation made = build_gather_inferred(&tape->b, &op, &tape->error);
  if (made.ptr)
    tape_add_sparse(tape, op.operands[ROLE_DATA], ir_result(made), mlirOperationGetResult(made, 1));
  return made.ptr;
}

static bool add_op(Tape *tape, Value target, const GatherOp *op) {
  MlirOperation made = build_gather_inferred(&tape->b, op, &tape->error);
  if (made.ptr)
    tape_add(tape, target, ir_result(made));
  return made.ptr;
}

// A bag's gradient is spread over its indices, and from there is a take's.
static bool spread(Tape *tape, GatherOp *op) {
  if (op->reduction == REDUCE_MAX)
    return FAIL(&tape->error, "has no gradient for max, only for sum and mean");
  if (op_has(op, ROLE_WEIGHTS) && tape_varies(tape, op->operands[ROLE_WEIGHTS]))
    return FAIL(&tape->error,
                "has weights that depend on a data argument, and weights have no gradient");
  GatherOp each_row = *op;
  each_row.kind = op_kind("gather.bag_spread");
  MlirOperation made = build_gather_inferred(&tape->b, &each_row, &tape->error);
  if (!made.ptr)
    return false;
  op->operands[ROLE_GRAD] = ir_result(made);
  op->operands[ROLE_OFFSETS].ptr = op->operands[ROLE_WEIGHTS].ptr = NULL;
  op->reduction = REDUCE_SUM;
  return true;
}

static bool pass_gather(Tape *tape, GatherOp op, Value gradient) {
  if (!op.kind->adjoint)
    return FAIL(&tape->error, "has no gradient");
  if (op_has(&op, ROLE_GRAD)) {
    Value target = op.operands[ROLE_GRAD];
    op.kind = op_kind(op.kind->adjoint);
    op.operands[ROLE_GRAD].ptr = NULL;
    op.operands[ROLE_DATA] = gradient;
    return add_op(tape, target, &op);
  }
  op.operands[ROLE_GRAD] = gradient;
  if (op_has_bags(&op) && !spread(tape, &op))
    return false;
  if (wants_sparse(tape, &op))
    return add_sparse(tape, op);
  op.kind = op_kind(op.kind->adjoint);
  return add_op(tape, op.operands[ROLE_DATA], &op);
}

static void pass_unchanged(Tape *tape, Value gradient) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(tape->op); i++)
    tape_add(tape, ir_operand(tape->op, i), gradient);
}

static void pass_reshape(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Value source = first_operand(tape), sizes[MAX_RANK];
  if (rank_of(source) != UNRANKED) {
    tape_add(tape, source, build_reshape(b, gradient, build_sizes(b, source, sizes), sizes));
    return;
  }
  Shape vector = shape_of_rank(1);
  Value shape = BUILD(b, "shape.shape_of", .operands = {source},
                      .type = type_of_shape(&vector, index_type(b)));
  tape_add(tape, source,
           BUILD(b, "tensor.reshape", .operands = {gradient, shape}, .type = type_of(source)));
}

static Value zeros_like(Builder *b, Value tensor) {
  Value sizes[MAX_RANK];
  return build_splat(b, build_sizes(b, tensor, sizes), sizes,
                     constant(b, ir_element_type(type_of(tensor)), 0));
}

static Window read_window(Tape *tape) {
  Slice slice;
  upstream_read_slice(tape->op, &slice);
  Window window = {slice.rank};
  for (int d = 0; d < slice.rank; d++) {
    window.offsets[d] = mixed_value(&tape->b, slice.offsets[d]);
    window.sizes[d] = mixed_value(&tape->b, slice.sizes[d]);
    window.strides[d] = mixed_value(&tape->b, slice.strides[d]);
  }
  return window;
}

static void add_within_zeros(Tape *tape, Value gradient, const Window *window) {
  Builder *b = &tape->b;
  Value small = build_reshape(b, gradient, window->rank, window->sizes);
  tape_add(tape, first_operand(tape),
           build_insert_slice(b, small, zeros_like(b, first_operand(tape)), window));
}

static void pass_extract_slice(Tape *tape, Value gradient) {
  Window window = read_window(tape);
  add_within_zeros(tape, gradient, &window);
}

static void pass_insert_slice(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Window window = read_window(tape);
  Value part = build_extract_slice(b, gradient, &window, (MlirType){0});
  pass_reshape(tape, part);
  tape_add(tape, ir_operand(tape->op, 1),
           build_insert_slice(b, zeros_like(b, part), gradient, &window));
}

static void pass_extract(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Window window = window_of_whole(b, first_operand(tape));
  for (int d = 0; d < window.rank; d++) {
    window.offsets[d] = ir_operand(tape->op, 1 + d);
    window.sizes[d] = number(b, 1);
  }
  add_within_zeros(tape, build_splat(b, window.rank, window.sizes, gradient), &window);
}

static void pass_from_elements(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  intptr_t count = mlirOperationGetNumOperands(tape->op);
  Value flat = build_reshape(b, gradient, 1, (Value[]){number(b, count)});
  for (intptr_t i = 0; i < count; i++)
    tape_add(tape, ir_operand(tape->op, i), build_extract(b, flat, (Value[]){number(b, i)}));
}

static void pass_concat(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  int along = (int)upstream_integer(tape->op, "dim");
  Value offset = number(b, 0);
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(tape->op); i++) {
    Window window = window_of_whole(b, ir_operand(tape->op, i));
    window.offsets[along] = offset;
    tape_add(tape, ir_operand(tape->op, i),
             build_extract_slice(b, gradient, &window, (MlirType){0}));
    offset = add(b, offset, window.sizes[along]);
  }
}

static void pass_transpose(Tape *tape, Value gradient) {
  MlirAttribute order = ir_attribute(tape->op, "permutation");
  int64_t back[MAX_RANK];
  for (int d = 0; d < rank_of(gradient); d++)
    back[mlirDenseI64ArrayGetElement(order, d)] = d;
  tape_add(tape, first_operand(tape), build_transpose(&tape->b, gradient, back));
}

static void pass_linalg_add(Tape *tape, Value gradient) {
  tape_add(tape, ir_operand(tape->op, 0), gradient);
  tape_add(tape, ir_operand(tape->op, 1), gradient);
}

bool adjoints_pass_on(Tape *tape, Value gradient) {
  static const struct {
    const char *name;
    void (*pass_on)(Tape *, Value);
  } RULES[] = {
      {"tensor.cast", pass_unchanged},
      {"arith.addf", pass_unchanged},
      {"linalg.add", pass_linalg_add},
      {"tensor.reshape", pass_reshape},
      {"tensor.expand_shape", pass_reshape},
      {"tensor.collapse_shape", pass_reshape},
      {"tensor.extract_slice", pass_extract_slice},
      {"tensor.insert_slice", pass_insert_slice},
      {"tensor.extract", pass_extract},
      {"tensor.from_elements", pass_from_elements},
      {"tensor.concat", pass_concat},
      {"linalg.transpose", pass_transpose},
  };
  GatherOp op;
  if (op_decode(tape->op, &op))
    return pass_gather(tape, op, gradient);
  for (int i = 0; i < COUNT_OF(RULES); i++)
    if (ir_is(tape->op, RULES[i].name)) {
      RULES[i].pass_on(tape, gradient);
      return true;
    }
  return FAIL(&tape->error,
              "cannot be differentiated: only gather ops, additions and the shape-moving ops can");
}
