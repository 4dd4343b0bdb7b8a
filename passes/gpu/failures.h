// How a kernel tells of a bad index.
//
// In PTX, whose calls may be queued, a thread remembers that it met one. At the kernel's end, the
// first such thread claims the call's record, searches, and writes the whole message there. Any
// other kernel only sets a flag, and the host searches.
#pragma once

#include "passes/target/target.h"

// Target's hook.
Value failures_create_flag(Lowering *l);
// In a kernel: whether an earlier one has met a bad index that the host has not yet heard of.
Value failures_are_pending(Lowering *l);
void failures_end_kernel(Lowering *l);
// Gives whether the host must search.
Value failures_after_launch(Lowering *l, const Kernel *kernel);
