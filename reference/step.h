// One op being interpreted: what the evaluators of upstream ops see.
#pragma once

#include "dialect/calls.h"
#include "dialect/table.h"
#include "dialect/tensor.h"
#include "dialect/upstream.h"

typedef struct Step {
  const struct InterpreterOptions *options;
  // Runs all but the terminator, and gives that.
  bool (*run_block)(struct Step *step, MlirBlock block, MlirOperation *out_terminator);
  Table *values;               // from MlirValue to Tensor; a scalar has rank 0
  struct Lifetimes *lifetimes; // of those values
  Calls *calls;
  Table *evaluators;    // by op, once it has been checked
  const int64_t *point; // of the nearest linalg op around this one
  MlirOperation op;
  Error *error;
  bool *is_located; // whether the error has its location
} Step;

typedef bool (*Evaluator)(Step *step);

// Each gives null for an op that it does not know.
Evaluator tensor_ops_find(MlirOperation op);
Evaluator arith_ops_find(MlirOperation op);
Evaluator linalg_ops_find(MlirOperation op);
Evaluator filling_ops_find(MlirOperation op);
Evaluator index_ops_find(MlirOperation op);
Evaluator control_ops_find(MlirOperation op);
Evaluator parallel_ops_find(MlirOperation op);
Evaluator dequantize_find(MlirOperation op);

typedef struct {
  const char *name;
  Evaluator evaluator;
} NamedEvaluator;

Evaluator step_find_evaluator(MlirOperation op, const NamedEvaluator *known, int count);

// Applies an arith or math op, such as "arith.addf", to elements of one type.
void arith_ops_apply(const char *name, Tensor *a, int64_t a_position, const Tensor *b,
                     int64_t b_position);
// Runs a tensor.parallel_insert_slice, which writes to its destination.
bool tensor_ops_insert_in_place(Step *step);

const Tensor *step_value(const Step *step, MlirValue value);
static inline const Tensor *step_operand(const Step *step, intptr_t i) {
  return step_value(step, ir_operand(step->op, i));
}
// An integer or index scalar.
int64_t step_integer(const Step *step, MlirValue value);
static inline int64_t step_resolve(const Step *step, Mixed mixed) {
  return mixed.value.ptr ? step_integer(step, mixed.value) : mixed.constant;
}
// Where a value's tensor is kept, emptied of any earlier one. Null if memory ran out.
Tensor *step_define(Step *step, MlirValue value);
bool step_define_integer(Step *step, MlirValue value, int64_t integer);
// Takes over one tensor for each result, also on failure.
bool step_define_results(Step *step, Tensor *tensors);
bool step_check_result(Step *step, int which, int rank, const int64_t *sizes);
// A result of zeros, which must fit its type. Null on failure.
Tensor *step_create_result(Step *step, int which, int rank, const int64_t *sizes);
// The same, with the elements of `initial`.
Tensor *step_copy_to_result(Step *step, int which, const Tensor *initial);
// Gives the error the op's location, unless an op inside has given its own. Returns false.
bool step_locate(const Step *step);
