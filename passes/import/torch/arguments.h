// An aten op takes its options as operands. Each of these reads the operand at a position, and
// leaves the op if that is not what a constant, or a tensor's size, makes.
#pragma once

#include "passes/import/source_op.h"

// An absent operand is none.
bool torch_is_none(const Import *import, int which);
// An int or a bool. It leaves `value` alone for none.
bool torch_read_integer(Import *import, int which, const char *name, int64_t *value);
// A dimension of a tensor of that rank, counted from the front. Rank 0 counts as 1.
bool torch_read_dimension(Import *import, int which, int rank, int *out_dimension);
// As a value of type index.
bool torch_read_size(Import *import, Value size, Value *out_size);
bool torch_read_optional_size(Import *import, int which, int64_t absent, Value *out_size);
// The torch.prim.ListConstruct that makes it, with at most MAX_RANK entries.
bool torch_read_list(Import *import, int which, MlirOperation *out_list);
bool torch_read_sizes(Import *import, int which, int *out_count, Value *out_sizes);
// A number as a constant of rank 0: i1, i64 or f64. A tensor is given as it is.
bool torch_read_number(Import *import, int which, Value *out_tensor);
// A tensor of rank 0 as one of rank 1, which is how aten's indexing ops take it.
Value torch_at_least_a_vector(Builder *b, Value tensor);
// A list of constant dimensions of a tensor of that rank, counted from the front.
bool torch_read_dimensions(Import *import, int which, int rank, Dims *out_dims);
