// What is slow to make on a GPU, and so is kept for later calls: kernels, constants and records.
#pragma once

#include "lib/runtime/device.h"

#include <pthread.h>
#include <stdatomic.h>

// Each kind of device has its own, and locks it only when entered. So a forked child, which cannot
// enter its parent's devices, never waits for it.
typedef struct DeviceCache {
  pthread_mutex_t lock;
  struct Kept **buckets; // by the address in compiled code
  size_t bucket_count;
  atomic_size_t kept_count;
  atomic_int last_device_id; // that was entered
  GatherRecord *spare_records[MOST_DEVICES];
} DeviceCache;

// A tensor's elements in compiled code.
typedef struct {
  const void *bytes;
  int64_t size, hash;
  int device_id; // where it is wanted
} Constant;

// These need the device entered. Each loads on first use, and keeps what it has loaded until its
// entry is forgotten.

bool device_launch(const Device *device, const GatherEntry *entry, const Launch *launch,
                   void *stream, GatherStatus *status);
bool device_find_constant(const Device *device, const GatherEntry *entry, const Constant *constant,
                          void *stream, void **out_memory, GatherStatus *status);

// Unloads the entry's kernels and constants.
void device_forget(const GatherEntry *entry);
