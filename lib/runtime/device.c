#include "lib/runtime/device.h"

#include <pthread.h>
#include <stdlib.h>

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

const Device *device_of_tensor(const DLTensor *tensor, GatherStatus *status) {
  switch (tensor->device.device_type) {
  case kDLCPU:
  case kDLCUDAHost:
    return &HOST_DEVICE;
  case kDLCUDA:
  case kDLCUDAManaged:
    return &CUDA_DEVICE;
  case kDLVulkan:
    return &VULKAN_DEVICE;
  default:
    status_set(status, GATHER_FAILED, "DLPack device type %d is not supported",
               (int)tensor->device.device_type);
    return NULL;
  }
}

typedef struct Loaded {
  struct Loaded *next;
  const Device *device;
  const GatherEntry *entry;
  const void *image;
  void *kernel;
} Loaded;

static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;
static Loaded *all_loaded;

static Loaded *find_or_load(const Device *device, const GatherEntry *entry, const Launch *launch,
                            GatherStatus *status) {
  for (Loaded *loaded = all_loaded; loaded; loaded = loaded->next)
    if (loaded->image == launch->image)
      return loaded;
  Loaded *loaded = malloc(sizeof *loaded);
  if (!loaded) {
    status_set(status, GATHER_FAILED, "out of memory");
    return NULL;
  }
  *loaded = (Loaded){all_loaded, device, entry, launch->image, NULL};
  if (!device->load(launch, &loaded->kernel, status)) {
    free(loaded);
    return NULL;
  }
  return all_loaded = loaded;
}

bool device_launch(const Device *device, const GatherEntry *entry, const Launch *launch,
                   void *stream, GatherStatus *status) {
  pthread_mutex_lock(&loaded_lock);
  Loaded *loaded = find_or_load(device, entry, launch, status);
  pthread_mutex_unlock(&loaded_lock);
  return loaded && device->launch(loaded->kernel, launch, stream, status);
}

static Loaded *unlink_one(const GatherEntry *entry) {
  pthread_mutex_lock(&loaded_lock);
  Loaded **link = &all_loaded;
  while (*link && (*link)->entry != entry)
    link = &(*link)->next;
  Loaded *found = *link;
  if (found)
    *link = found->next;
  pthread_mutex_unlock(&loaded_lock);
  return found;
}

void device_forget(const GatherEntry *entry) {
  for (Loaded *loaded = unlink_one(entry); loaded; loaded = unlink_one(entry)) {
    if (loaded->device->enter(NULL)) {
      loaded->device->unload(loaded->kernel);
      loaded->device->leave(NULL, NULL);
    }
    free(loaded);
  }
}

static Flag *spare_flags;

Flag *device_borrow_flag(const Device *device, GatherStatus *status) {
  pthread_mutex_lock(&loaded_lock);
  Flag **link = &spare_flags;
  while (*link && (*link)->device != device)
    link = &(*link)->next;
  Flag *flag = *link;
  if (flag)
    *link = flag->next;
  pthread_mutex_unlock(&loaded_lock);
  if (flag)
    return flag;
  flag = calloc(1, sizeof *flag);
  if (flag ? device->create_flag(flag, status) : REFUSE(status, "out of memory")) {
    flag->device = device;
    return flag;
  }
  free(flag);
  return NULL;
}

void device_return_flag(Flag *flag) {
  pthread_mutex_lock(&loaded_lock);
  flag->next = spare_flags;
  spare_flags = flag;
  pthread_mutex_unlock(&loaded_lock);
}
