// A forked child has its parent's memory but none of its threads. So a lock that one of them held
// stays locked, and a GPU's driver waits for ever for its own workers.
#pragma once

#include "lib/runtime/status.h"

#include <stdatomic.h>

// Never 0, and higher in a child than in the parent that had asked for it.
unsigned fork_generation(void);

// The first process to ask owns the driver, and its children get GATHER_UNAVAILABLE. `owner` starts
// as 0.
bool fork_claim_driver(atomic_uint *owner, const char *name, GatherStatus *status);
