#include "lib/runtime/vulkan_memory.h"

#include "lib/runtime/device.h"

#include <inttypes.h>

// A driver need not refuse what is past its limits, so we count.
static uint32_t allocation_count;
static VkDeviceSize heap_use[VK_MAX_MEMORY_HEAPS];

void vulkan_memory_destroy(Memory *memory) {
  vulkan.vkDestroyBuffer(vulkan.device, memory->buffer, NULL);
  if (memory->memory) {
    vulkan.vkFreeMemory(vulkan.device, memory->memory, NULL);
    allocation_count--;
    heap_use[memory->heap] -= memory->heap_bytes;
  }
  HOST_DEVICE.release(memory, NULL);
}

static bool try_type(Memory *memory, uint32_t type, VkDeviceSize bytes) {
  uint32_t heap = vulkan.memory.memoryTypes[type].heapIndex;
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .allocationSize = bytes,
                               .memoryTypeIndex = type};
  VkDeviceMemory allocated;
  if (bytes > vulkan.memory.memoryHeaps[heap].size - heap_use[heap] ||
      vulkan.vkAllocateMemory(vulkan.device, &info, NULL, &allocated) != VK_SUCCESS)
    return false;
  memory->memory = allocated;
  memory->heap = heap;
  memory->heap_bytes = bytes;
  allocation_count++;
  heap_use[heap] += bytes;
  return true;
}

static bool find_memory(Memory *memory, Purpose purpose, GatherStatus *status) {
  const VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // The best, and then what will do. Vulkan lists the plainest types first.
  const VkMemoryPropertyFlags choices[][2] = {
      [FOR_KERNELS] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, mappable},
      [FOR_STAGING] = {mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}};
  const VkMemoryPropertyFlags plain = choices[FOR_KERNELS][0] | choices[FOR_STAGING][0];
  uint32_t most = vulkan.properties.limits.maxMemoryAllocationCount;
  if (allocation_count >= most)
    return REFUSE(status, "one more tensor is past the limit of %u allocations that %s allows",
                  most, vulkan.properties.deviceName);
  VkMemoryRequirements needs;
  vulkan.vkGetBufferMemoryRequirements(vulkan.device, memory->buffer, &needs);
  for (int choice = 0; choice < 2; choice++)
    for (uint32_t type = 0; type < vulkan.memory.memoryTypeCount; type++) {
      VkMemoryPropertyFlags has = vulkan.memory.memoryTypes[type].propertyFlags;
      VkMemoryPropertyFlags wanted = choices[purpose][choice];
      if ((needs.memoryTypeBits >> type & 1) && (has & wanted) == wanted && !(has & ~plain) &&
          try_type(memory, type, needs.size))
        return true;
    }
  uint64_t used = 0, size = 0;
  for (uint32_t heap = 0; heap < vulkan.memory.memoryHeapCount; heap++) {
    used += heap_use[heap];
    size += vulkan.memory.memoryHeaps[heap].size;
  }
  return REFUSE(
      status, "%s is out of memory for %zu bytes: gather holds %" PRIu64 " of its heaps' %" PRIu64,
      vulkan.properties.deviceName, memory->bytes, used, size);
}

Memory *vulkan_memory_create(Purpose purpose, size_t bytes, GatherStatus *status) {
  enum { WORD = 4 };
  Memory *memory;
  // Compiled code takes a handle's alignment for the buffer's.
  if (!HOST_DEVICE.allocate(sizeof *memory, NULL, (void **)&memory, status))
    return NULL;
  *memory = (Memory){.capacity = bytes ? (bytes + WORD - 1) / WORD * WORD : WORD, .bytes = bytes};
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = memory->capacity,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               (purpose == FOR_KERNELS ? VK_BUFFER_USAGE_STORAGE_BUFFER_BIT : 0)};
  if (VULKAN_CALL(vkCreateBuffer, vulkan.device, &info, NULL, &memory->buffer) &&
      find_memory(memory, purpose, status) &&
      VULKAN_CALL(vkBindBufferMemory, vulkan.device, memory->buffer, memory->memory, 0) &&
      (purpose != FOR_STAGING || VULKAN_CALL(vkMapMemory, vulkan.device, memory->memory, 0,
                                             VK_WHOLE_SIZE, 0, (void **)&memory->mapped)))
    return memory;
  vulkan_memory_destroy(memory);
  return NULL;
}
