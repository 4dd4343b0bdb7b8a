// The one way from an imported module to code. Errors are emitted as diagnostics.
#pragma once

#include "passes/gpu/embed.h"
#include "passes/target/options.h"

// Fuses, folds, and makes an entry of each public function.
bool pipeline_lower(MlirOperation module, const LowerOptions *options);
// Goes on to the LLVM dialect. `gpu` counts only for a GPU.
bool pipeline_finish(MlirOperation module, const LowerOptions *options, GpuKind gpu);
