// Adds, for a function @f, a function @f_grad. It takes @f's arguments and then a gradient for each
// float result, and gives the gradient of each float argument that reaches a result as data.
#pragma once

#include "dialect/ir.h"

typedef struct {
  const char *function; // empty for every public function that has such an argument
  bool is_sparse;       // each gradient is two results: rows and values
  bool has_weights;     // what reaches a bag as its weights counts as data
} DifferentiateOptions;

// Errors are emitted as diagnostics.
bool differentiate(MlirOperation module, const DifferentiateOptions *options);
