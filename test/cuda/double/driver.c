// The double's devices, contexts and kernels.
#include "test/cuda/double/inside.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTED_CONTEXTS = 16 };

struct CUctx_st {
  CUdevice device;
  bool is_active;
};

static struct CUctx_st primaries[DEVICES] = {{.device = 0}, {.device = 1}};
static CUcontext contexts[MOST_NESTED_CONTEXTS]; // the first stays null
static int depth;
static bool drops_launches;

Counts double_counts;

void double_fail(const char *what, const char *detail) {
  (void)fprintf(stderr, "CUDA double: %s: %s\n", what, detail);
  abort();
}

static bool exists(CUdevice device) { return device >= 0 && device < DEVICES; }

CUresult cuInit(unsigned flags) {
  // So that what a call costs before it reaches the driver can be timed.
  drops_launches = getenv("DOUBLE_DROPS_LAUNCHES") != NULL;
  return flags ? INVALID_VALUE : getenv("DOUBLE_HAS_NO_DEVICE") ? NO_DEVICE : 0;
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  *text = code == NO_DEVICE ? "no device" : "refused by the double";
  return 0;
}

CUresult cuDeviceGetCount(int *count) {
  *count = DEVICES;
  return 0;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return exists(ordinal) ? 0 : INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  (void)snprintf(name, size, "test double %d", device);
  return 0;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
  *flags = 0;
  *is_active = exists(device) && primaries[device].is_active;
  return exists(device) ? 0 : INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (!exists(device))
    return INVALID_VALUE;
  *context = &primaries[device];
  primaries[device].is_active = true;
  return 0;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  if (!exists(device))
    return INVALID_VALUE;
  primaries[device].is_active = false;
  memory_free_pinned(device);
  return 0;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = contexts[depth];
  return 0;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  if (!context || depth + 1 == MOST_NESTED_CONTEXTS)
    return INVALID_VALUE;
  contexts[++depth] = context;
  return 0;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  if (depth == 0)
    return INVALID_CONTEXT;
  *context = contexts[depth--];
  return 0;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  CUcontext current = contexts[depth];
  *device = current ? current->device : 0;
  return !current ? INVALID_CONTEXT : current->is_active ? 0 : CONTEXT_IS_DESTROYED;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options,
                           void **values, unsigned count, CUlibraryOption *more_options,
                           void **more_values, unsigned more_count) {
  if (options || values || count || more_options || more_values || more_count)
    return INVALID_VALUE;
  *library = (CUlibrary)ptx_parse(image);
  double_counts.loaded_libraries++;
  return 0;
}

CUresult cuLibraryUnload(CUlibrary library) {
  ptx_destroy((Ptx *)library);
  double_counts.loaded_libraries--;
  return 0;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  *kernel = (CUkernel)library;
  return strcmp(ptx_name((Ptx *)library), name) == 0 ? 0 : NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  CUdevice device;
  *function = (CUfunction)kernel;
  return cuCtxGetDevice(&device);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
  if (grid_x - 1 >= INT32_MAX || grid_y - 1 >= 65535 || block_x - 1 >= MOST_THREADS ||
      grid_z != 1 || block_y != 1 || block_z != 1 || shared || extra)
    return INVALID_VALUE;
  double_counts.launches++;
  if (drops_launches)
    return 0;
  PtxLaunch launch = {.ptx = (Ptx *)function, .blocks = {grid_x, grid_y}, .threads = block_x};
  ptx_begin_launch(&launch, parameters);
  return stream_add(stream, (Work){.kind = LAUNCH, .launch = launch});
}
