// Visits the points of a nest of loops in row-major order.
#pragma once

#include "reference/step.h"

typedef struct {
  __int128 from, to, step; // wide enough for signed and unsigned counters
} Range;

typedef struct {
  int rank;
  Range ranges[MAX_RANK]; // their steps must be positive
  int64_t at[MAX_RANK];   // the current point
  int64_t visited;
  int64_t least_visits; // how many are made even when the run has spent its effort
} Points;

// The turns of a loop, whose ranges the caller fills in.
Points points_of_loop(int rank);
Points points_of_elements(int rank, const int64_t *sizes);
// Moves to the first point, or to the next. False if none is left.
bool points_next(Points *points, const Step *step);
// Counts a turn. False if a loop should end early, since the run has spent its effort.
bool points_may_go_on(const Step *step);
bool points_check_steps(const Points *points, Error *error);
