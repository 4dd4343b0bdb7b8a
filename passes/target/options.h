// What a lowering is asked for.
#pragma once

#include "dialect/shape.h"
#include "dialect/upstream_table.h"

enum { CACHE_LINE = 64 };

// What the CPU emitters need to know of a processor.
typedef struct {
  int vector_bytes;
  bool has_avx512, has_slow_gather, is_amd;
  bool has_streaming_stores, widens_halves;
  int64_t cache_bytes; // the last level
} Processor;

// Each is 0 for never, 1 for wherever it can be done, or BY_SIZE.
enum { BY_SIZE = -1 };
typedef struct {
  int units;   // that a thread copies; any count, or BY_SIZE
  int rows;    // of a bag that a thread has in flight; the same
  int narrow;  // count in 32 bits
  int stream;  // store past the cache
  int vectors; // take several one-element rows at a time
  int stage;   // read data through shared memory
  int shuffle; // pass a bag's indices between threads
  int split;   // sum long bags in pieces
  int scan;    // sum a small gradient without sorting it
} GpuChoices;

typedef struct Target Target;

typedef struct {
  const Target *target;
  Backend backend; // whose column of the upstream ops counts
  Processor processor;
  bool explains;           // a remark tells each op's strategy and why
  bool aborts;             // a failure prints its message and aborts
  int64_t most_loop_turns; // in one GPU thread; 0 is no limit
  bool is_ptx;             // kernels may use NVIDIA's instructions, and write whole messages
  GpuChoices choices;
  // The entries' argument shapes in one call. Only what the types leave open is taken from them:
  // a rank, or the length of an index tuple. May be null.
  const Shape *examples;
} LowerOptions;
