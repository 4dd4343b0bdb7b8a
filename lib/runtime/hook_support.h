// What the files that define hooks share.
#pragma once

#include "lib/runtime/call.h"
#include "lib/runtime/hooks.h"

static inline void proceed_if(Call *call, bool ok) {
  if (!ok)
    longjmp(call->failure, 1);
}

// Compiled code carries sizes itself, and never reads a memref's.
static inline Memref memref_at(void *memory) {
  return (Memref){.allocated = memory, .aligned = memory, .stride = 1};
}
