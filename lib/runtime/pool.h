// Spreads a range of work over threads.
#pragma once

#include "gather/runtime.h"

// Does items [begin, end), and gives whether it met a bad index.
typedef int32_t (*Task)(const void *captures, int64_t begin, int64_t end);

typedef struct {
  Task task;
  const void *captures;
  int64_t count;
  int64_t grain; // the fewest items that are worth a thread
  bool rescans;  // a task reads all the indices however few its items, so each thread gets one
} Work;

// Does each item once, and gives whether any task met a bad index. `pool` may be null.
bool pool_run(const Work *work, int threads, const GatherPool *pool);
// One for each core that the process may use.
int pool_default_threads(void);
