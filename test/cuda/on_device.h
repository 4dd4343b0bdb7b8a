// Short ways to tensors on the CUDA double.
#pragma once

#include "test/cuda/double/double.h"
#include "test/support/compiled.h"

#define I64 DTYPE(kDLInt, 64)
#define VECTOR(...)                                                                                \
  TENSOR(((int64_t[]){__VA_ARGS__}), I64, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static inline DLTensor copy_to_gpu(int device_id, DLTensor host) {
  DLTensor made;
  EXPECT(!gather_tensor_create_on((DLDevice){kDLCUDA, device_id}, host.dtype, host.ndim, host.shape,
                                  &made, NULL));
  EXPECT(!gather_tensor_copy(&made, &host, NULL));
  return made;
}

static inline bool holds(const DLTensor *tensor, DLTensor expected) {
  char bytes[1024] = {0};
  DLTensor copy = expected;
  copy.data = bytes;
  size_t bits = expected.dtype.bits;
  for (int d = 0; d < expected.ndim; d++)
    bits *= expected.shape[d];
  EXPECT(!gather_tensor_copy(&copy, tensor, NULL));
  return memcmp(bytes, expected.data, bits / 8) == 0;
}

static inline void destroy_all(DLTensor *tensors, int count) {
  for (int i = 0; i < count; i++)
    gather_tensor_destroy(&tensors[i]);
}

static inline void push_context(CUdevice device) {
  CUcontext context;
  EXPECT(!cuDevicePrimaryCtxRetain(&context, device) && !cuCtxPushCurrent_v2(context));
}

// What the driver has been asked for since the last time.
static inline Counts take_counts(void) {
  Counts counts = double_counts;
  double_counts = (Counts){.live_allocations = counts.live_allocations,
                           .loaded_libraries = counts.loaded_libraries};
  return counts;
}
