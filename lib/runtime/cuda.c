// NVIDIA GPUs, through the driver that is found at run time.
#include "lib/runtime/cuda_driver.h"
#include "lib/runtime/device_cache.h"
#include "lib/runtime/fork.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 64 };

static struct {
#define DECLARE(name, parameters) CUresult(*name) parameters; // NOLINT(bugprone-macro-parentheses)
  CUDA_FUNCTIONS(DECLARE)
  GatherStatus status;
  pthread_mutex_t lock;
  CUcontext first_context;
  CUmemoryPool pools[MOST_DEVICES];
} driver = {.lock = PTHREAD_MUTEX_INITIALIZER};

// How many enclosing `enter`s run in a context that the caller did not have.
static _Thread_local int borrowed_depth;

static bool succeeded(CUresult result, const char *call, GatherStatus *status) {
  const char *text = NULL;
  if (result == 0)
    return true;
  driver.cuGetErrorString(result, &text);
  return REFUSE(status, "%s%s: %s (CUDA error %u)",
                result == DRIVER_OUT_OF_MEMORY ? "the GPU is out of memory in " : "", call,
                text ? text : "unknown", (unsigned)result);
}

#define CALL(name, ...) succeeded(driver.name(__VA_ARGS__), #name, status)

static void load_driver(void) {
  GatherStatus *status = &driver.status;
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  bool ok = library || REFUSE(status, "there is no NVIDIA driver (%s)", dlerror());
#define FIND(name, parameters)                                                                     \
  ok = ok && ((*(void **)&driver.name = dlsym(library, #name)) ||                                  \
              REFUSE(status, "the NVIDIA driver lacks " #name "; it must support CUDA 12"));
  CUDA_FUNCTIONS(FIND)
  if (!ok || !CALL(cuInit, 0))
    status_set(status, GATHER_UNAVAILABLE, "CUDA is unavailable: %s", status->message);
}

static bool find_first_context(GatherStatus *status) {
  CUdevice device;
  pthread_mutex_lock(&driver.lock);
  bool ok = driver.first_context || (CALL(cuDeviceGet, &device, 0) &&
                                     CALL(cuDevicePrimaryCtxRetain, &driver.first_context, device));
  pthread_mutex_unlock(&driver.lock);
  if (!ok && status)
    status_set(status, GATHER_UNAVAILABLE, "CUDA is unavailable: %s", status->message);
  return ok;
}

// The caller's current context is used, or else device 0's primary one.
static bool enter(GatherStatus *status) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_uint owner;
  if (!fork_claim_driver(&owner, "CUDA", status))
    return false;
  pthread_once(&once, load_driver);
  CUcontext current;
  if (driver.status.code != GATHER_OK)
    return status_forward(status, &driver.status) == GATHER_OK;
  if (!CALL(cuCtxGetCurrent, &current) ||
      (!current && !(find_first_context(status) && CALL(cuCtxSetCurrent, driver.first_context))))
    return false;
  borrowed_depth += borrowed_depth || !current;
  return true;
}

static bool wait_for(void *stream, GatherStatus *status) {
  return CALL(cuStreamSynchronize, stream);
}

static bool leave(void *stream, GatherStatus *status) {
  bool ok = wait_for(stream, status);
  if (borrowed_depth && --borrowed_depth == 0)
    driver.cuCtxSetCurrent(NULL);
  return ok;
}

// A pool of our own can keep scratch memory between calls without changing the caller's settings.
static bool find_pool(CUmemoryPool *out_pool, GatherStatus *status) {
  unsigned long long kept_bytes = 1ULL << 30;
  CUdevice device;
  if (!CALL(cuCtxGetDevice, &device))
    return false;
  if (device < 0 || device >= MOST_DEVICES)
    return REFUSE(status, "device %d is past the limit of %d GPUs", device, MOST_DEVICES);
  struct PoolProperties properties = {.allocation_type = DRIVER_PINNED_ALLOCATION,
                                      .location_type = DRIVER_DEVICE_LOCATION,
                                      .location_id = device};
  CUmemoryPool *pool = &driver.pools[device];
  pthread_mutex_lock(&driver.lock);
  bool ok = *pool || (CALL(cuMemPoolCreate, pool, &properties) &&
                      CALL(cuMemPoolSetAttribute, *pool, DRIVER_RELEASE_THRESHOLD, &kept_bytes));
  *out_pool = *pool;
  pthread_mutex_unlock(&driver.lock);
  return ok;
}

static bool allocate(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  CUmemoryPool pool;
  CUdeviceptr memory;
  if (!find_pool(&pool, status) ||
      !CALL(cuMemAllocFromPoolAsync, &memory, bytes ? bytes : 1, pool, stream))
    return false;
  memcpy((void *)out_memory, &memory, sizeof memory);
  return true;
}

static void release(void *memory, void *stream) {
  driver.cuMemFreeAsync((uintptr_t)memory, stream);
}

static bool clear(void *memory, size_t bytes, void *stream, GatherStatus *status) {
  return !bytes || CALL(cuMemsetD8Async, (uintptr_t)memory, 0, bytes, stream);
}

static bool upload(void *memory, const void *from, size_t bytes, void *stream,
                   GatherStatus *status) {
  return !bytes || (CALL(cuMemcpyHtoDAsync_v2, (uintptr_t)memory, from, bytes, stream) &&
                    wait_for(stream, status));
}

static bool download(void *to, void *memory, size_t offset, size_t bytes, void *stream,
                     GatherStatus *status) {
  return !bytes || (CALL(cuMemcpyDtoHAsync_v2, to, (uintptr_t)memory + offset, bytes, stream) &&
                    wait_for(stream, status));
}

static bool create_flag(Flag *flag, GatherStatus *status) {
  void *on_host;
  CUdeviceptr memory;
  if (!CALL(cuMemHostAlloc, &on_host, sizeof *flag->on_host, DRIVER_PORTABLE_AND_MAPPED) ||
      !CALL(cuMemHostGetDevicePointer_v2, &memory, on_host, 0))
    return false;
  flag->on_host = on_host;
  memcpy((void *)&flag->memory, &memory, sizeof memory);
  return true;
}

// A library, unlike a module, serves every context.
typedef struct {
  CUlibrary library;
  CUkernel kernel;
} Program;

static void unload(void *kernel) {
  Program *program = kernel;
  if (program->library)
    driver.cuLibraryUnload(program->library);
  free(program);
}

static bool load(const Launch *launch, void **out_kernel, GatherStatus *status) {
  Program *program = *out_kernel = calloc(1, sizeof *program);
  if (!program)
    return REFUSE(status, "out of memory");
  if (CALL(cuLibraryLoadData, &program->library, launch->image, NULL, NULL, 0, NULL, NULL, 0) &&
      CALL(cuLibraryGetKernel, &program->kernel, program->library, launch->name))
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
  return CALL(cuKernelGetFunction, &function, ((Program *)kernel)->kernel) &&
         CALL(cuLaunchKernel, function, launch->blocks[0], launch->blocks[1], 1, BLOCK_THREADS, 1,
              1, 0, stream, (void **)arguments, NULL);
}

static DeviceCache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

const Device CUDA_DEVICE = {.type = kDLCUDA,
                            .cache = &cache,
                            .enter = enter,
                            .leave = leave,
                            .wait = wait_for,
                            .allocate = allocate,
                            .release = release,
                            .clear = clear,
                            .upload = upload,
                            .download = download,
                            .create_flag = create_flag,
                            .load = load,
                            .unload = unload,
                            .launch = launch_kernel};
