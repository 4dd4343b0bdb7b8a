// Where an entry writes its results, and how they reach the caller.
#pragma once

#include "lib/runtime/call_state.h"

// These give false after setting the call's status.

// Where to write a result. Its rank and shape must be set before the entry returns.
bool call_result(Call *call, int which, size_t bytes, void **out_memory);
// Queues what the device must do to deliver it. A created tensor then owns its memory.
bool results_send(Call *call, int which);
// What the host must do once the device has finished.
bool results_receive(Call *call, int which);

// Kernels leave the spare bits of an i4, say, as they fall. Callers get its value in the whole
// byte.
static inline bool results_have_spare_sign_bits(const GatherType *type) {
  return type->dtype.code == kDLInt && type->bits < type->dtype.bits;
}
