// What is known of the op being folded. A step gives whether it applied, and builds nothing
// otherwise.
#pragma once

#include "passes/fold/budget.h"
#include "passes/ops/sizes.h"
#include "reference/evaluate.h"

typedef struct {
  Budget *budget;
  MlirOperation operation;
  GatherOp op;
  Builder b;
  OpShapes shapes; // without the operands' bounds, which never remove a check
  bool has_rule;
  ShapeRule rule;
  bool shapes_are_proven;
  bool has_constant_indices; // that are not shared too widely to read
  Tensor indices;
  Value results[MAX_RESULTS]; // a step that applies sets these; they are cast to the op's types
} Fold;

// False if it is not a gather op.
bool fold_begin(MlirOperation operation, Budget *budget, Fold *out_fold);
// Whether constant indices all lie in their static dimensions, after wrapping.
bool fold_indices_are_valid(const Fold *f);
bool fold_no_index_can_fail(const Fold *f);
// Sets each operand to its constant, or else to its static shape with no data. False if an operand
// has neither, or the shapes break a rule.
bool fold_prepare_evaluation(const Fold *f, Evaluation *out_evaluation);
