// DLPack tensors: their sizes and their layout.
#pragma once

#include "lib/runtime/dtype.h"

static inline char *dltensor_start(const DLTensor *tensor) {
  return tensor->byte_offset ? (char *)tensor->data + tensor->byte_offset : tensor->data;
}

// The bytes of a compact copy with padded elements. Fails for a bad type or rank, a negative size
// or an overflow. The functions below need a tensor that has passed this.
bool dltensor_size(const DLTensor *tensor, size_t *out_bytes, GatherStatus *status);
int64_t dltensor_count(const DLTensor *tensor);
// In type and shape.
bool dltensor_alike(const DLTensor *a, const DLTensor *b);

// How many leading dimensions must be walked to reach compact runs, and the elements in a run.
int dltensor_strided_rank(const DLTensor *tensor, int64_t *out_run);
// Whether kernels can load each element where it is: padded and aligned.
bool dltensor_is_aligned(const DLTensor *tensor);
// The same, and compact.
bool dltensor_is_plain(const DLTensor *tensor);

// The bits from a tensor's lowest element to the end of its highest, counted from its start.
typedef struct {
  int64_t begin, end;
} BitSpan;
// For a tensor with elements. Fails if its strides overflow.
bool dltensor_bit_span(const DLTensor *tensor, BitSpan *out_span, GatherStatus *status);

// Appends as "float32[2, 3]".
void dltensor_describe(const DLTensor *tensor, GatherStatus *status);
// Gives the tensor a copy of a shape and compact strides, which gather_tensor_destroy frees.
bool dltensor_own_shape(DLTensor *tensor, int rank, const int64_t *shape, GatherStatus *status);
