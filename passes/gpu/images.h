// Compiles one gpu.module to a driver's code.
#pragma once

#include "passes/gpu/embed.h"

// Moves the op out of its module and consumes it. The image lives in the context.
bool image_compile(MlirOperation kernel_module, GpuKind kind, MlirStringRef *out_image);
