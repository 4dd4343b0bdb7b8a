// What is slow to make on a GPU, and so is kept for later calls: kernels and flags.
#pragma once

#include "lib/runtime/device.h"

#include <pthread.h>
#include <stdatomic.h>

// Each device has its own, and locks it only when entered. So a forked child, which cannot enter
// its parent's devices, never waits for it.
typedef struct DeviceCache {
  pthread_mutex_t lock;
  struct Kernel **buckets; // by the image's address
  size_t bucket_count;
  atomic_size_t kernel_count;
  Flag *spare_flags;
} DeviceCache;

// These need the device entered.

// Loads the kernel on its first launch, and keeps it until its entry is forgotten.
bool device_launch(const Device *device, const GatherEntry *entry, const Launch *launch,
                   void *stream, GatherStatus *status);
// Null on failure.
Flag *device_borrow_flag(const Device *device, GatherStatus *status);
void device_return_flag(const Device *device, Flag *flag);

// Unloads the entry's kernels.
void device_forget(const GatherEntry *entry);
