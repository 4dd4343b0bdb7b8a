#include "lib/runtime/device_cache.h"

#include <stdlib.h>
#include <string.h>

// Nothing tells us when an object is unloaded, and the next may lie where it did. So an address
// finds what is kept, and the rest says whether it is still the right one.
typedef struct {
  const void *address;
  int device_id;     // ANY_DEVICE for a kernel, which serves all
  int64_t traits[2]; // a kernel's counts of arguments, or a constant's size and hash
  size_t image_size; // 0 for a constant, which is too large to compare
} Identity;

typedef struct Kept {
  struct Kept *next;
  Identity identity;
  const GatherEntry *entry; // that used it last
  void *loaded;
  char image[];
} Kept;

static Kept **bucket_of(const DeviceCache *cache, const void *address) {
  uint64_t mixed = (uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15);
  return &cache->buckets[(mixed >> 32) & (cache->bucket_count - 1)];
}

static void link_kept(const DeviceCache *cache, Kept *kept) {
  Kept **bucket = bucket_of(cache, kept->identity.address);
  kept->next = *bucket;
  *bucket = kept;
}

static void drop(const Device *device, Kept **link) {
  Kept *kept = *link;
  *link = kept->next;
  device->cache->kept_count--;
  if (kept->identity.device_id == ANY_DEVICE) {
    device->unload(kept->loaded);
  } else if (device->enter(&kept->identity.device_id, NULL)) {
    device->release(kept->loaded, NULL);
    device->leave();
  }
  free(kept);
}

static bool make_room(DeviceCache *cache, GatherStatus *status) {
  enum { FIRST_BUCKETS = 64 };
  size_t old_count = cache->bucket_count, count = old_count ? 2 * old_count : FIRST_BUCKETS;
  if (cache->kept_count < old_count)
    return true;
  Kept **old = cache->buckets, **grown = (Kept **)calloc(count, sizeof *grown);
  if (!grown)
    return REFUSE(status, "out of memory");
  cache->buckets = grown;
  cache->bucket_count = count;
  for (size_t i = 0; i < old_count; i++)
    for (Kept *kept = old[i], *next; kept; kept = next) {
      next = kept->next;
      link_kept(cache, kept);
    }
  free((void *)old);
  return true;
}

static bool serves(const Kept *kept, const Identity *wanted) {
  const Identity *own = &kept->identity;
  return own->traits[0] == wanted->traits[0] && own->traits[1] == wanted->traits[1] &&
         own->image_size == wanted->image_size &&
         memcmp(kept->image, wanted->address, wanted->image_size) == 0;
}

typedef bool Loader(const Device *device, const void *what, void *stream, void **out_loaded,
                    GatherStatus *status);

typedef struct {
  Identity identity;
  Loader *load;
  const void *what;
  void *stream;
} Request;

static Kept *load_and_keep(const Device *device, const Request *request, GatherStatus *status) {
  const Identity *identity = &request->identity;
  Kept *kept = malloc(sizeof *kept + identity->image_size);
  void *loaded;
  if (!(kept || REFUSE(status, "out of memory")) ||
      !request->load(device, request->what, request->stream, &loaded, status)) {
    free(kept);
    return NULL;
  }
  *kept = (Kept){.identity = *identity, .loaded = loaded};
  memcpy(kept->image, identity->address, identity->image_size);
  link_kept(device->cache, kept);
  device->cache->kept_count++;
  return kept;
}

static Kept *find_or_load(const Device *device, const Request *request, GatherStatus *status) {
  const Identity *wanted = &request->identity;
  if (!make_room(device->cache, status))
    return NULL;
  Kept **link = bucket_of(device->cache, wanted->address);
  while (*link && ((*link)->identity.address != wanted->address ||
                   (*link)->identity.device_id != wanted->device_id))
    link = &(*link)->next;
  if (*link && serves(*link, wanted))
    return *link;
  if (*link)
    drop(device, link);
  return load_and_keep(device, request, status);
}

static bool use(const Device *device, const GatherEntry *entry, const Request *request,
                void **out_loaded, GatherStatus *status) {
  pthread_mutex_lock(&device->cache->lock);
  Kept *kept = find_or_load(device, request, status);
  if (kept) {
    kept->entry = entry;
    *out_loaded = kept->loaded;
  }
  pthread_mutex_unlock(&device->cache->lock);
  return kept != NULL;
}

static bool load_kernel(const Device *device, const void *launch, void *stream, void **out_kernel,
                        GatherStatus *status) {
  (void)stream;
  return device->load(launch, out_kernel, status);
}

bool device_launch(const Device *device, const GatherEntry *entry, const Launch *launch,
                   void *stream, GatherStatus *status) {
  Request request = {.identity = {.address = launch->image,
                                  .device_id = ANY_DEVICE,
                                  .traits = {launch->buffer_count, launch->number_count},
                                  .image_size = launch->image_size},
                     .load = load_kernel,
                     .what = launch};
  void *kernel;
  return use(device, entry, &request, &kernel, status) &&
         device->launch(kernel, launch, stream, status);
}

static bool load_constant(const Device *device, const void *what, void *stream, void **out_memory,
                          GatherStatus *status) {
  const Constant *constant = what;
  bool has_streams = device->is_capturing != NULL;
  if (has_streams && device->is_capturing(stream))
    return REFUSE(status, "a function's constants go to the device in its first call, which "
                          "cannot be captured; call it once before");
  if (!device->allocate_lasting(constant->size, stream, out_memory, status))
    return false;
  // Any stream may read it from now on.
  if (device->queue_upload(*out_memory, 0, constant->bytes, constant->size, stream, status) &&
      (!has_streams || device->wait(stream, status)))
    return true;
  device->release(*out_memory, stream);
  return false;
}

bool device_find_constant(const Device *device, const GatherEntry *entry, const Constant *constant,
                          void *stream, void **out_memory, GatherStatus *status) {
  Request request = {.identity = {.address = constant->bytes,
                                  .device_id = constant->device_id,
                                  .traits = {constant->size, constant->hash}},
                     .load = load_constant,
                     .what = constant,
                     .stream = stream};
  return use(device, entry, &request, out_memory, status);
}

void device_forget(const GatherEntry *entry) {
  const Device *device = device_of_backend(entry->backend, NULL);
  DeviceCache *cache = device ? device->cache : NULL;
  if (!cache || cache->kept_count == 0)
    return;
  // Entering another would start a context on a GPU that the process does not use.
  int id = cache->last_device_id;
  if (!device->enter(&id, NULL))
    return;
  pthread_mutex_lock(&cache->lock);
  for (size_t i = 0; i < cache->bucket_count; i++)
    for (Kept **link = &cache->buckets[i]; *link;)
      if ((*link)->entry == entry)
        drop(device, link);
      else
        link = &(*link)->next;
  pthread_mutex_unlock(&cache->lock);
  device->leave();
}
