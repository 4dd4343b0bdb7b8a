// One op being interpreted: what the evaluators of upstream ops see.
#pragma once

#include "dialect/calls.h"
#include "dialect/table.h"
#include "dialect/tensor.h"

typedef struct Step {
  const struct InterpreterOptions *options;
  // Runs all but the terminator, and gives that.
  bool (*run_block)(struct Step *step, MlirBlock block, MlirOperation *out_terminator);
  Table *values;               // from MlirValue to Tensor; a scalar has rank 0
  struct Lifetimes *lifetimes; // of those values
  Calls *calls;
  MlirOperation op;
  Error *error;
} Step;

typedef bool (*Evaluator)(Step *step);

// Each gives null for an op that it does not know.
Evaluator tensor_ops_find(MlirOperation op);
Evaluator arith_ops_find(MlirOperation op);
Evaluator linalg_ops_find(MlirOperation op);

const Tensor *step_value(const Step *step, MlirValue value);
static inline const Tensor *step_operand(const Step *step, intptr_t i) {
  return step_value(step, ir_operand(step->op, i));
}
// Where a value's tensor is kept, emptied of any earlier one. Null if memory ran out.
Tensor *step_define(Step *step, MlirValue value);
bool step_check_result(Step *step, int which, int rank, const int64_t *sizes);
// A result of zeros, which must fit its type. Null on failure.
Tensor *step_create_result(Step *step, int which, int rank, const int64_t *sizes);
