// Keeps a kernel's results right through upstream's conversion to SPIR-V, and through Vulkan's
// drivers.
#pragma once

#include "dialect/ir.h"

// Takes a gpu.func that will not be simplified again.
void workarounds_before_spirv(MlirOperation function);
void workarounds_in_spirv(MlirOperation spirv_module);
