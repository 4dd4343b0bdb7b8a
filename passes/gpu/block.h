// What the threads of a block do together, in a grid_of_blocks.
#pragma once

#include "passes/gpu/images.h"
#include "passes/target/target.h"

// Every Vulkan device has this much shared memory.
enum { SHARED_BYTES = 16 << 10, WORD_BITS = 32, WORDS_OF_A_BLOCK = THREADS_IN_A_BLOCK / WORD_BITS };

// Uninitialised.
Value block_shared_array(Lowering *l, MlirType element, int64_t count);
// Every thread must reach it.
void block_barrier(Builder *b);

typedef enum { ATOMIC_ADD, ATOMIC_OR } Atomic;
// On integers. Gives what the memory held.
Value atomically(Builder *b, Atomic kind, Value value, Value memref, Value position);

// An i32 with the one bit that stands for a position in its word.
static inline Value bit_in_word(Builder *b, Value position) {
  MlirType i32 = int_type(b, 32);
  return apply(b, "arith.shli", constant(b, i32, 1),
               resize(b, bit_and(b, position, WORD_BITS - 1), i32, false));
}
// Of an i32, as an index.
Value count_bits(Lowering *l, Value word);

// The sum of the indices that lower threads give. It has barriers, but none before its first write
// to `scratch`, which comes from block_sums_scratch.
Value block_sum_below(Builder *b, Value scratch, Value thread, Value own, Value *out_total);
Value block_sums_scratch(Lowering *l);

// Integers of any width in memory, as indices.
static inline Value load_index(Builder *b, Value memref, Value position) {
  return resize(b, load(b, memref, position, 0), index_type(b), false);
}
static inline void store_index(Builder *b, Value index, Value memref, Value position) {
  store(b, resize(b, index, ir_element_type(type_of(memref)), false), memref, position);
}
