#include "lib/runtime/device_cache.h"

#include <stdlib.h>
#include <string.h>

// Nothing tells us when an object is unloaded, and the next may lie where it did. So an address
// finds a kernel, and a copy of its image says whether it is still the right one.
typedef struct Kernel {
  struct Kernel *next;
  const void *address;
  const GatherEntry *entry; // that launched it last
  void *loaded;
  int buffer_count, number_count;
  size_t image_size;
  char image[];
} Kernel;

static Kernel **bucket_of(const DeviceCache *cache, const void *address) {
  uint64_t mixed = (uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15);
  return &cache->buckets[(mixed >> 32) & (cache->bucket_count - 1)];
}

static void link_kernel(const DeviceCache *cache, Kernel *kernel) {
  Kernel **bucket = bucket_of(cache, kernel->address);
  kernel->next = *bucket;
  *bucket = kernel;
}

static void unload_kernel(const Device *device, Kernel **link) {
  Kernel *kernel = *link;
  *link = kernel->next;
  device->cache->kernel_count--;
  device->unload(kernel->loaded);
  free(kernel);
}

static bool make_room(DeviceCache *cache, GatherStatus *status) {
  enum { FIRST_BUCKETS = 64 };
  size_t old_count = cache->bucket_count, count = old_count ? 2 * old_count : FIRST_BUCKETS;
  if (cache->kernel_count < old_count)
    return true;
  Kernel **old = cache->buckets, **grown = (Kernel **)calloc(count, sizeof *grown);
  if (!grown)
    return REFUSE(status, "out of memory");
  cache->buckets = grown;
  cache->bucket_count = count;
  for (size_t i = 0; i < old_count; i++)
    for (Kernel *kernel = old[i], *next; kernel; kernel = next) {
      next = kernel->next;
      link_kernel(cache, kernel);
    }
  free((void *)old);
  return true;
}

static bool serves(const Kernel *kernel, const Launch *launch) {
  return kernel->buffer_count == launch->buffer_count &&
         kernel->number_count == launch->number_count && kernel->image_size == launch->image_size &&
         memcmp(kernel->image, launch->image, launch->image_size) == 0;
}

static Kernel *load_kernel(const Device *device, const Launch *launch, GatherStatus *status) {
  Kernel *kernel = malloc(sizeof *kernel + launch->image_size);
  void *loaded;
  if (!(kernel || REFUSE(status, "out of memory")) || !device->load(launch, &loaded, status)) {
    free(kernel);
    return NULL;
  }
  *kernel = (Kernel){.address = launch->image,
                     .loaded = loaded,
                     .buffer_count = launch->buffer_count,
                     .number_count = launch->number_count,
                     .image_size = launch->image_size};
  memcpy(kernel->image, launch->image, launch->image_size);
  link_kernel(device->cache, kernel);
  device->cache->kernel_count++;
  return kernel;
}

static Kernel *find_or_load(const Device *device, const Launch *launch, GatherStatus *status) {
  if (!make_room(device->cache, status))
    return NULL;
  Kernel **link = bucket_of(device->cache, launch->image);
  while (*link && (*link)->address != launch->image)
    link = &(*link)->next;
  if (*link && serves(*link, launch))
    return *link;
  if (*link)
    unload_kernel(device, link);
  return load_kernel(device, launch, status);
}

bool device_launch(const Device *device, const GatherEntry *entry, const Launch *launch,
                   void *stream, GatherStatus *status) {
  pthread_mutex_lock(&device->cache->lock);
  Kernel *kernel = find_or_load(device, launch, status);
  if (kernel)
    kernel->entry = entry;
  pthread_mutex_unlock(&device->cache->lock);
  return kernel && device->launch(kernel->loaded, launch, stream, status);
}

void device_forget(const GatherEntry *entry) {
  const Device *device = device_of_backend(entry->backend, NULL);
  DeviceCache *cache = device ? device->cache : NULL;
  if (!cache || cache->kernel_count == 0 || !device->enter(NULL))
    return;
  pthread_mutex_lock(&cache->lock);
  for (size_t i = 0; i < cache->bucket_count; i++)
    for (Kernel **link = &cache->buckets[i]; *link;)
      if ((*link)->entry == entry)
        unload_kernel(device, link);
      else
        link = &(*link)->next;
  pthread_mutex_unlock(&cache->lock);
  device->leave(NULL, NULL);
}

Flag *device_borrow_flag(const Device *device, GatherStatus *status) {
  DeviceCache *cache = device->cache;
  pthread_mutex_lock(&cache->lock);
  Flag *flag = cache->spare_flags;
  if (flag)
    cache->spare_flags = flag->next;
  pthread_mutex_unlock(&cache->lock);
  if (flag)
    return flag;
  flag = calloc(1, sizeof *flag);
  if (flag ? device->create_flag(flag, status) : REFUSE(status, "out of memory"))
    return flag;
  free(flag);
  return NULL;
}

void device_return_flag(const Device *device, Flag *flag) {
  DeviceCache *cache = device->cache;
  pthread_mutex_lock(&cache->lock);
  flag->next = cache->spare_flags;
  cache->spare_flags = flag;
  pthread_mutex_unlock(&cache->lock);
}
