// Links an object into this process.
#pragma once

#include "gather/runtime.h"
#include "lib/compiler/held_constants.h"

#include <llvm-c/LLJIT.h>

typedef struct {
  LLVMOrcLLJITRef linker;
  HeldConstant *constants;
  void (*run)(const GatherEntry *entry);
} Jit;

// Takes over the object, whose entry is entry_run. Destroy the JIT whether or not this succeeds,
// and before the error goes out of scope.
bool jit_link(Jit *jit, LLVMMemoryBufferRef object, Error *error);
void jit_destroy(Jit *jit);
