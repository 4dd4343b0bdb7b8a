// Vulkan's buffers, each with memory of its own, within the device's limits.
#pragma once

#include "lib/runtime/vulkan_driver.h"

// What a Vulkan tensor's `data` points to.
typedef struct Memory {
  VkBuffer buffer;
  VkDeviceMemory memory;
  size_t capacity;
  size_t bytes; // of it that are in use
  char *mapped; // staging memory only
  uint32_t heap;
  VkDeviceSize heap_bytes;
  struct Memory *next;
} Memory;

typedef enum {
  FOR_KERNELS, // on the device's own heap, unless that is full
  FOR_STAGING  // where the host can reach it
} Purpose;

// Null after setting the status.
Memory *vulkan_memory_create(Purpose purpose, size_t bytes, GatherStatus *status);
// No command that is still to run may use it.
void vulkan_memory_destroy(Memory *memory);
