// A stable radix sort of positions by their keys, on only the bits that the keys can have.
#pragma once

#include "passes/target/buffers.h"

typedef struct {
  // Emits, in a kernel, the key at a position: below `limit`, or `limit` for one that is dropped.
  Value (*key_at)(Lowering *l, const void *context, Value position);
  const void *context;
  Value count, limit;
  Value most; // no less than the count; where it is a small constant, positions have 32 bits
} Keys;

// Sorted, they are the first `count` entries of each.
typedef struct {
  Buffer keys, order;
} Sorted;

// Gives whether `key_at` met a bad index.
Value sort_by_key(Lowering *l, const Keys *keys, Sorted *out_sorted);

// The sort's blocks each take a tile, one key for each thread at a time.
typedef struct {
  Value count, length;
} Tiles;

Tiles tiles_of(Builder *b, Value keys);
