// A general gather that takes more than one slice from an addressed dimension.
#pragma once

#include "passes/import/general.h"

// As general_build, but from one tensor of starts for each addressed dimension, with a window of
// that size. The label of such a dimension stands for its window. Either each start is clamped, or
// a window that does not fit is dropped whole, as import->op says.
bool windows_build(Import *import, const GeneralGather *general, const Value *starts,
                   const int64_t *window_sizes);
