// Partial shapes: unranked, or an interval for each dimension. A concrete shape is one whose
// intervals each hold a single size.
#pragma once

#include "dialect/error.h"

#include <stdint.h>

// The limits that docs/ops.md states.
enum { MAX_WINDOW = 1 << 30 };
enum { MAX_RANK = 32, MAX_CALL_DEPTH = 100, MAX_OPS_THROUGH_CALLS = 1000000 };

enum { UNRANKED = -1 };
#define UNBOUNDED INT64_MAX

typedef struct {
  int64_t low, high; // inclusive
} Interval;

typedef struct {
  int rank;
  Interval dims[MAX_RANK];
} Shape;

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }

static inline Interval interval_exactly(int64_t size) { return (Interval){size, size}; }
static inline bool interval_is_exact(Interval interval) { return interval.low == interval.high; }
// Narrows `interval` to what `other` allows too; false, leaving it alone, if nothing is left.
bool interval_meet(Interval *interval, Interval other);
// As 4, ? or [2, 8].
Text interval_text(Interval interval);

// A shape of that rank, or UNRANKED, that says nothing else.
Shape shape_of_rank(int rank);
Shape shape_of_sizes(int rank, const int64_t *sizes);
bool shape_is_static(const Shape *shape);
void shape_lowest_sizes(const Shape *shape, int64_t *out_sizes);
// The product of dimensions [from, to), saturating at UNBOUNDED.
Interval shape_product(const Shape *shape, int from, int to);
bool shape_meet(Shape *shape, const Shape *other);
// Whether `outer` allows all that `inner` does.
bool shape_is_within(const Shape *inner, const Shape *outer);
// Widens `shape` to the hull of both.
void shape_join(Shape *shape, const Shape *other);
// As [4, ?, [2, 8]] or "unranked".
Text shape_text(const Shape *shape);
