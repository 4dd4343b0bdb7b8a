// What each gather op computes, in the words of docs/ops.md.
#pragma once

#include "reference/evaluation.h"

// Fills in the op and what its types say. The caller then sets the operands.
void evaluation_begin(MlirOperation operation, const GatherOp *op, Evaluation *out_evaluation);
// Checks the shape rules. Of all elements it reads only the axis operand's.
bool evaluation_prepare(Evaluation *e, Error *error);
// Checks the indices and offsets of a prepared evaluation, and computes nothing.
bool evaluation_check_indices(const Evaluation *e, Error *error);
// Creates the results of a prepared evaluation.
bool evaluation_run(const Evaluation *e, Tensor *out_results, Error *error);
