// Lowers gather ops to loops or to GPU kernels.
#pragma once

#include "dialect/ir.h"
#include "dialect/shape.h"

// What the CPU emitters need to know of a processor.
typedef struct {
  int vector_bytes;
  bool has_avx512, has_slow_gather;
  bool has_streaming_stores;
  int64_t cache_bytes; // the last level
} Processor;

typedef struct Target Target;

typedef struct {
  const Target *target;
  Processor processor;
  bool explains;           // a remark tells each op's strategy and why
  int64_t most_loop_turns; // in one GPU thread; 0 is no limit
  // The entries' argument shapes in one call. Only what the types leave open is taken from them:
  // a rank, or the length of an index tuple. May be null.
  const Shape *examples;
} LowerOptions;

// Lowers only the gather ops, inside whatever functions hold them. Upstream bufferization finishes
// the job. Errors are emitted as diagnostics, here and below.
bool lower_in_place(MlirOperation module, const LowerOptions *options);

// Turns each public function into an entry for gather_entry_call, and drops the others.
bool lower_to_entries(MlirOperation module, const LowerOptions *options);

// Unit attributes that the lowering leaves for the compiler.
#define SHAPES_NEED_DATA "gather.shapes_need_data" // on an entry
#define HAS_ENTRIES "gather.has_entries"           // on the module: the runtime owns its memory
#define HAS_TENSOR_OPS "gather.has_tensor_ops"     // on the module: it needs bufferization
#define HAS_SCALAR_OPS "gather.has_scalar_ops" // on the module: it holds the user's own arithmetic
#define HAS_SCALAR_LOOPS "gather.has_scalar_loops" // on the module: LLVM should vectorise
// On an op that only rearranges a gather's indices: errors name positions in its operand.
#define REARRANGES_INDICES "gather.rearranges_indices"
