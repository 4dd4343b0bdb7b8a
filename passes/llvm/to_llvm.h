// Finishes a lowered module in the LLVM dialect.
#pragma once

#include "dialect/ir.h"

// Errors are emitted as diagnostics.
bool to_llvm(MlirOperation module);
// Every upstream pass that to_llvm may run.
extern const char TO_LLVM_PASSES[];

// In the LLVM dialect, makes each kernel's call go through the runtime's threads. Without this
// step the calls run on one thread.
void attach_threads(MlirOperation module);
