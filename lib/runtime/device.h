// Where tensors live and kernels run: the host, or a GPU.
#pragma once

#include "lib/runtime/status.h"

#include <stddef.h>

enum { BLOCK_THREADS = 256, BLOCKS_IN_ROW = 32768, MAX_LAUNCH_ARGUMENTS = 256 };

// One kernel launch. Buffers come before numbers in the kernel's arguments.
typedef struct {
  const void *image; // PTX or SPIR-V, with one entry point
  size_t image_size;
  const char *name;
  uint32_t blocks[2]; // in a row, and rows
  int buffer_count, number_count;
  void *buffers[MAX_LAUNCH_ARGUMENTS];
  int64_t numbers[MAX_LAUNCH_ARGUMENTS];
} Launch;

bool launch_set_blocks(Launch *launch, int64_t blocks, GatherStatus *status);

enum { ANY_DEVICE = -1, MOST_DEVICES = 64 };
// So few bytes go to a GPU inside its commands, with no copy to wait for.
enum { SHORT_UPLOAD = 64 };

// A move between a tensor and compact, padded memory on the same device.
typedef struct {
  const DLTensor *tensor;
  void *compact;
  bool writes; // the tensor
} Rearrangement;

// Work on one `stream` is queued, and happens in order. The functions that give a bool fill the
// status on failure.
typedef struct Device {
  DLDeviceType type;
  struct DeviceCache *cache; // null for the host
  // Each use of the functions below lies between these two. `id` is DLPack's number of a device;
  // ANY_DEVICE is replaced by the one chosen.
  bool (*enter)(int *id, GatherStatus *status);
  void (*leave)(void);
  bool (*wait)(void *stream, GatherStatus *status);
  bool (*allocate)(size_t bytes, void *stream, void **out_memory, GatherStatus *status);
  // The same for memory that outlives a call.
  bool (*allocate_lasting)(size_t bytes, void *stream, void **out_memory, GatherStatus *status);
  void (*release)(void *memory, void *stream);
  bool (*clear)(void *memory, size_t bytes, void *stream, GatherStatus *status);
  // The host's side may be reused at once. For that, one that is not short may wait.
  bool (*upload)(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                 GatherStatus *status);
  // For these two, the host's side must be left alone until the next wait.
  bool (*queue_upload)(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                       GatherStatus *status);
  bool (*queue_download)(void *to, void *memory, int64_t offset, size_t bytes, void *stream,
                         GatherStatus *status);

  // The rest is a GPU's.
  bool (*load)(const Launch *launch, void **out_kernel, GatherStatus *status);
  void (*unload)(void *kernel);
  bool (*launch)(void *kernel, const Launch *launch, void *stream, GatherStatus *status);
  bool (*can_rearrange)(const Rearrangement *move);
  bool (*rearrange)(const Rearrangement *move, void *stream, GatherStatus *status);

  // The rest is CUDA's.
  // Fills the spare bits of `count` padded integers with their signs.
  bool (*extend_signs)(void *memory, int64_t count, const GatherType *type, void *stream,
                       GatherStatus *status);
  // Where kernels find pinned host memory. Null if they cannot.
  void *(*map_pinned)(void *on_host);
  // Whether the stream's work goes into a graph, and so cannot be waited for.
  bool (*is_capturing)(void *stream);
} Device;

extern const Device HOST_DEVICE, CUDA_DEVICE, VULKAN_DEVICE;

// Null, with a status, if there is none.
const Device *device_of_backend(GatherBackend backend, GatherStatus *status);
// Managed memory is on the GPU for a `user` that is CUDA, and on the host for any other.
const Device *device_of_tensor(const DLTensor *tensor, const Device *user, GatherStatus *status);
// The number to enter its device with. DLPack gives one only to a GPU's own memory.
static inline int device_id_of(const DLTensor *tensor) {
  DLDeviceType type = tensor->device.device_type;
  return type == kDLCUDA || type == kDLVulkan ? tensor->device.device_id : ANY_DEVICE;
}
