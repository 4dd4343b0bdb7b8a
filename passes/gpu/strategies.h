// Any GPU as a target.
#pragma once

#include "passes/target/target.h"

extern const Target GPU_TARGET;
