// A libcuda.so.1 for one thread, as strict as the real one may be: work waits until its stream is
// synchronised, device addresses fault on the host, and new memory holds rubbish.
#include "lib/runtime/cuda_driver.h"
#include "test/cuda/double/ptx.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
enum { MOST_ALLOCATIONS = 1 << 14, OFFSET_BITS = 48, MOST_PENDING = 256 };

#define DECLARE(name, parameters) CUresult name parameters; // NOLINT(bugprone-macro-parentheses)
CUDA_FUNCTIONS(DECLARE)

typedef struct {
  enum { LAUNCH, SET, DOWNLOAD, FREE } kind;
  CUstream stream;
  uint64_t address, bytes;
  void *host;
  unsigned char byte;
  const Ptx *ptx;
  unsigned blocks[2], threads;
  uint64_t parameters[MOST_PARAMETERS];
} Work;

static struct {
  char *memory;
  size_t bytes;
} allocations[MOST_ALLOCATIONS];
static Work pending[MOST_PENDING];
static int pending_count;
static CUcontext current;
static long long clock_ticks;

// For tests to read.
int double_launches, double_uploads, double_live_allocations;
CUstream double_last_stream;

void double_fail(const char *what, const char *detail) {
  (void)fprintf(stderr, "CUDA double: %s: %s\n", what, detail);
  abort();
}

void *double_memory(uint64_t address, size_t bytes) {
  uint64_t which = address >> OFFSET_BITS, offset = address & ((1ULL << OFFSET_BITS) - 1);
  if (which >= MOST_ALLOCATIONS || !allocations[which].memory ||
      offset + bytes > allocations[which].bytes)
    double_fail("device memory", "an access outside any allocation");
  return allocations[which].memory + offset;
}

static void perform(const Work *work) {
  clock_ticks++;
  if (work->kind == SET)
    memset(double_memory(work->address, work->bytes), work->byte, work->bytes);
  if (work->kind == DOWNLOAD)
    memcpy(work->host, double_memory(work->address, work->bytes), work->bytes);
  if (work->kind == FREE) {
    free(double_memory(work->address, 0));
    allocations[work->address >> OFFSET_BITS].memory = NULL;
    double_live_allocations--;
  }
  // Backwards, since nothing may depend on the threads' order.
  for (unsigned y = work->blocks[1]; y--;)
    for (unsigned x = work->blocks[0]; x--;)
      for (unsigned thread = work->threads; thread--;)
        ptx_run_thread(work->ptx, work->parameters, x, y, thread);
}

static void finish(void) {
  for (int i = 0; i < pending_count; i++)
    perform(&pending[i]);
  pending_count = 0;
}

CUresult cuStreamSynchronize(CUstream stream) {
  if (pending_count && pending[0].stream != stream)
    double_fail("streams", "work is left on another stream");
  finish();
  return current ? 0 : INVALID_CONTEXT;
}

static CUresult enqueue(const Work *work) {
  if (pending_count == MOST_PENDING || (pending_count && pending[0].stream != work->stream))
    cuStreamSynchronize(work->stream);
  pending[pending_count++] = *work;
  return current ? 0 : INVALID_CONTEXT;
}

CUresult cuInit(unsigned flags) {
  return flags ? INVALID_VALUE : getenv("DOUBLE_HAS_NO_DEVICE") ? NO_DEVICE : 0;
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  *text = code == NO_DEVICE ? "no device" : "refused by the double";
  return 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = 0;
  return ordinal ? INVALID_VALUE : 0;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  *context = (CUcontext)allocations;
  return device ? INVALID_VALUE : 0;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = current;
  return 0;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return 0;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  *device = 0;
  return current ? 0 : INVALID_CONTEXT;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  *pool = (CUmemoryPool)allocations;
  return properties->allocation_type == DRIVER_PINNED_ALLOCATION ? 0 : INVALID_VALUE;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return pool && value && attribute == DRIVER_RELEASE_THRESHOLD ? 0 : INVALID_VALUE;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes) {
  uint64_t which = 1;
  while (which < MOST_ALLOCATIONS && allocations[which].memory)
    which++;
  if (!current || !bytes)
    return current ? INVALID_VALUE : INVALID_CONTEXT;
  if (which == MOST_ALLOCATIONS || bytes >> 33 || !(allocations[which].memory = malloc(bytes)))
    return DRIVER_OUT_OF_MEMORY;
  memset(allocations[which].memory, 0xA5, allocations[which].bytes = bytes);
  *address = which << OFFSET_BITS;
  return 0;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  (void)stream;
  CUresult result = pool ? allocate(address, bytes) : INVALID_VALUE;
  double_live_allocations += result == 0;
  return result;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return enqueue(&(Work){FREE, stream, address});
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  CUdeviceptr address;
  CUresult result = flags == DRIVER_PORTABLE_AND_MAPPED ? allocate(&address, bytes) : INVALID_VALUE;
  *memory = result ? NULL : double_memory(address, bytes);
  return result;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *memory, unsigned flags) {
  for (uint64_t which = 1; which < MOST_ALLOCATIONS && !flags; which++)
    if (allocations[which].memory == memory) {
      *address = which << OFFSET_BITS;
      return 0;
    }
  return INVALID_VALUE;
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char byte, size_t bytes, CUstream stream) {
  return enqueue(&(Work){SET, stream, address, bytes, .byte = byte});
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  CUresult result = cuStreamSynchronize(stream);
  memcpy(double_memory(to, bytes), from, bytes);
  double_uploads++;
  return result;
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(&(Work){DOWNLOAD, stream, from, bytes, to});
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *more_options,
                           void **more_values, unsigned more_count) {
  *library = (CUlibrary)ptx_parse(image);
  return options || values || count || more_options || more_values || more_count ? INVALID_VALUE
                                                                                 : 0;
}

CUresult cuLibraryUnload(CUlibrary library) {
  ptx_destroy((Ptx *)library);
  return 0;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  *kernel = (CUkernel)library;
  return strcmp(ptx_name((Ptx *)library), name) == 0 ? 0 : NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  *function = (CUfunction)kernel;
  return current ? 0 : INVALID_CONTEXT;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
  Work work = {LAUNCH, stream, .ptx = (Ptx *)function, {grid_x, grid_y}, block_x};
  int count = ptx_parameter_count(work.ptx);
  if (grid_x - 1 >= INT32_MAX || grid_y - 1 >= 65535 || block_x - 1 >= 1024 || grid_z != 1 ||
      block_y != 1 || block_z != 1 || shared || extra || count > MOST_PARAMETERS)
    return INVALID_VALUE;
  for (int i = 0; i < count; i++)
    memcpy(&work.parameters[i], parameters[i], sizeof *work.parameters);
  double_launches++;
  double_last_stream = stream;
  return enqueue(&work);
}

// The rest serves the GPU bundle's script. The clock counts pieces of work, and means nothing.

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  (void)snprintf(name, size, "test double %d", device);
  return 0;
}

CUresult cuEventCreate(long long **event, unsigned flags) {
  *event = calloc(1, sizeof **event);
  return flags ? INVALID_VALUE : 0;
}

CUresult cuEventRecord(long long *event, CUstream stream) {
  CUresult result = cuStreamSynchronize(stream);
  *event = ++clock_ticks;
  return result;
}

CUresult cuEventSynchronize(const long long *event) { return *event ? 0 : INVALID_VALUE; }

CUresult cuEventElapsedTime(float *milliseconds, const long long *start, const long long *end) {
  *milliseconds = (float)(*end - *start);
  return 0;
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(&(Work){DOWNLOAD, stream, from, bytes, double_memory(to, bytes)});
}
