// Gives each entry of an object its stamp, and has the entry check it first.
#pragma once

#include "lib/compiler/compilation.h"
#include "passes/cpu/machine.h"

// A second name for <prefix><name>_run, which headers use. Objects with no stamp lack it, so the
// linker refuses them, and in these words.
#define STAMPED_SUFFIX "_run_in_the_object_made_with_this_header"

Features stamping_features(const Machine *machine);
bool stamping_apply(GatherModule *module, const Compilation *compilation, const Machine *machine,
                    LLVMModuleRef code);
