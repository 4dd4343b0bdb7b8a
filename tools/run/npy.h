// Reads .npy files as a function's inputs.
#pragma once

#include "tools/run/npy_header.h"

// A compact, little-endian tensor of the expected type. Reports a failure, naming the file, and
// gives the exit status.
int npy_read(const char *path, const GatherType *expected, DLTensor *out_tensor);
int64_t npy_element_count(const DLTensor *tensor);
