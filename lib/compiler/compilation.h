// What is asked of one compile, and what it gives.
#pragma once

#include "lib/compiler/held_constants.h"
#include "lib/compiler/module.h"
#include "lib/runtime/processor.h"

#include <llvm-c/Types.h>

typedef struct {
  const GatherOptions *options;
  const char *default_cpu;
  const char *prefix;     // an entry's symbol is <prefix><name>_run, or entry_run if this is null
  MlirOperation function; // null for every public one
  HeldConstant **held_constants; // for the JIT; null leaves them in the object
  const Table *tuning;           // null for the module's own
  // Set by object_compile.
  Features features; // that the processor must be checked for
  LLVMMemoryBufferRef object;
  Table needs_data; // the name attributes of the entries whose shapes need data
} Compilation;

bool compilation_includes(const Compilation *compilation, MlirOperation function);
bool compilation_shapes_need_data(const Compilation *compilation, MlirOperation function);
