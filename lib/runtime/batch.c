#include "lib/runtime/batch.h"

// The items of the whole are pieces of the works, each of one grain.
typedef struct {
  const Batch *batch;
  int64_t first_pieces[MOST_BATCHED + 1];
} Pieces;

static int32_t do_pieces(const void *captures, int64_t begin, int64_t end) {
  const Pieces *pieces = captures;
  int32_t met_bad_index = 0;
  for (int i = 0; i < pieces->batch->count && pieces->first_pieces[i] < end; i++) {
    const Work *work = &pieces->batch->works[i];
    int64_t first = pieces->first_pieces[i], after = pieces->first_pieces[i + 1];
    if (begin < after && first < after)
      met_bad_index |= work->task(work->captures, begin > first ? (begin - first) * work->grain : 0,
                                  end < after ? (end - first) * work->grain : work->count);
  }
  return met_bad_index;
}

bool batch_run(Batch *batch, int threads, const GatherPool *pool) {
  Pieces pieces = {.batch = batch};
  double grains = 0;
  for (int i = 0; i < batch->count; i++) {
    const Work *work = &batch->works[i];
    pieces.first_pieces[i + 1] =
        pieces.first_pieces[i] + (work->count + work->grain - 1) / work->grain;
    grains += (double)work->count / (double)work->grain;
  }
  Work all = {.task = do_pieces,
              .captures = &pieces,
              .count = pieces.first_pieces[batch->count],
              .grain = 1};
  // Works of less than a grain count as a piece each.
  bool met_bad_index = pool_run(&all, grains < 2 ? 1 : threads, pool);
  batch->count = 0;
  return met_bad_index;
}
