// An object for any x86-64 processor holds each entry three times: for the baseline, for AVX2 and
// for AVX-512. The baseline's entry chooses.
#pragma once

#include "lib/compiler/compilation.h"
#include "passes/cpu/machine.h"

// Whether the compilation is of such an object. `machine` is what it would otherwise be for.
bool levels_apply(const Compilation *compilation, const Machine *machine);

// The processors above the baseline, the least first.
enum { LEVEL_COUNT = 2 };
bool levels_describe(int level, const Machine *baseline, Machine *out_machine, Error *error);

// Moves `faster` into `code`, whose entries then run its own where the processor can.
bool levels_join(LLVMModuleRef code, LLVMModuleRef faster, const Machine *machine, Error *error);
