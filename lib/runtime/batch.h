// Kernels that are held back, so that they can share one hand-off to the threads.
#pragma once

#include "lib/runtime/pool.h"

enum { MOST_BATCHED = 64 };

typedef struct {
  int count;
  Work works[MOST_BATCHED];
} Batch;

// Empties it, and gives whether any met a bad index.
bool batch_run(Batch *batch, int threads, const GatherPool *pool);
