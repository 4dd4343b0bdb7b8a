#include "reference/affine.h"

typedef struct {
  const int64_t *numbers; // or else the operands of this op, from `first` on
  const Step *step;
  intptr_t first, dimensions;
} Inputs;

int64_t affine_quotient(int64_t a, int64_t b) { return b ? (int64_t)((__int128)a / b) : 0; }

int64_t affine_modulo(int64_t a, int64_t b) {
  __int128 remainder = b ? (__int128)a % b : a;
  return (int64_t)(remainder < 0 ? remainder + b : remainder);
}

static int64_t negated(int64_t a) { return (int64_t)(0 - (uint64_t)a); }

static int64_t input(const Inputs *inputs, intptr_t which) {
  return inputs->numbers
             ? inputs->numbers[which]
             : step_integer(inputs->step, ir_operand(inputs->step->op, inputs->first + which));
}

static int64_t evaluate(MlirAffineExpr expr, const Inputs *inputs) {
  if (mlirAffineExprIsADim(expr))
    return input(inputs, mlirAffineDimExprGetPosition(expr));
  if (mlirAffineExprIsASymbol(expr))
    return input(inputs, inputs->dimensions + mlirAffineSymbolExprGetPosition(expr));
  if (mlirAffineExprIsAConstant(expr))
    return mlirAffineConstantExprGetValue(expr);
  int64_t a = evaluate(mlirAffineBinaryOpExprGetLHS(expr), inputs);
  int64_t b = evaluate(mlirAffineBinaryOpExprGetRHS(expr), inputs);
  if (mlirAffineExprIsAAdd(expr))
    return (int64_t)((uint64_t)a + (uint64_t)b);
  if (mlirAffineExprIsAMul(expr))
    return (int64_t)((uint64_t)a * (uint64_t)b);
  if (mlirAffineExprIsAMod(expr))
    return affine_modulo(a, b);
  if (mlirAffineExprIsAFloorDiv(expr))
    return a < 0 ? ~affine_quotient(~a, b) : affine_quotient(a, b);
  return a > 0 ? affine_quotient(a - 1, b) + 1 : negated(affine_quotient(negated(a), b));
}

int64_t affine_evaluate(MlirAffineExpr expr, const int64_t *inputs, intptr_t dimensions) {
  return evaluate(expr, &(Inputs){.numbers = inputs, .dimensions = dimensions});
}

int64_t affine_evaluate_operands(const Step *step, MlirAffineExpr expr, intptr_t first,
                                 intptr_t dimensions) {
  return evaluate(expr, &(Inputs){.step = step, .first = first, .dimensions = dimensions});
}

int64_t affine_extreme(const Step *step, Extreme extreme, MlirAffineMap map, intptr_t first_operand,
                       intptr_t from, intptr_t to) {
  int64_t found = extreme == AFFINE_LEAST ? INT64_MAX : INT64_MIN;
  for (intptr_t i = from; i < to; i++) {
    int64_t result = affine_evaluate_operands(step, mlirAffineMapGetResult(map, i), first_operand,
                                              mlirAffineMapGetNumDims(map));
    found = extreme == AFFINE_LEAST ? min64(found, result) : max64(found, result);
  }
  return found;
}
