// Frees the elements of a function's values once nothing can read them. Values may share elements.
#pragma once

#include "dialect/ir.h"
#include "dialect/table.h"

typedef struct Lifetimes {
  Table *values;   // from MlirValue to Tensor
  Table uses_left; // by value
  Table storages;  // by the address of the elements
} Lifetimes;

Lifetimes lifetimes_create(Table *values);
void lifetimes_destroy(Lifetimes *lifetimes);
// Call it once for each op of the function's own block, after running it.
bool lifetimes_pass(Lifetimes *lifetimes, MlirOperation op, Error *error);
