// What a shape rule says, once the ranks and the axis are chosen. It names sizes and holds none, so
// one rule serves both arithmetics: intervals in rules.c, and emitted values in passes/ops/sizes.c.
#pragma once

#include "dialect/shape.h"

// In operand order.
typedef enum {
  ROLE_GRAD,
  ROLE_DATA,
  ROLE_INDICES,
  ROLE_AXIS,
  ROLE_OFFSETS,
  ROLE_WEIGHTS,
  ROLE_COUNT
} Role;

enum { MAX_RESULTS = 2 };

// Beside the operands, a size can be of these.
enum {
  OF_GATHERED = ROLE_COUNT, // a copy's or a bag's result, or a gradient's %grad
  TENSOR_COUNT,
  OF_NOTHING = TENSOR_COUNT, // so it is a constant
  OF_ROWS_READ,              // the number of distinct rows, which only the indices' values tell
};

// A dimension of one of the op's tensors, plus a constant.
typedef struct {
  int of, dimension, plus;
} Size;

typedef struct {
  int rank;
  Size at[2 * MAX_RANK]; // so that a rank past the limit can be counted, and then refused
} Sizes;

// In a message, the two %s are the left and the right side, and %d is the dimension.
typedef struct {
  Size left, right;
  bool may_be_less; // otherwise the two are equal
  const char *message;
} Bound;

// An operand that has the shape of another tensor.
typedef struct {
  int left;
  Role right;
  const char *message;
} Match;

// The indices address data's dimensions [axis, axis + tuple). All count from the front.
typedef struct {
  int batch_dims, axis, tuple;
} Axes;

enum { ABSENT = -2 };

// All that decides which dimension goes where.
typedef struct {
  int ranks[ROLE_COUNT];    // or ABSENT. Only data's and the indices' cannot be UNRANKED.
  int64_t batch_dims, axis; // as written
  int64_t tuple;            // 1 for an op without tuples
  int64_t window;
} Choice;

// A dimension of data that an index addresses, or the one of the indices that holds a tuple.
enum { NO_PLACE = -1 };

typedef struct {
  Choice choice;
  int checks_passed; // when no choice is valid, the one that got furthest gives the message
  Axes axes;
  // The slices that the indices select, side by side, and where in that tensor each dimension of
  // data and of the indices runs.
  Sizes taken;
  int data_places[MAX_RANK], index_places[MAX_RANK];
  int window_place; // the dimension that counts on from an index, or NO_PLACE
  Sizes gathered, results[MAX_RESULTS];
  // With a run-time axis, these two must be the same for every axis.
  int bound_count, match_count;
  Bound bounds[MAX_RANK + 2];
  Match matches[2];
} ShapeRule;

// Whether a dimension of the taken tensor runs along one of these.
static inline bool places_include(const int *places, int count, int place) {
  while (count > 0 && places[count - 1] != place)
    count--;
  return count > 0;
}

// A bound's or a match's message, with both sides and the dimension put in.
Text shape_rule_message(const char *message, int dimension, const char *left, const char *right);
