// The loop over one bag's indices. A row in the cache costs so little that each instruction here
// shows.
#pragma once

#include "passes/cpu/task.h"

typedef struct {
  Value start, end;
  Value distance; // to prefetch at, which the indices after the bag are enough for
} BagRange;

BagRange bag_range(Builder *b, const Plan *plan, Value bag, Value distance);
// The row to prefetch at index i. It may be anywhere.
Value bag_row_ahead(Builder *b, const Plan *plan, const BagRange *range, Value i);

// What is emitted between the two must add the row `slice`, or zeros unless it `is_valid`. Padding,
// and an index that is an error, branch around it.
typedef struct {
  Value slice, is_valid;
  Value is_bad; // where it branches around
  Fork fork;
} BagRow;

BagRow bag_row_begin(Lowering *l, const Plan *plan, Value i, Carried *carried);
void bag_row_end(Lowering *l, BagRow *row);
