// Moves elements between a tensor of any layout and compact, padded host memory.
#pragma once

#include "lib/runtime/device.h"

// `device` is the tensor's, and has been entered. These wait for it. Writing changes no bit but the
// elements'.
bool transfer_read(const Device *device, const DLTensor *tensor, void *to, void *stream,
                   GatherStatus *status);
bool transfer_write(const Device *device, const DLTensor *tensor, void *from, void *stream,
                    GatherStatus *status);
