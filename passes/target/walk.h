// A kernel that visits each point of a shape, and follows it through strided tensors.
#pragma once

#include "passes/target/target.h"

enum { MAX_ACCESSES = 16 };

typedef struct {
  Value offset, strides[MAX_RANK + 1];
} Access;

typedef struct {
  int rank;
  Value sizes[MAX_RANK + 1];
  int count;
  Access accesses[MAX_ACCESSES];
  int least_column_dimension; // dimensions before this one are never merged into the columns
  // Set by walk_prepare.
  Grid grid;
  int row_rank;
} Walk;

Access access_compact(Builder *b, int rank, const Value *sizes);

// Makes the grid's columns as long as all accesses allow.
void walk_prepare(Builder *b, Walk *walk);
// Inside the grid: where an access is in the current row's first column, and in the current one.
Value walk_row_start(Builder *b, const Walk *walk, int access);
Value walk_position(Builder *b, const Walk *walk, int access);

// Copies elements, bit for bit, between two accesses over a shape.
void walk_move(Lowering *l, int rank, const Value *sizes, const Buffer *to, const Access *to_access,
               const Buffer *from, const Access *from_access);
void walk_copy(Lowering *l, const Buffer *to, const Buffer *from);
// Sets every element to the first of `from`.
void walk_fill(Lowering *l, const Buffer *to, const Buffer *from);
