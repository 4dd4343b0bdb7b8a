// Whether two tensors share memory.
#pragma once

#include "lib/runtime/dltensor.h"

// Views that interleave but share no bit do not overlap. Nor do those whose strides are too tangled
// to tell in a moment: one of them is then not compact, so a call works on a copy of it.
bool tensors_overlap(const DLTensor *a, const DLTensor *b);
