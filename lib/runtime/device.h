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

// A word that kernels set and the host reads, with no copy between them.
typedef struct Flag {
  void *memory;
  volatile int32_t *on_host;
  struct Flag *next;
} Flag;

// Work on one `stream` happens in order. The functions that give a bool fill the status on failure.
typedef struct Device {
  DLDeviceType type;
  struct DeviceCache *cache; // null for the host
  // Each use of the functions below lies between these two. `leave` waits for the work.
  bool (*enter)(GatherStatus *status);
  bool (*leave)(void *stream, GatherStatus *status);
  bool (*wait)(void *stream, GatherStatus *status);
  bool (*allocate)(size_t bytes, void *stream, void **out_memory, GatherStatus *status);
  void (*release)(void *memory, void *stream);
  bool (*clear)(void *memory, size_t bytes, void *stream, GatherStatus *status);
  // The host's side may be reused, or read, as soon as these return.
  bool (*upload)(void *memory, const void *from, size_t bytes, void *stream, GatherStatus *status);
  bool (*download)(void *to, void *memory, size_t offset, size_t bytes, void *stream,
                   GatherStatus *status);
  bool (*create_flag)(Flag *flag, GatherStatus *status);
  bool (*load)(const Launch *launch, void **out_kernel, GatherStatus *status);
  void (*unload)(void *kernel);
  bool (*launch)(void *kernel, const Launch *launch, void *stream, GatherStatus *status);
} Device;

extern const Device HOST_DEVICE, CUDA_DEVICE, VULKAN_DEVICE;

// Null, with a status, if there is none.
const Device *device_of_backend(GatherBackend backend, GatherStatus *status);
// Managed memory is on the GPU for a `user` that is CUDA, and on the host for any other.
const Device *device_of_tensor(const DLTensor *tensor, const Device *user, GatherStatus *status);
