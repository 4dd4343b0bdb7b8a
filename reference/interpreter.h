// Runs a whole function, slowly and obviously.
#pragma once

#include "reference/evaluate.h"

// Counts a run's work, in units of about one scalar op. Past the limit each loop ends early, so the
// run is soon over, and its elements are wrong.
typedef struct {
  int64_t spent, limit;
  bool is_cut_short;
} Effort;

typedef struct InterpreterOptions {
  // Sees each gather op once its shapes are checked, and may change the operands' elements. May be
  // null.
  void (*observe)(void *context, Evaluation *evaluation);
  void *context;
  // If nonzero, an op that fails on its indices or offsets gives elements filled with this byte.
  // Two runs with different bytes show whether anything reads them.
  unsigned char fill_failures_with;
  Effort *effort; // may be null
} InterpreterOptions;

// Runs ops that use only each other's results, in order, and gives the last one's only result.
bool interpreter_run_ops(int count, const MlirOperation *ops, Tensor *out_result, Error *error);

// The arguments are borrowed, and must have the function's element types. Each result is dense,
// and owns its data. The error starts with a location.
bool interpreter_run(MlirOperation function, const InterpreterOptions *options,
                     const Tensor *arguments, Tensor *out_results, Error *error);
