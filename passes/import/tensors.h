// Between a producer's values and builtin tensors.
#pragma once

#include "passes/emit/tensors.h"

// The same elements as a builtin tensor. A producer's constant, or a list of a tensor's sizes, is
// rebuilt from upstream's ops, so that it folds. Null if the type stands for no builtin tensor.
Value foreign_to_tensor(Builder *b, Value value);
// The way back, to a type that stands for the tensor's.
Value foreign_from_tensor(Builder *b, Value tensor, MlirType type);
