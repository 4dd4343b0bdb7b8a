// Structured linalg ops, all run through their indexing maps and their body.
#include "dialect/support.h"
#include "reference/number.h"
#include "reference/step.h"

#include <inttypes.h>
#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>
#include <mlir-c/Dialect/Linalg.h>

typedef struct {
  Step *step;
  MlirAttribute maps;
  intptr_t operands, inputs;
  int loops;
  int64_t extents[MAX_RANK], point[MAX_RANK];
} Nest;

static MlirAffineMap map_of(const Nest *nest, intptr_t operand) {
  return mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(nest->maps, operand));
}

// Each dimension of an operand must follow one loop, or be the constant 0 of a broadcast.
static bool find_extents(Nest *nest) {
  for (int loop = 0; loop < nest->loops; loop++)
    nest->extents[loop] = -1;
  for (intptr_t i = 0; i < nest->operands; i++) {
    const Tensor *operand = step_operand(nest->step, i);
    for (int d = 0; d < operand->rank; d++) {
      MlirAffineExpr expr = mlirAffineMapGetResult(map_of(nest, i), d);
      if (mlirAffineExprIsAConstant(expr) && mlirAffineConstantExprGetValue(expr) == 0 &&
          operand->sizes[d] > 0)
        continue;
      if (!mlirAffineExprIsADim(expr))
        return FAIL_AS(nest->step->error, ERROR_UNSUPPORTED,
                       "the reference interpreter cannot run an indexing map that computes a "
                       "position, such as d0 + d1");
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

static int64_t position_in(const Nest *nest, intptr_t operand, const Tensor *tensor) {
  int64_t position = 0;
  for (int d = 0; d < tensor->rank; d++) {
    MlirAffineExpr expr = mlirAffineMapGetResult(map_of(nest, operand), d);
    position = position * tensor->sizes[d] +
               (mlirAffineExprIsADim(expr) ? nest->point[mlirAffineDimExprGetPosition(expr)] : 0);
  }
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

static bool run_loops(Nest *nest, int loop) {
  if (loop == nest->loops)
    return run_point(nest);
  for (nest->point[loop] = 0; nest->point[loop] < nest->extents[loop]; nest->point[loop]++)
    if (!run_loops(nest, loop + 1))
      return false;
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
  if (!find_extents(&nest))
    return false;
  for (int i = 0; i < results; i++) {
    const Tensor *initial = step_operand(step, nest.inputs + i);
    Tensor *result = step_create_result(step, i, initial->rank, initial->sizes);
    if (!result)
      return false;
    tensor_copy(result, 0, initial, 0, tensor_count(initial));
  }
  return run_loops(&nest, 0);
}

Evaluator linalg_ops_find(MlirOperation op) {
  const UpstreamOp *row = support_find(op);
  return row && row->family == FAMILY_STRUCTURED ? evaluate : NULL;
}
