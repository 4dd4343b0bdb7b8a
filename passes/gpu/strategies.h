// Any GPU as a target.
#pragma once

#include "passes/gpu/images.h"
#include "passes/target/target.h"

LowerOptions gpu_options(GpuKind kind, bool explains);
