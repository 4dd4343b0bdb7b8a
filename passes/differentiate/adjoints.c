#include "passes/differentiate/adjoints.h"

#include "dialect/types.h"
#include "passes/differentiate/bags.h"
#include "passes/differentiate/slices.h"
#include "passes/ops/bodies.h"
#include "passes/ops/marks.h"

#include <inttypes.h>

static Value first_operand(const Tape *tape) { return ir_operand(tape->op, 0); }

static bool has_form(const Tape *tape, const char *wanted) {
  MlirAttribute form = ir_attribute(tape->op, GRADIENT_FORM);
  return form.ptr && mlirAttributeIsAString(form) &&
         mlirStringRefEqual(mlirStringAttrGetValue(form), ir_string(wanted));
}

static bool wants_sparse(const Tape *tape, const GatherOp *op) {
  if (has_form(tape, "sparse") || has_form(tape, "dense"))
    return has_form(tape, "sparse");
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

static bool pass_gradient(Tape *tape, GatherOp op, Value gradient) {
  Value target = op.operands[ROLE_GRAD];
  if (op.accumulates)
    tape_add(tape, op.operands[ROLE_DATA], gradient);
  if (!tape_varies(tape, target))
    return true;
  if (op.has_padding)
    return FAIL(&tape->error, "has no gradient of its own with padding");
  op.kind = op_kind(op.kind->adjoint);
  op.accumulates = false;
  op.operands[ROLE_GRAD].ptr = NULL;
  op.operands[ROLE_DATA] = gradient;
  return add_op(tape, target, &op);
}

static bool pass_gather(Tape *tape, GatherOp op, Value gradient) {
  if (!op.kind->adjoint)
    return FAIL(&tape->error, "has no gradient");
  if (has_form(tape, "none"))
    return FAIL(&tape->error,
                "has no gradient here: its producer's scales rows by their frequency");
  if (op_has(&op, ROLE_GRAD))
    return pass_gradient(tape, op, gradient);
  if (!bags_pass_to_weights(tape, &op, gradient))
    return false;
  if (!tape_varies(tape, op.operands[ROLE_DATA]))
    return true;
  // A bag's gradient is spread over its indices, and from there is a take's.
  op.operands[ROLE_GRAD] = op_has_bags(&op) ? bags_spread(tape, &op, gradient) : gradient;
  op.operands[ROLE_OFFSETS].ptr = op.operands[ROLE_WEIGHTS].ptr = NULL;
  op.reduction = REDUCE_SUM;
  op.is_wide = false;
  if (!op_has(&op, ROLE_GRAD))
    return false;
  if (wants_sparse(tape, &op))
    return add_sparse(tape, op);
  op.kind = op_kind(op.kind->adjoint);
  return add_op(tape, op.operands[ROLE_DATA], &op);
}

static bool pass_unchanged(Tape *tape, Value gradient) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(tape->op); i++)
    tape_add(tape, ir_operand(tape->op, i), gradient);
  return true;
}

static Value operand_like(Tape *tape, int which, Value gradient) {
  Value operand = ir_operand(tape->op, which);
  return mlirTypeIsATensor(type_of(operand)) ? build_cast(&tape->b, operand, type_of(gradient))
                                             : operand;
}

static Value negated(Builder *b, Value x) {
  return BUILD(b, "arith.negf", .operands = {x}, .type = type_of(x));
}

static bool pass_product(Tape *tape, Value gradient) {
  for (int i = 0; i < 2; i++)
    if (tape_varies(tape, ir_operand(tape->op, i)))
      tape_add(tape, ir_operand(tape->op, i),
               apply(&tape->b, "arith.mulf", gradient, operand_like(tape, 1 - i, gradient)));
  return true;
}

static bool pass_quotient(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  Value divisor = operand_like(tape, 1, gradient),
        scaled = apply(b, "arith.divf", gradient, divisor);
  Value quotient = apply(b, "arith.divf", operand_like(tape, 0, gradient), divisor);
  tape_add(tape, first_operand(tape), scaled);
  tape_add(tape, ir_operand(tape->op, 1), negated(b, apply(b, "arith.mulf", scaled, quotient)));
  return true;
}

// The last operand is the one that is subtracted, or negated.
static bool pass_difference(Tape *tape, Value gradient) {
  intptr_t last = mlirOperationGetNumOperands(tape->op) - 1;
  for (intptr_t i = 0; i <= last; i++)
    tape_add(tape, ir_operand(tape->op, i), i == last ? negated(&tape->b, gradient) : gradient);
  return true;
}

static bool pass_reshape(Tape *tape, Value gradient) {
  tape_add_reshaped(tape, first_operand(tape), gradient);
  return true;
}

static bool pass_from_elements(Tape *tape, Value gradient) {
  Builder *b = &tape->b;
  intptr_t count = mlirOperationGetNumOperands(tape->op);
  Value flat = build_reshape(b, gradient, 1, (Value[]){number(b, count)});
  for (intptr_t i = 0; i < count; i++)
    tape_add(tape, ir_operand(tape->op, i), build_extract(b, flat, (Value[]){number(b, i)}));
  return true;
}

static bool pass_transpose(Tape *tape, Value gradient) {
  if (!body_only_copies(tape->op))
    return FAIL(&tape->error, "cannot be differentiated: its body is not a plain copy");
  MlirAttribute order = ir_attribute(tape->op, "permutation");
  int64_t back[MAX_RANK];
  for (int d = 0; d < rank_of(gradient); d++)
    back[mlirDenseI64ArrayGetElement(order, d)] = d;
  tape_add(tape, first_operand(tape), build_transpose(&tape->b, gradient, back));
  return true;
}

// For a scalar, or a tensor of rank 0, that met every element.
static bool add_total(Tape *tape, Value operand, Value gradient) {
  Builder *b = &tape->b;
  Value sizes[MAX_RANK];
  Value count = product(b, sizes, 0, build_sizes(b, gradient, sizes));
  Value total = tape_sum_along(tape, build_reshape(b, gradient, 1, &count), 0);
  if (!total.ptr)
    return false;
  if (mlirTypeIsATensor(type_of(operand)))
    tape_add_reshaped(tape, operand, total);
  else
    tape_add(tape, operand, build_extract(b, total, (Value[]){number(b, 0)}));
  return true;
}

static bool pass_linalg_add(Tape *tape, Value gradient) {
  if (!body_only_adds(tape->op))
    return FAIL(&tape->error, "cannot be differentiated: its body is not a plain addition");
  for (int i = 0; i < 2; i++) {
    Value operand = ir_operand(tape->op, i);
    if (rank_of(operand) == rank_of(gradient))
      tape_add(tape, operand, gradient);
    else if (tape_varies(tape, operand) && !add_total(tape, operand, gradient))
      return false;
  }
  return true;
}

static bool check_ranks(Tape *tape) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(tape->op); i++)
    if (!type_check_rank(type_of(ir_operand(tape->op, i)), &tape->error))
      return false;
  return type_check_rank(type_of(ir_result(tape->op)), &tape->error);
}

bool adjoints_pass_on(Tape *tape, Value gradient) {
  static const struct {
    const char *name;
    bool (*pass_on)(Tape *, Value);
    bool takes_any_rank;
  } RULES[] = {
      {"tensor.cast", pass_unchanged, .takes_any_rank = true},
      {"arith.addf", pass_unchanged, .takes_any_rank = true},
      {"arith.extf", pass_unchanged, .takes_any_rank = true},
      {"arith.truncf", pass_unchanged, .takes_any_rank = true},
      {"arith.subf", pass_difference, .takes_any_rank = true},
      {"arith.negf", pass_difference, .takes_any_rank = true},
      {"arith.mulf", pass_product, .takes_any_rank = true},
      {"arith.divf", pass_quotient, .takes_any_rank = true},
      {"linalg.add", pass_linalg_add},
      {"tensor.reshape", pass_reshape},
      {"tensor.expand_shape", pass_reshape},
      {"tensor.collapse_shape", pass_reshape},
      {"tensor.extract_slice", slices_pass_extract_slice},
      {"tensor.insert_slice", slices_pass_insert_slice},
      {"tensor.extract", slices_pass_extract},
      {"tensor.from_elements", pass_from_elements},
      {"tensor.concat", slices_pass_concat},
      {"linalg.transpose", pass_transpose},
  };
  GatherOp op;
  if (op_decode(tape->op, &op))
    return pass_gather(tape, op, gradient);
  if (ir_is(tape->op, "gather.dequantize"))
    return FAIL(&tape->error,
                "has scales or biases that depend on a data argument, and those have no gradient");
  for (int i = 0; i < COUNT_OF(RULES); i++)
    if (ir_is(tape->op, RULES[i].name))
      return (RULES[i].takes_any_rank || check_ranks(tape)) && RULES[i].pass_on(tape, gradient);
  return FAIL(&tape->error, "cannot be differentiated: only gather ops, arith's plain arithmetic "
                            "and casts, and the shape-moving ops can");
}
