// What a user may choose about importing.
#pragma once

#include <stdbool.h>

typedef struct {
  bool tensorflow_gives_zeros; // as its GPU kernels do for an index out of range
  bool is_whole_program;       // so the plain ops around the gathers are rewritten too
} ImportOptions;
