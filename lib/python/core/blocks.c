#include "lib/python/core/blocks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_SPARE_BYTES = 256 << 20, HUGE_PAGE = 2 << 20 };

typedef struct Block {
  Versioned shared;
  int64_t shape[GATHER_MAX_RANK], strides[GATHER_MAX_RANK];
  char *mapping; // a huge page longer than `bytes`, to start on one
  int64_t bytes;
  struct Block *older; // among the spare ones
} Block;

// No one waits for it, so a child forked while it was set only goes without spare blocks.
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
static Block *newest_spare;

static void destroy_all(Block *first) {
  for (Block *older; first; first = older) {
    older = first->older;
    munmap(first->mapping, (size_t)first->bytes + HUGE_PAGE);
    free(first);
  }
}

// Keeps it, at the cost of the oldest.
static void give_back(Versioned *shared) {
  Block *block = shared->context, *unwanted = block;
  if (block->bytes <= MOST_SPARE_BYTES && !atomic_flag_test_and_set(&is_busy)) {
    block->older = newest_spare;
    newest_spare = block;
    Block **link = &newest_spare;
    for (int64_t total = 0; *link && (total += (*link)->bytes) <= MOST_SPARE_BYTES;)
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
  while (*link && ((*link)->bytes < bytes || (*link)->bytes - bytes > (*link)->bytes / 4))
    link = &(*link)->older;
  Block *found = *link;
  if (found)
    *link = found->older;
  atomic_flag_clear(&is_busy);
  return found;
}

static char *start_of(const Block *block) {
  return block->mapping + (-(uintptr_t)block->mapping & (HUGE_PAGE - 1));
}

// Not from malloc, whose heap would keep the gaps between blocks of many sizes.
static Block *create(int64_t bytes) {
  Block *block = malloc(sizeof *block);
  if (!block)
    return NULL;
  block->bytes = bytes;
  block->mapping = mmap(NULL, (size_t)bytes + HUGE_PAGE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block->mapping == MAP_FAILED) {
    free(block);
    return NULL;
  }
  madvise(start_of(block), bytes, MADV_HUGEPAGE);
  return block;
}

Versioned *block_take(const DLTensor *wanted, int64_t bytes) {
  Block *block = find_spare(bytes);
  if (!block && !(block = create(bytes)))
    return NULL;
  block->older = NULL;
  block->shared = (Versioned){
      .major = EXCHANGE_MAJOR, .context = block, .deleter = give_back, .tensor = *wanted};
  DLTensor *tensor = &block->shared.tensor;
  tensor->data = start_of(block);
  tensor->shape = memcpy(block->shape, wanted->shape, wanted->ndim * sizeof(int64_t));
  tensor->strides = memcpy(block->strides, wanted->strides, wanted->ndim * sizeof(int64_t));
  return &block->shared;
}
