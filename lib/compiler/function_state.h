// What a GatherFunction holds.
#pragma once

#include "lib/compiler/jit.h"
#include "lib/compiler/module.h"
#include "lib/runtime/processor.h"

struct GatherFunction {
  GatherEntry entry; // first, so that `run` can find the rest
  GatherModule *module;
  MlirOperation op;
  Jit jit;
  Features lacking; // of those that the code was compiled for
};
