#include "lib/python/core/blocks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SPARE_BYTES = 256 << 20 };

typedef struct Block {
  Versioned shared;
  int64_t shape[GATHER_MAX_RANK], strides[GATHER_MAX_RANK];
  DLTensor memory;     // of bytes
  struct Block *older; // among the spare ones
} Block;

// No one waits for it, so a child forked while it was set only goes without spare blocks.
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
static Block *newest_spare;

static int64_t size_of(const Block *block) { return block->memory.shape[0]; }

static void destroy_all(Block *first) {
  for (Block *older; first; first = older) {
    older = first->older;
    gather_tensor_destroy(&first->memory);
    free(first);
  }
}

// Keeps it, at the cost of the oldest.
static void give_back(Versioned *shared) {
  Block *block = shared->context, *unwanted = block;
  if (size_of(block) <= MOST_SPARE_BYTES && !atomic_flag_test_and_set(&is_busy)) {
    block->older = newest_spare;
    newest_spare = block;
    Block **link = &newest_spare;
    for (int64_t total = 0; *link && (total += size_of(*link)) <= MOST_SPARE_BYTES;)
      link = &(*link)->older;
    unwanted = *link;
    *link = NULL;
    atomic_flag_clear(&is_busy);
  }
  destroy_all(unwanted);
}

// At most a quarter of it goes unused.
static Block *find_spare(int64_t bytes) {
  if (atomic_flag_test_and_set(&is_busy))
    return NULL;
  Block **link = &newest_spare;
  while (*link && (size_of(*link) < bytes || size_of(*link) - bytes > size_of(*link) / 4))
    link = &(*link)->older;
  Block *found = *link;
  if (found)
    *link = found->older;
  atomic_flag_clear(&is_busy);
  return found;
}

static Block *create(int64_t bytes) {
  Block *block = malloc(sizeof *block);
  DLDataType byte = {.code = kDLUInt, .bits = 8, .lanes = 1};
  if (block && !gather_tensor_create(GATHER_BACKEND_CPU, byte, 1, &bytes, &block->memory, NULL))
    return block;
  free(block);
  return NULL;
}

Versioned *block_take(const DLTensor *wanted, int64_t bytes) {
  Block *block = find_spare(bytes);
  if (!block && !(block = create(bytes)))
    return NULL;
  block->older = NULL;
  block->shared = (Versioned){
      .major = EXCHANGE_MAJOR, .context = block, .deleter = give_back, .tensor = *wanted};
  DLTensor *tensor = &block->shared.tensor;
  tensor->data = block->memory.data;
  tensor->shape = memcpy(block->shape, wanted->shape, wanted->ndim * sizeof(int64_t));
  tensor->strides = memcpy(block->strides, wanted->strides, wanted->ndim * sizeof(int64_t));
  return &block->shared;
}
