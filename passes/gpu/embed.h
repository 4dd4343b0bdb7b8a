// Compiles the kernels that the lowering made, embeds their code, and launches it through the
// runtime.
#pragma once

#include "passes/gpu/images.h"

// Errors are emitted as diagnostics.
bool embed_kernels(MlirOperation module, GpuKind kind);
