// The memory that a call frees however it ends.
#pragma once

#include "lib/runtime/call_state.h"

// Stands for every tensor in a call that runs no kernel.
extern const char CALL_STAND_IN[GATHER_MAX_RANK * 64];

// These give false after setting the call's status.
bool call_allocate(Call *call, const Device *device, size_t bytes, void **out_memory);
// Host memory for what the entry computes.
bool call_allocate_scratch(Call *call, size_t bytes, void **out_memory);

// Gives the device that the memory is on, or null if the call did not own it.
const Device *call_disown(Call *call, void *memory);
void call_release(Call *call, void *memory);
void call_release_all_on(Call *call, const Device *device);
// Spares the host allocation that holds an address from the next sweep.
void call_keep(Call *call, const void *address);
// Releases the allocations from that serial on, but for those that are kept.
void call_sweep(Call *call, int64_t first_serial);
