// DLPack tensors: their layout, their types' names, and moving their elements.
#pragma once

#include "lib/runtime/device.h"

// Codes of DLPack 1.1, which older headers lack.
enum { DL_BOOL = 6, DL_FIRST_FLOAT8 = 7, DL_FLOAT8_COUNT = 8 };
// NumPy's names, in the order of their codes.
extern const char *const DL_FLOAT8_NAMES[DL_FLOAT8_COUNT];

static inline size_t dtype_bytes(DLDataType dtype) { return (size_t)dtype.bits * dtype.lanes / 8; }
static inline bool dtype_equal(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}
static inline char *dltensor_start(const DLTensor *tensor) {
  return tensor->byte_offset ? (char *)tensor->data + tensor->byte_offset : tensor->data;
}

// Fails for a bad rank, a negative size or an overflow.
bool dltensor_size(const DLTensor *tensor, size_t *out_bytes, GatherStatus *status);
// In type and shape.
bool dltensor_alike(const DLTensor *a, const DLTensor *b);
// Whether kernels can use the elements where they are.
bool dltensor_is_plain(const DLTensor *tensor);
// Appends as "float32[2, 3]".
void dltensor_describe(const DLTensor *tensor, GatherStatus *status);
// Gives the tensor a copy of a shape, which gather_tensor_destroy frees.
bool dltensor_own_shape(DLTensor *tensor, int rank, const int64_t *shape, GatherStatus *status);

// Between a tensor of any layout, on the host or on an entered device, and compact host memory.
bool dltensor_read(const DLTensor *tensor, void *to, void *stream, GatherStatus *status);
bool dltensor_write(const DLTensor *tensor, void *from, void *stream, GatherStatus *status);
