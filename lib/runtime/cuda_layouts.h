// Converts between callers' layouts and the compact, padded one of compiled kernels, on the GPU.
#pragma once

#include "lib/runtime/device.h"

// Device's functions of these names.
bool cuda_can_rearrange(const Rearrangement *move);
bool cuda_rearrange(const Rearrangement *move, void *stream, GatherStatus *status);
bool cuda_extend_signs(void *memory, int64_t count, const GatherType *type, void *stream,
                       GatherStatus *status);
