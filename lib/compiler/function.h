#pragma once

#include "lib/compiler/module.h"

#include <llvm-c/LLJIT.h>

struct GatherFunction {
  GatherEntry entry; // first, so that `run` can find the rest
  GatherModule *module;
  MlirOperation op;
  LLVMOrcLLJITRef jit;
};
