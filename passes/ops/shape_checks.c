#include "passes/ops/shape_checks.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/ops/sizes.h"

static bool is_a_size(Value value) {
  int64_t known;
  return is_known(value, &known) ? known >= 0 : ir_is(ir_producer(value), "tensor.dim");
}

static bool has_valid_sizes(MlirOperation op) {
  for (intptr_t i = ir_is(op, "tensor.splat"); i < mlirOperationGetNumOperands(op); i++)
    if (!is_a_size(ir_operand(op, i)))
      return false;
  return true;
}

static bool only_forgets(MlirOperation cast) {
  Shape from = type_shape(type_of(ir_operand(cast, 0))), to = type_shape(type_of(ir_result(cast)));
  return type_check_rank(type_of(ir_result(cast)), NULL) && shape_is_within(&from, &to);
}

static bool names_a_dimension(MlirOperation dim) {
  int64_t d;
  return is_known(ir_operand(dim, 1), &d) && d >= 0 && d < rank_of(ir_operand(dim, 0));
}

static bool gives_an_open_vector(MlirOperation op) {
  return rank_of(ir_result(op)) == 1 && !mlirShapedTypeHasStaticShape(type_of(ir_result(op)));
}

static bool is_static_or_scalar(Value value) {
  return !mlirTypeIsATensor(type_of(value)) || mlirShapedTypeHasStaticShape(type_of(value));
}

// Then the op's verifier has made its checks. A scalar index among the tensor dialect's operands
// is a size or a position.
static bool is_all_static(MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (!is_static_or_scalar(ir_operand(op, i)) ||
        (ir_in_dialect(op, "tensor") && mlirTypeIsAIndex(type_of(ir_operand(op, i)))))
      return false;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (!is_static_or_scalar(mlirOperationGetResult(op, i)))
      return false;
  return true;
}

static bool is_proven(MlirOperation op) {
  GatherOp gather;
  OpShapes shapes;
  if (op_decode(op, &gather)) {
    sizes_read(op, &gather, false, &shapes);
    return verify_shapes_are_proven(&gather, &shapes);
  }
  if (ir_is(op, "tensor.cast"))
    return only_forgets(op);
  if (ir_is(op, "tensor.dim"))
    return names_a_dimension(op);
  if (ir_is(op, "tensor.empty") || ir_is(op, "tensor.splat"))
    return has_valid_sizes(op);
  if (ir_is(op, "shape.shape_of"))
    return rank_of(ir_operand(op, 0)) != UNRANKED || gives_an_open_vector(op);
  if (ir_is(op, "tensor.concat") && gives_an_open_vector(op))
    return true;
  if (ir_is(op, "tensor.from_elements") || ir_is(op, "tensor.rank") || ir_is(op, "linalg.fill") ||
      ir_is(op, "arith.index_cast"))
    return true;
  return !ir_is(op, "tensor.reshape") && is_all_static(op);
}

bool is_removable(MlirOperation op) { return shim_is_dead(op) && is_proven(op); }
