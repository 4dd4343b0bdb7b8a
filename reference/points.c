#include "reference/points.h"

#include "reference/interpreter.h"

#include <inttypes.h>

Points points_of_loop(int rank) { return (Points){.rank = rank, .least_visits = 1}; }

// Enough to show whether the indices that an op computes tend to be valid.
enum { LEAST_ELEMENTS = 4096 };

Points points_of_elements(int rank, const int64_t *sizes) {
  Points points = {.rank = rank, .least_visits = LEAST_ELEMENTS};
  for (int d = 0; d < rank; d++)
    points.ranges[d] = (Range){.to = sizes[d], .step = 1};
  return points;
}

static bool begin(Points *points) {
  for (int d = 0; d < points->rank; d++) {
    if (points->ranges[d].from >= points->ranges[d].to)
      return false;
    points->at[d] = (int64_t)points->ranges[d].from;
  }
  return true;
}

static bool advance(Points *points) {
  for (int d = points->rank - 1; d >= 0; d--) {
    const Range *range = &points->ranges[d];
    uint64_t covered = (uint64_t)points->at[d] - (uint64_t)range->from;
    __int128 next = range->from + covered + range->step;
    points->at[d] = (int64_t)(next < range->to ? next : range->from);
    if (next < range->to)
      return true;
  }
  return false;
}

bool points_may_go_on(const Step *step) {
  Effort *effort = step->options->effort;
  if (!effort || ++effort->spent <= effort->limit)
    return true;
  effort->is_cut_short = true;
  return false;
}

bool points_next(Points *points, const Step *step) {
  return (points->visited ? advance(points) : begin(points)) &&
         (++points->visited <= points->least_visits || points_may_go_on(step));
}

bool points_check_steps(const Points *points, Error *error) {
  for (int d = 0; d < points->rank; d++)
    if (points->ranges[d].step <= 0)
      return FAIL(error, "a loop's step must be positive, but is %" PRId64,
                  (int64_t)points->ranges[d].step);
  return true;
}
