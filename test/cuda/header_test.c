// The launcher's and the double's own declarations agree with NVIDIA's.
// REQUIRES: ptxas
// RUN: %cc -I%cuda-include %s -o %t && %t
#include <cuda.h>

#include "test/cuda/double/double.h"

#include <string.h>

#define SAME_TYPE(name, parameters)                                                                \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult parameters), #name);
CUDA_FUNCTIONS(SAME_TYPE)

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #ours)
SAME(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(DRIVER_INVALID_HANDLE, CUDA_ERROR_INVALID_HANDLE);
SAME(DRIVER_PINNED_ALLOCATION, CU_MEM_ALLOCATION_TYPE_PINNED);
SAME(DRIVER_DEVICE_LOCATION, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(DRIVER_RELEASE_THRESHOLD, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
SAME(DRIVER_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(sizeof(struct PoolProperties), sizeof(CUmemPoolProps));
SAME(offsetof(struct PoolProperties, allocation_type), offsetof(CUmemPoolProps, allocType));
SAME(offsetof(struct PoolProperties, location_type), offsetof(CUmemPoolProps, location.type));
SAME(offsetof(struct PoolProperties, location_id), offsetof(CUmemPoolProps, location.id));

// cuda.h renames a function that has a newer version, which dlsym would not do.
#define EXPANDED(name) #name
#define COUNT_RENAMED(name, parameters) renamed += strcmp(#name, EXPANDED(name)) != 0;
int main(void) {
  int renamed = 0;
  CUDA_FUNCTIONS(COUNT_RENAMED)
  return renamed;
}
