// The one way from an imported module to code: fuse, fold, lower, convert.
#pragma once

#include "passes/gpu/embed.h"
#include "passes/lower/lower.h"

typedef struct {
  LowerOptions lower;
  GpuKind gpu; // for GPU_TARGET
} PipelineOptions;

// Makes an entry of each public function, in the LLVM dialect. Errors are emitted as diagnostics.
bool pipeline_run(MlirOperation module, const PipelineOptions *options);
