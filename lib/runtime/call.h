// One call of an entry, from its checks to its results.
#pragma once

#include "lib/runtime/call_state.h"

// The call that this thread is in, or null.
Call *call_current(void);

// gather_entry_call, which also says whether the entry's own checks failed it. If they did not, the
// caller's tensors or the machine are at fault.
GatherCode call_entry(const GatherEntry *entry, const GatherCall *given, bool *out_is_rejected,
                      GatherStatus *status);

// Runs a CPU entry on plain tensors that have been checked, at these addresses. It gives no reason
// for a failure.
bool call_directly(const GatherEntry *entry, const GatherCall *given, void *const *addresses);

// For hooks: otherwise it leaves the compiled code, and the call fails.
static inline void proceed_if(Call *call, bool ok) {
  if (!ok)
    longjmp(call->failure, 1);
}
