// The linalg ops. The structured ones all run through their indexing maps and their body.
#include "dialect/support.h"
#include "reference/affine.h"
#include "reference/number.h"
#include "reference/points.h"

#include <inttypes.h>
#include <mlir-c/Dialect/Linalg.h>

typedef struct {
  Step *step;
  MlirAttribute maps;
  intptr_t operands, inputs;
  int loops;
  int64_t extents[MAX_RANK];
} Nest;

static MlirAffineMap map_of(const Nest *nest, intptr_t operand) {
  return mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(nest->maps, operand));
}

static bool is_broadcast(MlirAffineExpr expr) {
  return mlirAffineExprIsAConstant(expr) && mlirAffineConstantExprGetValue(expr) == 0;
}

static bool find_extents(Nest *nest) {
  for (int loop = 0; loop < nest->loops; loop++)
    nest->extents[loop] = -1;
  for (intptr_t i = 0; i < nest->operands; i++) {
    const Tensor *operand = step_operand(nest->step, i);
    for (int d = 0; d < operand->rank; d++) {
      MlirAffineExpr expr = mlirAffineMapGetResult(map_of(nest, i), d);
      if (is_broadcast(expr) && operand->sizes[d] == 0)
        return FAIL(nest->step->error, "dimension %d of operand %d is empty", d, (int)i);
      if (!mlirAffineExprIsADim(expr))
        continue;
      int64_t *extent = &nest->extents[mlirAffineDimExprGetPosition(expr)];
      if (*extent >= 0 && *extent != operand->sizes[d])
        return FAIL(nest->step->error,
                    "dimension %d of operand %d is %" PRId64 ", but must be %" PRId64, d, (int)i,
                    operand->sizes[d], *extent);
      *extent = operand->sizes[d];
    }
  }
  return true;
}

// By trying each point of the loops that the position depends on.
static bool check_reach(const Nest *nest, int operand, int d) {
  MlirAffineExpr expr = mlirAffineMapGetResult(map_of(nest, operand), d);
  int64_t size = step_operand(nest->step, operand)->sizes[d], extents[MAX_RANK];
  int64_t low = INT64_MAX, high = INT64_MIN;
  for (int loop = 0; loop < nest->loops; loop++)
    extents[loop] =
        min64(nest->extents[loop], mlirAffineExprIsFunctionOfDim(expr, loop) ? INT64_MAX : 1);
  Points points = points_of_elements(nest->loops, extents);
  while (points_next(&points, nest->step)) {
    int64_t position = affine_evaluate(expr, points.at, nest->loops);
    low = min64(low, position);
    high = max64(high, position);
  }
  return (low >= 0 && high < size) || FAIL(nest->step->error,
                                           "dimension %d of operand %d is %" PRId64
                                           ", but the loops reach from %" PRId64 " to %" PRId64,
                                           d, operand, size, low, high);
}

static bool check_computed_positions(const Nest *nest) {
  for (int i = 0; i < nest->operands; i++)
    for (int d = 0; d < step_operand(nest->step, i)->rank; d++)
      if (!mlirAffineExprIsADim(mlirAffineMapGetResult(map_of(nest, i), d)) &&
          !check_reach(nest, i, d))
        return false;
  return true;
}

static int64_t position_in(const Nest *nest, intptr_t operand, const Tensor *tensor) {
  int64_t position = 0;
  for (int d = 0; d < tensor->rank; d++)
    position = position * tensor->sizes[d] +
               affine_evaluate(mlirAffineMapGetResult(map_of(nest, operand), d), nest->step->point,
                               nest->loops);
  return position;
}

// An output operand stands for the result that is being built from it.
static Tensor *current(const Nest *nest, intptr_t operand) {
  MlirOperation op = nest->step->op;
  MlirValue value = operand < nest->inputs ? ir_operand(op, operand)
                                           : mlirOperationGetResult(op, operand - nest->inputs);
  return table_find(nest->step->values, value.ptr);
}

static bool run_point(Nest *nest) {
  MlirBlock body = ir_first_block(nest->step->op);
  for (intptr_t i = 0; i < mlirBlockGetNumArguments(body); i++) {
    const Tensor *operand = current(nest, i);
    Tensor *scalar = step_define(nest->step, mlirBlockGetArgument(body, i));
    if (!scalar ||
        !tensor_create(element_of_type(operand->element.type), 0, NULL, scalar, nest->step->error))
      return false;
    tensor_copy(scalar, 0, operand, position_in(nest, i, operand), 1);
  }
  MlirOperation yield;
  if (!nest->step->run_block(nest->step, body, &yield))
    return false;
  for (intptr_t i = nest->inputs; i < nest->operands; i++)
    tensor_copy(current(nest, i), position_in(nest, i, current(nest, i)),
                step_value(nest->step, ir_operand(yield, i - nest->inputs)), 0, 1);
  return true;
}

static bool evaluate(Step *step) {
  intptr_t operands = mlirOperationGetNumOperands(step->op);
  intptr_t results = mlirOperationGetNumResults(step->op);
  Nest nest = {.step = step,
               .maps = mlirLinalgGetIndexingMapsAttribute(step->op),
               .operands = operands,
               .inputs = operands - results};
  nest.loops = (int)mlirAffineMapGetNumDims(map_of(&nest, 0));
  if (nest.loops > MAX_RANK)
    return FAIL(step->error, "%d loops are past the limit of %d", nest.loops, MAX_RANK);
  if (!find_extents(&nest) || !check_computed_positions(&nest))
    return false;
  for (int i = 0; i < results; i++)
    if (!step_copy_to_result(step, i, step_operand(step, nest.inputs + i)))
      return false;
  Points points = points_of_elements(nest.loops, nest.extents);
  Step inside = *step;
  inside.point = points.at;
  nest.step = &inside;
  while (points_next(&points, step))
    if (!run_point(&nest))
      return false;
  return true;
}

static bool evaluate_index(Step *step) {
  return step_define_integer(step, ir_result(step->op),
                             step->point[upstream_integer(step->op, "dim")]);
}

// exp(x - max) / sum, along one line of the tensor, with each op rounded to the element type.
static void normalise(Tensor *x, int64_t first, int64_t stride, int64_t count, Tensor *total) {
  int64_t end = first + count * stride;
  tensor_copy(total, 0, x, first, 1);
  for (int64_t i = first; i < end; i += stride)
    arith_ops_apply("arith.maximumf", total, 0, x, i);
  for (int64_t i = first; i < end; i += stride) {
    arith_ops_apply("arith.subf", x, i, total, 0);
    arith_ops_apply("math.exp", x, i, x, i);
  }
  number_set(total, 0, (Number){.real = 0});
  for (int64_t i = first; i < end; i += stride)
    arith_ops_apply("arith.addf", total, 0, x, i);
  for (int64_t i = first; i < end; i += stride)
    arith_ops_apply("arith.divf", x, i, total, 0);
}

static bool evaluate_softmax(Step *step) {
  const Tensor *input = step_operand(step, 0), *output = step_operand(step, 1);
  for (int d = 0; d < input->rank; d++)
    if (output->sizes[d] != input->sizes[d])
      return FAIL(step->error, "dimension %d of operand 1 is %" PRId64 ", but must be %" PRId64, d,
                  output->sizes[d], input->sizes[d]);
  Tensor *result = step_copy_to_result(step, 0, input), total;
  if (!result || !tensor_create(result->element, 0, NULL, &total, step->error))
    return false;
  int along = (int)upstream_integer(step->op, "dimension");
  int64_t count = input->sizes[along], stride = tensor_product(input, along + 1, input->rank);
  for (int64_t block = 0; block < tensor_count(input); block += count * stride)
    for (int64_t i = 0; i < stride; i++)
      normalise(result, block + i, stride, count, &total);
  tensor_destroy(&total);
  return true;
}

Evaluator linalg_ops_find(MlirOperation op) {
  static const NamedEvaluator OPS[] = {{"linalg.index", evaluate_index},
                                       {"linalg.softmax", evaluate_softmax}};
  const UpstreamOp *row = support_find(op);
  return row && row->family == FAMILY_STRUCTURED ? evaluate
                                                 : step_find_evaluator(op, OPS, COUNT_OF(OPS));
}
