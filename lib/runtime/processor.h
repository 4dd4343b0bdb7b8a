// The optional instructions that LLVM may choose for our code, and whether this processor has them.
#pragma once

#include "lib/runtime/status.h"

typedef enum { ARCHITECTURE_X86_64, ARCHITECTURE_AARCH64 } Architecture;

// Bit i stands for feature i of an architecture. Objects store these, so the numbers never change.
typedef uint64_t Features;

// As LLVM names it. Null past the last.
const char *processor_feature_name(Architecture architecture, int feature);

// Those that this processor, or the system on it, lacks.
Features processor_lacks(Features needed);
// Gives GATHER_UNAVAILABLE, and names them.
void processor_report(Features lacking, GatherStatus *status);
