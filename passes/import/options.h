// What a user may choose about importing.
#pragma once

#include <stdbool.h>

typedef struct {
  bool tensorflow_gives_zeros; // as its GPU kernels do for an index out of range
} ImportOptions;
