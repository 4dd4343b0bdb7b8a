#include "passes/upstream/admit.h"

#include "dialect/support.h"
#include "dialect/types.h"
#include "passes/emit/stock_passes.h"
#include "passes/emit/tensors.h"
#include "passes/ops/structured.h"
#include "passes/upstream/softmax.h"

static bool check_limits(MlirOperation op, Error *error) {
  bool ok = true;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    ok = ok && type_check_limits(type_of(ir_operand(op, i)), error);
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    ok = ok && type_check_limits(type_of(mlirOperationGetResult(op, i)), error);
  return ok;
}

static bool check_op(MlirOperation op, Backend backend, Error *error) {
  if (!support_check(op, backend, error) || !check_limits(op, error))
    return false;
  const UpstreamOp *row = support_find(op);
  Structured structured;
  if (!row || row->family != FAMILY_STRUCTURED)
    return true;
  if (!structured_decode(op, &structured))
    return FAIL(error, "has %d loops, which is past the limit of %d", structured.loops, MAX_RANK);
  return backend == ON_CPU || structured_is_nest(&structured) ||
         FAIL_AS(
             error, ERROR_UNSUPPORTED,
             "cannot be compiled for a GPU unless it has one result, indexing maps that compute "
             "nothing, only arithmetic in its body, and at most %d operands; use the cpu back end",
             MAX_STRUCTURED_OPERANDS);
}

// Gives the first op that is refused, or null. Scalar code outside a linalg op runs on the host.
static MlirOperation find_refused(MlirOperation root, Backend backend, Error *error) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      Backend runs_on = touches_tensors(op) || ir_in_dialect(root, "linalg") ? backend : ON_CPU;
      // An op in a body may be why the body's op is refused.
      bool is_body_first = support_find(op) && ir_in_dialect(op, "linalg");
      if (!is_body_first && !check_op(op, runs_on, error))
        return op;
      MlirOperation inner = find_refused(op, backend, error);
      if (inner.ptr)
        return inner;
      if (is_body_first && !check_op(op, runs_on, error))
        return op;
    }
  return (MlirOperation){0};
}

static bool check_function(MlirOperation function, Backend backend) {
  Error error = {0};
  if (!find_refused(function, backend, &error).ptr)
    return true;
  // An op that nothing reads need not be one that we know.
  erase_dead_ops(function);
  MlirOperation refused = find_refused(function, backend, &error);
  return !refused.ptr || ir_report(refused, &error);
}

static void replace_op(MlirOperation op, const Value *results) {
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(op, i), results[i]);
  mlirOperationDestroy(op);
}

static void split_sincos(MlirOperation op) {
  Builder b = builder_before(op);
  Value angle = ir_operand(op, 0),
        sine = BUILD(&b, "math.sin", .operands = {angle}, .type = type_of(angle));
  replace_op(op,
             (Value[]){sine, BUILD(&b, "math.cos", .operands = {angle}, .type = type_of(angle))});
}

static MlirAttribute iterator_types(Builder *b, const Structured *op) {
  MlirAttribute kinds[MAX_RANK];
  int rank = rank_of(ir_operand(op->op, op->inputs));
  for (int loop = 0; loop < op->loops; loop++) {
    bool is_parallel = false;
    for (int d = 0; d < rank; d++)
      is_parallel |= mlirAffineExprIsFunctionOfDim(structured_position(op, op->inputs, d), loop);
    kinds[loop] = mlirAttributeParseGet(
        b->context, ir_string(is_parallel ? "#linalg.iterator_type<parallel>"
                                          : "#linalg.iterator_type<reduction>"));
  }
  return mlirArrayAttrGet(b->context, op->loops, kinds);
}

// A named op would print without its body, whose arithmetic we replace.
static void generalise(const Structured *op) {
  Builder b = builder_before(op->op);
  Value operands[MAX_LISTED] = {0};
  for (int i = 0; i < op->operands; i++)
    operands[i] = ir_operand(op->op, i);
  MlirOperation generic = CREATE(&b, "linalg.generic", .more = operands, .more_count = op->operands,
                                 .type = type_of(ir_result(op->op)), .regions = 1,
                                 .attributes = {SEGMENTS(&b, op->inputs, 1),
                                                {"indexing_maps", op->maps},
                                                {"iterator_types", iterator_types(&b, op)}});
  mlirRegionTakeBody(mlirOperationGetFirstRegion(generic), mlirOperationGetFirstRegion(op->op));
  replace_op(op->op, (Value[]){ir_result(generic)});
}

static bool hides_its_body(const Structured *op) {
  return op->maps.ptr && !ir_is(op->op, "linalg.generic") && !ir_is(op->op, "linalg.reduce") &&
         !ir_is(op->op, "linalg.map") && op->operands <= MAX_LISTED &&
         op->operands == op->inputs + 1 && !structured_is_nest(op);
}

static void rewrite_under(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      Structured structured;
      rewrite_under(op);
      if (ir_is(op, "math.sincos"))
        split_sincos(op);
      else if (ir_is(op, "linalg.softmax"))
        softmax_decompose(op);
      else if (ir_in_dialect(op, "linalg") && structured_decode(op, &structured) &&
               hides_its_body(&structured))
        generalise(&structured);
    }
}

bool admit_ops(MlirOperation module, Backend backend) {
  FOR_EACH_OP(function, ir_first_block(module))
    if (!check_function(function, backend))
      return false;
  bool has_affine = false;
  FOR_EACH_OP_UNDER(op, module)
  has_affine |= ir_in_dialect(op, "affine");
  rewrite_under(module);
  // Its divisions become arith's, which do not trap here.
  return !has_affine || run_stock_passes(module, ADMIT_PASSES);
}
