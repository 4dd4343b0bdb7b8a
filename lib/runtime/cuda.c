// An NVIDIA GPU as a device.
#include "lib/runtime/cuda_context.h"
#include "lib/runtime/cuda_layouts.h"
#include "lib/runtime/device_cache.h"

#include <stdlib.h>
#include <string.h>

static DeviceCache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool enter(int *id, GatherStatus *status) {
  if (!cuda_enter(id, status))
    return false;
  atomic_store_explicit(&cache.last_device_id, *id, memory_order_relaxed);
  return true;
}

static bool wait_for(void *stream, GatherStatus *status) {
  return CUDA_CALL(cuStreamSynchronize, stream);
}

static bool is_capturing(void *stream) {
  CUstreamCaptureStatus capture;
  return cuda.cuStreamIsCapturing(stream, &capture) == 0 && capture != DRIVER_NOT_CAPTURING;
}

static bool allocate_from(bool is_lasting, size_t bytes, void *stream, void **out_memory,
                          GatherStatus *status) {
  CUmemoryPool pool;
  CUdeviceptr memory;
  if (!cuda_find_pool(is_lasting, &pool, status) ||
      !CUDA_CALL(cuMemAllocFromPoolAsync, &memory, bytes ? bytes : 1, pool, stream))
    return false;
  memcpy((void *)out_memory, &memory, sizeof memory);
  return true;
}

static bool allocate(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  return allocate_from(false, bytes, stream, out_memory, status);
}

static bool allocate_lasting(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  return allocate_from(true, bytes, stream, out_memory, status);
}

static void release(void *memory, void *stream) { cuda.cuMemFreeAsync((uintptr_t)memory, stream); }

static bool clear(void *memory, size_t bytes, void *stream, GatherStatus *status) {
  return !bytes || CUDA_CALL(cuMemsetD8Async, (uintptr_t)memory, 0, bytes, stream);
}

static bool queue_upload(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                         GatherStatus *status) {
  return !bytes || CUDA_CALL(cuMemcpyHtoDAsync_v2, (uintptr_t)memory + offset, from, bytes, stream);
}

// Setting memory takes the value along, so it needs no wait and can be captured.
static bool upload(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                   GatherStatus *status) {
  if (bytes > SHORT_UPLOAD)
    return queue_upload(memory, offset, from, bytes, stream, status) && wait_for(stream, status);
  const unsigned char *next = from;
  bool ok = true;
  for (CUdeviceptr at = (uintptr_t)memory + offset, end = at + bytes; ok && at < end;) {
    unsigned word = *next;
    size_t length = at % sizeof word == 0 && end - at >= sizeof word ? sizeof word : 1;
    memcpy(&word, next, length);
    ok = length == 1 ? CUDA_CALL(cuMemsetD8Async, at, *next, 1, stream)
                     : CUDA_CALL(cuMemsetD32Async, at, word, 1, stream);
    at += length;
    next += length;
  }
  return ok;
}

static bool queue_download(void *to, void *memory, int64_t offset, size_t bytes, void *stream,
                           GatherStatus *status) {
  return !bytes || CUDA_CALL(cuMemcpyDtoHAsync_v2, to, (uintptr_t)memory + offset, bytes, stream);
}

static void *map_pinned(void *on_host) {
  CUdeviceptr mapped;
  void *memory = NULL;
  if (cuda.cuMemHostGetDevicePointer_v2(&mapped, on_host, 0) == 0)
    memcpy((void *)&memory, &mapped, sizeof mapped);
  return memory;
}

// A library, unlike a module, serves every context.
typedef struct {
  CUlibrary library;
  CUkernel kernel;
} Program;

static void unload(void *kernel) {
  Program *program = kernel;
  if (program->library)
    cuda.cuLibraryUnload(program->library);
  free(program);
}

static bool load(const Launch *launch, void **out_kernel, GatherStatus *status) {
  Program *program = *out_kernel = calloc(1, sizeof *program);
  if (!program)
    return REFUSE(status, "out of memory");
  if (CUDA_CALL(cuLibraryLoadData, &program->library, launch->image, NULL, NULL, 0, NULL, NULL,
                0) &&
      CUDA_CALL(cuLibraryGetKernel, &program->kernel, program->library, launch->name))
    return true;
  unload(program);
  return false;
}

static bool launch_kernel(void *kernel, const Launch *launch, void *stream, GatherStatus *status) {
  // A memref is two pointers, an offset, a size and a stride, of which kernels use the second.
  static const int64_t UNUSED[] = {0, 0, 1};
  const void *arguments[6 * MAX_LAUNCH_ARGUMENTS], **next = arguments;
  for (int i = 0; i < launch->buffer_count; i++)
    for (int field = 0; field < 5; field++)
      *next++ = field < 2 ? (const void *)&launch->buffers[i] : &UNUSED[field - 2];
  for (int i = 0; i < launch->number_count; i++)
    *next++ = &launch->numbers[i];
  CUfunction function;
  return CUDA_CALL(cuKernelGetFunction, &function, ((Program *)kernel)->kernel) &&
         CUDA_CALL(cuLaunchKernel, function, launch->blocks[0], launch->blocks[1], 1, BLOCK_THREADS,
                   1, 1, 0, stream, (void **)arguments, NULL);
}

const Device CUDA_DEVICE = {.type = kDLCUDA,
                            .cache = &cache,
                            .enter = enter,
                            .leave = cuda_leave,
                            .wait = wait_for,
                            .allocate = allocate,
                            .allocate_lasting = allocate_lasting,
                            .release = release,
                            .clear = clear,
                            .upload = upload,
                            .queue_upload = queue_upload,
                            .queue_download = queue_download,
                            .load = load,
                            .unload = unload,
                            .launch = launch_kernel,
                            .can_rearrange = cuda_can_rearrange,
                            .rearrange = cuda_rearrange,
                            .extend_signs = cuda_extend_signs,
                            .map_pinned = map_pinned,
                            .is_capturing = is_capturing};
