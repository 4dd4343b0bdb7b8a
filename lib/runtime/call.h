// One call of an entry: its tensors, and the memory to free however it ends.
#pragma once

#include "lib/runtime/call_state.h"

// The call that this thread is in, or null.
Call *call_current(void);

// Stands for every tensor in a call that runs no kernel.
extern const char CALL_STAND_IN[GATHER_MAX_RANK * 64];
// Whether kernels can reach a plain tensor where it is.
bool call_reaches(const Call *call, const DLTensor *tensor);

// These give false after setting the call's status.
bool call_allocate(Call *call, const Device *device, size_t bytes, void **out_memory);
// Host memory for what the entry computes.
bool call_allocate_scratch(Call *call, size_t bytes, void **out_memory);
// Where to write a result. Its rank and shape must be set before the entry returns.
bool call_result(Call *call, int which, size_t bytes, void **out_memory);

void call_release(Call *call, void *memory);
// Spares the host allocation that holds an address from the next sweep.
void call_keep(Call *call, const void *address);
// Releases the allocations from that serial on, but for those that are kept.
void call_sweep(Call *call, int64_t first_serial);

// gather_entry_call, which also says whether the entry's own checks failed it. If they did not, the
// caller's tensors or the machine are at fault.
GatherCode call_entry(const GatherEntry *entry, const GatherCall *given, bool *out_is_rejected,
                      GatherStatus *status);
