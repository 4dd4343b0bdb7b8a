// Calls of what LLVM and the C library define. Upstream's passes know how to treat a call, where
// they refuse an op whose effects are unknown.
#pragma once

#include "passes/target/lowering.h"

Value call_intrinsic(Lowering *l, const char *name, MlirType result, int count,
                     const Value *arguments);
// For a host that does not poll, the generated code prints and aborts. The runtime does neither.
void abort_with(Lowering *l, Value message);
