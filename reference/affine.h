// Affine expressions over 64-bit integers that wrap. Nothing traps.
#pragma once

#include "reference/step.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

// `inputs` holds the dimensions, then the symbols.
int64_t affine_evaluate(MlirAffineExpr expr, const int64_t *inputs, intptr_t dimensions);
// The same with the op's operands from `first` on as the inputs.
int64_t affine_evaluate_operands(const Step *step, MlirAffineExpr expr, intptr_t first,
                                 intptr_t dimensions);

typedef enum { AFFINE_LEAST, AFFINE_GREATEST } Extreme;

static inline MlirAffineMap affine_map_named(const Step *step, const char *attribute) {
  return mlirAffineMapAttrGetValue(ir_attribute(step->op, attribute));
}
// Over the results [from, to) of a map.
int64_t affine_extreme(const Step *step, Extreme extreme, MlirAffineMap map, intptr_t first_operand,
                       intptr_t from, intptr_t to);

// These are upstream's for a positive divisor. A quotient by 0 is 0, and the remainder the
// dividend.
int64_t affine_quotient(int64_t a, int64_t b);
int64_t affine_modulo(int64_t a, int64_t b);
