// Several consecutive numbers that a thread loads or stores together, in the widest units that
// their alignment allows.
#pragma once

#include "passes/target/buffers.h"

enum { WIDEST_BYTES = 16, MOST_IN_A_PACK = 16 };

// A buffer as a row of packs.
typedef struct {
  Value memref; // of units
  MlirType part;
  int count, part_bytes, unit_bytes;
} Packs;

// Of `count` parts each, aligned to their size or to WIDEST_BYTES. The size is a power of two.
Packs packs_view(Builder *b, const Buffer *buffer, int count);
// The same where only each part is aligned.
Packs packs_view_unaligned(Builder *b, const Buffer *buffer, int count);
// As one integer or vector of words, whatever the elements, with `bytes` in each.
Packs packs_view_bytes(Builder *b, const Buffer *buffer, int bytes);

void packs_load(Builder *b, const Packs *packs, Value position, Value *out_parts);
// Where `streams` is true, which needs PTX, whole words go past the cache.
void packs_store(Builder *b, const Packs *packs, Value position, const Value *parts, Value streams);
