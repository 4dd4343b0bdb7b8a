// The processor that code is compiled for.
#pragma once

#include "passes/target/options.h"

typedef struct {
  char triple[128], cpu[128], features[8192]; // as LLVM names them
  Processor processor;
} Machine;

// An empty triple is the host's. `cpu` is "native", "portable", or one of LLVM's names.
bool machine_describe(const char *triple, const char *cpu, Machine *out_machine, Error *error);
