// The attributes of upstream's shape-moving ops, decoded into plain structs.
#pragma once

#include "dialect/ir.h"
#include "dialect/shape.h"

// A number that is either an attribute or an operand.
typedef struct {
  int64_t constant;
  MlirValue value; // null for a constant
} Mixed;

// A tensor.extract_slice, insert_slice or parallel_insert_slice.
typedef struct {
  int rank; // of the large tensor
  Mixed offsets[MAX_RANK], sizes[MAX_RANK], strides[MAX_RANK];
  bool is_kept[MAX_RANK]; // false for a dimension of 1 that the small tensor lacks
} Slice;

// Reads a list such as "static_sizes", whose dynamic entries are the operands from `*next_operand`
// on. Gives its length, which must be within the limit on ranks.
int upstream_read_list(MlirOperation op, const char *name, intptr_t *next_operand, Mixed *out_list);
// The ops' ranks must be within the limit.
void upstream_read_slice(MlirOperation op, Slice *out_slice);
// The result's sizes of a tensor.empty, generate, splat or expand_shape. Gives the rank.
int upstream_read_result_sizes(MlirOperation op, Mixed *out_sizes);
// What a tensor.pad adds before and after each dimension.
void upstream_read_padding(MlirOperation op, Mixed *out_low, Mixed *out_high);
// For each dimension of the smaller rank in an expand_shape or collapse_shape, where its group of
// dimensions ends in the larger. Gives the smaller rank.
int upstream_read_groups(MlirOperation op, int *out_ends);
int64_t upstream_integer(MlirOperation op, const char *attribute);
