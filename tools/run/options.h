// gather-run's command line.
#pragma once

#include "tools/tuning/flags.h"

typedef struct {
  int count;
  const char **at;
} Paths;

typedef struct {
  const char *file; // null if there is nothing more to do, as after --help
  GatherOptions compile;
  TuningOptions tuning;
  Paths inputs, outputs;
  bool checks, benchmarks;
  int threads;
  uint64_t seed;
} RunOptions;

// Each list of paths needs room for `argc`. Gives the exit status.
int options_read(int argc, char **argv, RunOptions *options);
