// Creates, copies and destroys callers' tensors.
#pragma once

#include "lib/runtime/status.h"

// gather_tensor_destroy, for a tensor that work queued on the stream may still use.
void tensor_destroy_on_stream(DLTensor *tensor, void *stream);
