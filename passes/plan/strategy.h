// Picks among ways to run a plan: at compile time where the sizes allow, else at run time.
#pragma once

#include "passes/plan/plan.h"

typedef struct Strategy {
  Value applies;
  // Gives whether it met a bad index.
  Value (*emit)(Lowering *l, const Plan *plan, const Buffer *result, const struct Strategy *self);
  int64_t width; // in bytes or lanes, for emitters that serve several
  const char *what, *why;
  const void *context; // for `emit`
} Strategy;

#define DECLARE_EMITTER(name)                                                                      \
  Value name(Lowering *l, const Plan *plan, const Buffer *result, const Strategy *self)

// Emits the first that applies. The last must always apply.
Value strategy_run(Lowering *l, const Plan *plan, const Buffer *result, const Strategy *strategies,
                   int count);
