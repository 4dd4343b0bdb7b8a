// What folding is asked for.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DEFAULT_GROWTH_LIMIT = 1 << 20 };

typedef struct {
  int64_t growth_limit; // bytes; a larger result folds only if it is no larger than what it reads
  bool reports;         // whether diagnostics tell what was left and why
} FoldOptions;
