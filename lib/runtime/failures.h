// How a call on a GPU learns of a bad index without waiting for each kernel.
//
// CUDA's kernels leave the whole message in the call's record. Other kernels only set a flag there,
// at which compiled code peeks. A peek takes the flag to be clear; if it later turns out not to
// have been, the call runs again, carefully: each peek then waits, and the host finds the bad
// index.
#pragma once

#include "lib/runtime/call_state.h"

// These give false if the entry must stop: after setting the call's status, or `must_run_again`.

// Gives the call a record, if it has none.
bool call_open_record(Call *call);
// Waits for the device. A failure that it has recorded comes before any in the call's status.
bool call_settle(Call *call);
// Waits, and gives whether the flag was set, which it then no longer is.
bool call_take_flag(Call *call, bool *out_was_set);
// For a step that waits. `reason` follows "cannot be queued, because".
bool call_may_wait(Call *call, const char *reason);
