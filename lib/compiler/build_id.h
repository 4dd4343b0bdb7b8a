// What tells this build of the library from any other.
#pragma once

#include <mlir-c/Support.h>

// The linker's hash of it. Empty if the linker wrote none.
MlirStringRef build_id(void);
