// What a lowering is asked for.
#pragma once

#include "dialect/shape.h"
#include "dialect/table.h"
#include "dialect/upstream_table.h"

enum { CACHE_LINE = 64 };

// What the CPU emitters need to know of a processor.
typedef struct {
  int vector_bytes;
  bool has_avx2, has_avx512, has_slow_gather, is_amd;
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

typedef enum {
  CHOICE_STREAM,   // store past the cache
  CHOICE_GATHER,   // use the vector gather
  CHOICE_PREFETCH, // short rows, one by one
  CHOICE_SWEEP,    // prefetch all that the next line can reach
  CHOICE_DISTANCE, // in rows, of prefetches
  CHOICE_THREADS,  // the most for one kernel
  CHOICE_GRAIN,    // the KiB of work that are worth a hand-off
  CHOICE_PERMUTE,  // keep a small table in registers
  CHOICE_VECTOR,   // its bytes, in sums
  CPU_CHOICE_COUNT
} CpuChoice;

typedef struct {
  bool is_made[CPU_CHOICE_COUNT];
  int values[CPU_CHOICE_COUNT];
} CpuChoices;

static inline void choices_set(CpuChoices *choices, CpuChoice choice, int value) {
  choices->is_made[choice] = true;
  choices->values[choice] = value;
}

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
  const Table *tuning; // of CpuChoices, by a function's name attribute. May be null.
  // The entries' argument shapes in one call. Only what the types leave open is taken from them:
  // a rank, or the length of an index tuple. May be null.
  const Shape *examples;
} LowerOptions;
