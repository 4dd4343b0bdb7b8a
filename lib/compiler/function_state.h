// What a GatherFunction holds.
#pragma once

#include "lib/compiler/jit.h"
#include "lib/compiler/module.h"
#include "lib/runtime/processor.h"
#include "passes/target/options.h"

struct GatherFunction {
  GatherEntry entry; // first, so that `run` can find the rest
  GatherModule *module;
  MlirOperation op;
  Jit jit;
  Features lacking;   // of those that the code was compiled for
  uint64_t code_hash; // of a trial's code
};

// gather_function_create. If `trial` is not null, it takes the place of the module's own choices.
GatherCode function_create(GatherModule *module, const GatherOptions *options,
                           const CpuChoices *trial, GatherFunction **out_function,
                           GatherStatus *status);
