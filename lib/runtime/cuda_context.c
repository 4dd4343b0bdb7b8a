#include "lib/runtime/cuda_context.h"

#include "lib/runtime/fork.h"

#include <dlfcn.h>
#include <pthread.h>

Cuda cuda;

static GatherStatus opening;
static int device_count;

// Neither a pool nor its memory belongs to a context, so they outlive every one.
static struct {
  CUdevice handle;
  CUcontext primary;
  CUmemoryPool pools[2]; // for scratch, and for what lasts
} devices[MOST_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// A bit for each enclosing `cuda_enter`, the innermost lowest: whether it changed the context.
static _Thread_local uint64_t pushes;

bool cuda_succeeded(CUresult result, const char *call, GatherStatus *status) {
  const char *text = NULL;
  if (result == 0)
    return true;
  cuda.cuGetErrorString(result, &text);
  if (result == DRIVER_INVALID_HANDLE)
    text = "the stream is not a live one of this GPU's context";
  return REFUSE(status, "%s%s: %s (CUDA error %u)",
                result == DRIVER_OUT_OF_MEMORY ? "the GPU is out of memory in " : "", call,
                text ? text : "unknown", (unsigned)result);
}

static void load_driver(void) {
  GatherStatus *status = &opening;
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  bool ok = library || REFUSE(status, "there is no NVIDIA driver (%s)", dlerror());
#define FIND(name, parameters)                                                                     \
  ok = ok && ((*(void **)&cuda.name = dlsym(library, #name)) ||                                    \
              REFUSE(status, "the NVIDIA driver lacks " #name "; it must support CUDA 12"));
  CUDA_FUNCTIONS(FIND)
  ok = ok && CUDA_CALL(cuInit, 0) && CUDA_CALL(cuDeviceGetCount, &device_count) &&
       (device_count > 0 || REFUSE(status, "there is no device"));
  device_count = device_count < MOST_DEVICES ? device_count : MOST_DEVICES;
  for (int id = 0; ok && id < device_count; id++)
    ok = CUDA_CALL(cuDeviceGet, &devices[id].handle, id);
  if (!ok)
    status_set(status, GATHER_UNAVAILABLE, "CUDA is unavailable: %s", status->message);
}

static bool find_current_device(int *out_id, GatherStatus *status) {
  CUdevice handle;
  if (!CUDA_CALL(cuCtxGetDevice, &handle))
    return false;
  for (*out_id = 0; *out_id < device_count; ++*out_id)
    if (devices[*out_id].handle == handle)
      return true;
  return REFUSE(status, "the current context's device is past the limit of %d GPUs", MOST_DEVICES);
}

// One that has been reset is made anew by retaining it.
static bool push_primary_context(int id, GatherStatus *status) {
  unsigned flags;
  int is_active;
  pthread_mutex_lock(&lock);
  bool ok = CUDA_CALL(cuDevicePrimaryCtxGetState, devices[id].handle, &flags, &is_active) &&
            ((devices[id].primary && is_active) ||
             CUDA_CALL(cuDevicePrimaryCtxRetain, &devices[id].primary, devices[id].handle));
  CUcontext primary = devices[id].primary;
  pthread_mutex_unlock(&lock);
  if (!ok && status)
    status_set(status, GATHER_UNAVAILABLE, "CUDA is unavailable: %s", status->message);
  return ok && CUDA_CALL(cuCtxPushCurrent_v2, primary);
}

bool cuda_enter(int *id, GatherStatus *status) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_uint owner;
  if (!fork_claim_driver(&owner, "CUDA", status))
    return false;
  pthread_once(&once, load_driver);
  if (opening.code != GATHER_OK)
    return status_forward(status, &opening) == GATHER_OK;
  CUcontext current;
  int current_id = 0;
  if (!CUDA_CALL(cuCtxGetCurrent, &current))
    return false;
  // A context that has been destroyed may still be current.
  if (current && !find_current_device(&current_id, NULL)) {
    current = NULL;
    current_id = 0;
  }
  if (*id == ANY_DEVICE)
    *id = current_id;
  if (*id < 0 || *id >= device_count)
    return REFUSE(status, "there is no CUDA device %d; the driver has %d", *id, device_count);
  bool changes = !current || current_id != *id;
  if (changes && !push_primary_context(*id, status))
    return false;
  pushes = pushes << 1 | changes;
  return true;
}

void cuda_leave(void) {
  CUcontext popped;
  if (pushes & 1)
    cuda.cuCtxPopCurrent_v2(&popped);
  pushes >>= 1;
}

// A pool of our own can keep scratch memory between calls without changing the caller's settings.
// Its threshold counts what is in use too, so what lasts has another.
bool cuda_find_pool(bool is_lasting, CUmemoryPool *out_pool, GatherStatus *status) {
  unsigned long long kept_bytes = 1ULL << 30;
  int id;
  if (!find_current_device(&id, status))
    return false;
  struct PoolProperties properties = {.allocation_type = DRIVER_PINNED_ALLOCATION,
                                      .location_type = DRIVER_DEVICE_LOCATION,
                                      .location_id = id};
  CUmemoryPool *pools = devices[id].pools;
  pthread_mutex_lock(&lock);
  // Both at once, since none can be made while a stream is being captured.
  bool ok = (pools[0] ||
             (CUDA_CALL(cuMemPoolCreate, &pools[0], &properties) &&
              CUDA_CALL(cuMemPoolSetAttribute, pools[0], DRIVER_RELEASE_THRESHOLD, &kept_bytes))) &&
            (pools[1] || CUDA_CALL(cuMemPoolCreate, &pools[1], &properties));
  *out_pool = pools[is_lasting];
  pthread_mutex_unlock(&lock);
  return ok;
}
