// One call of an entry, from its checks to its results.
#pragma once

#include "lib/runtime/call_state.h"

// The call that this thread is in, or null.
Call *call_current(void);

// gather_entry_call, which also says whether the entry's own checks failed it. If they did not, the
// caller's tensors or the machine are at fault.
GatherCode call_entry(const GatherEntry *entry, const GatherCall *given, bool *out_is_rejected,
                      GatherStatus *status);
