// A kernel that computes each element of a result from its coordinates, perhaps in several turns.
// Whoever makes one says what to compute, and the target chooses the order.
#pragma once

#include "passes/emit/scalars.h"
#include "passes/target/lowering.h"

enum { MAX_LOOPS = MAX_RANK + 1 };

// Bit d is set if dimensions d and d + 1 may be run through as one: an element then depends only on
// coordinate[d] * size[d + 1] + coordinate[d + 1], and the second may run past its own size.
typedef uint64_t Joins;
static inline bool joins_next(Joins joins, int d) { return joins >> d & 1; }

// The first of the dimensions before `end` that join up to it.
static inline int joins_last_run(Joins joins, int end) {
  int first = end > 0 ? end - 1 : 0;
  while (first > 0 && joins_next(joins, first - 1))
    first--;
  return first;
}

// The result's coordinates, and then those of the turn.
typedef struct {
  Value at[MAX_LOOPS];
  Value first_turn, end_turn;
} Point;

// What an element is while it is being computed.
typedef struct {
  Value parts[2];
} Total;

// A loop over a row's cache lines prefetches for the gathers whose index stays the same in it. The
// loop that computes does so for the others.
typedef struct {
  const Loop *loop;
  bool computes;
} Ahead;

typedef struct Nest Nest;

typedef struct {
  Total (*start)(Lowering *l, const Nest *nest, const Point *point);
  Scalar (*finish)(Lowering *l, const Nest *nest, const Point *point, Total total);
  // Prefetches what later rows, or turns, will read at this point of the inner loop.
  void (*prefetch)(Lowering *l, const Nest *nest, const Point *point, Ahead ahead);
  // Null for a nest without turns.
  Total (*turn)(Lowering *l, const Nest *nest, const Point *point, Total total);
  // Sets a row's turns. Null if they are all of the loops beyond the result's.
  void (*find_turns)(Builder *b, const Nest *nest, Point *point);
} NestBody;

struct Nest {
  const char *name;
  const NestBody *body;
  const void *context; // for the body
  const Buffer *result;
  int loops;
  Value extents[MAX_LOOPS];
  Joins joins;
  MlirType total_type;
  Value most_turns, usual_turns; // of one element; 1 without turns
  bool turns_read_rows;          // neighbouring columns, not turns, read neighbouring elements
  int read_bytes;                // of the widest element that is prefetched; 0 if none is
};

// The trailing dimensions of the result that join are its columns, and the others its rows.
Value nest_rows(Builder *b, const Nest *nest);
Value nest_columns(Builder *b, const Nest *nest);

Point nest_enter_row(Builder *b, const Nest *nest, Value row);
void nest_enter_column(const Nest *nest, Value column, Point *point);
void nest_enter_turn(Builder *b, const Nest *nest, Value turn, Point *point);

// Turns a row-major position in dimensions [from, to) into their coordinates. Of those that join,
// the last takes all, which saves divisions.
void split_position(Builder *b, Value position, const Value *sizes, Joins joins, int from, int to,
                    Value *out_coordinates);
Value access_position(Builder *b, const Access *access, int rank, const Value *coordinates);
