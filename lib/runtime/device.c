#include "lib/runtime/device.h"

#include <inttypes.h>

bool launch_set_blocks(Launch *launch, int64_t blocks, GatherStatus *status) {
  launch->blocks[0] = blocks < BLOCKS_IN_ROW ? blocks : BLOCKS_IN_ROW;
  launch->blocks[1] = (blocks + BLOCKS_IN_ROW - 1) / BLOCKS_IN_ROW;
  // CUDA and Vulkan both promise this many rows.
  return blocks <= (int64_t)BLOCKS_IN_ROW * UINT16_MAX ||
         REFUSE(status, "%" PRId64 " blocks are past the limit of a GPU's grid", blocks);
}

const Device *device_of_backend(GatherBackend backend, GatherStatus *status) {
  switch (backend) {
  case GATHER_BACKEND_CPU:
  case GATHER_BACKEND_REFERENCE:
    return &HOST_DEVICE;
  case GATHER_BACKEND_CUDA:
    return &CUDA_DEVICE;
  case GATHER_BACKEND_VULKAN:
    return &VULKAN_DEVICE;
  case GATHER_BACKEND_ROCM:
    status_set(status, GATHER_UNAVAILABLE, "ROCm code is compiled only; there is no launcher");
    return NULL;
  }
  status_set(status, GATHER_FAILED, "there is no back end number %d", (int)backend);
  return NULL;
}

inline const Device *device_of_tensor(const DLTensor *tensor, const Device *user,
                                      GatherStatus *status) {
  switch (tensor->device.device_type) {
  case kDLCPU:
  case kDLCUDAHost:
  case kDLROCMHost:
    return &HOST_DEVICE;
  case kDLCUDA:
    return &CUDA_DEVICE;
  case kDLCUDAManaged:
    return user == &CUDA_DEVICE ? user : &HOST_DEVICE;
  case kDLVulkan:
    return &VULKAN_DEVICE;
  default:
    status_set(status, GATHER_FAILED, "DLPack device type %d is not supported",
               (int)tensor->device.device_type);
    return NULL;
  }
}
