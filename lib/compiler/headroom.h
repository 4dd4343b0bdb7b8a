// Most of LLVM's allocators end the process when they fail, and the only hook for that is the whole
// process's. So each stage first asks the system whether it would grant what the stage will need.
// These fail with "out of memory".
#pragma once

#include "dialect/ir.h"

bool headroom_to_parse(const char *source, size_t size, Error *error);
bool headroom_to_lower(MlirOperation module, Error *error);
// From lowered loops to the LLVM dialect, and from that to an object.
bool headroom_to_convert(MlirOperation module, Error *error);
bool headroom_to_emit(MlirOperation module, Error *error);
bool headroom_to_link(size_t object_size, Error *error);
