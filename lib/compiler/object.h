// From a module to machine code. The JIT and gather-compile share this one path.
#pragma once

#include "lib/compiler/compilation.h"

// The module must be entered. Destroy the compilation whether or not this succeeds.
bool object_compile(GatherModule *module, Compilation *compilation);
void object_destroy(Compilation *compilation);

// Consumes the error, and gives whether there was none.
struct LLVMOpaqueError;
bool llvm_succeeded(struct LLVMOpaqueError *problem, Error *error);
