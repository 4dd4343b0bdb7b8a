#pragma once

#include "dialect/rules.h"
#include "dialect/tensor.h"

// One op on concrete operands.
typedef struct {
  const GatherOp *op;
  Tensor operands[ROLE_COUNT]; // borrowed; one whose elements the op does not read needs no data
  Shape declared[MAX_RESULTS];
  Element elements[MAX_RESULTS];
  // Set by evaluation_prepare.
  Axes axes;
  Shape results[MAX_RESULTS]; // static, but for the number of rows of a sparse gradient
} Evaluation;
