// A result's sizes, in terms of the operands.
#pragma once

#include "passes/emit/builder.h"

// Null if the operands do not determine it.
Value reify_result_size(Builder *b, MlirOperation op, int result, int dimension);
// Also of an unranked result, if they determine it.
int reify_result_rank(MlirOperation op, int result);
