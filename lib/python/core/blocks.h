// Host memory for large results. It is aligned, on huge pages, and used again once its array has
// gone, since faulting in fresh pages takes longer than most gathers. None of it needs the GIL.
#pragma once

#include "lib/python/core/exchange.h"

#include <gather/runtime.h>

enum { LEAST_BLOCK_BYTES = 1 << 20 };

// A compact tensor like that one, whose deleter gives the memory back. Null if memory ran out.
Versioned *block_take(const DLTensor *wanted, int64_t bytes);
