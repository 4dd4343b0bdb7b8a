// Any GPU as a target.
#pragma once

#include "passes/gpu/images.h"
#include "passes/target/target.h"

// It fails if GATHER_GPU_CHOICES cannot be read.
bool gpu_options(GpuKind kind, bool explains, LowerOptions *out_options, Error *error);
