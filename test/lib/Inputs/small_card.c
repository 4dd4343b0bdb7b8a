// A libvulkan.so.1 that passes the real driver off as a small card: 8 MiB that the host cannot map,
// 4 MiB that it can, and 40 allocations. It counts what it is asked.
#include <dlfcn.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { ON_HOST, ON_CARD };

int card_submissions, card_shaders_with_float_controls;
VkDeviceSize card_allocated[2];

static PFN_vkQueueSubmit real_submit;
static PFN_vkAllocateMemory real_allocate;
static PFN_vkGetPhysicalDeviceProperties2 real_properties;
static PFN_vkGetBufferMemoryRequirements real_requirements;
static PFN_vkCreateShaderModule real_shader;

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *info, VkFence fence) {
  card_submissions++;
  return real_submit(queue, count, info, fence);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
  VkMemoryAllocateInfo real = *info;
  card_allocated[info->memoryTypeIndex] += info->allocationSize;
  real.memoryTypeIndex = 0;
  return real_allocate(device, &real, callbacks, memory);
}

static void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *out) {
  real_properties(device, out);
  out->properties.limits.maxMemoryAllocationCount = 40;
}

static void requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out) {
  real_requirements(device, buffer, out);
  out->memoryTypeBits = 1 << ON_HOST | 1 << ON_CARD;
}

static void memory_properties(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties *out) {
  (void)device;
  *out = (VkPhysicalDeviceMemoryProperties){
      .memoryTypeCount = 2,
      .memoryTypes = {[ON_HOST] = {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                       VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                                   ON_HOST},
                      [ON_CARD] = {VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, ON_CARD}},
      .memoryHeapCount = 2,
      .memoryHeaps = {[ON_HOST] = {4 << 20},
                      [ON_CARD] = {8 << 20, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

static VkResult shader(VkDevice device, const VkShaderModuleCreateInfo *info,
                       const VkAllocationCallbacks *callbacks, VkShaderModule *module) {
  card_shaders_with_float_controls += memmem(info->pCode, info->codeSize, "SPV_KHR_float_controls",
                                             sizeof "SPV_KHR_float_controls") != NULL;
  return real_shader(device, info, callbacks, module);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name) {
  PFN_vkGetInstanceProcAddr find =
      dlsym(dlopen("libvulkan.so", RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr");
  PFN_vkVoidFunction real = find(instance, name);
#define REPLACE(function, own)                                                                     \
  if (strcmp(name, #function) == 0) {                                                              \
    real_##own = (PFN_##function)real;                                                             \
    return (PFN_vkVoidFunction)(own);                                                              \
  }
  REPLACE(vkQueueSubmit, submit)
  REPLACE(vkAllocateMemory, allocate)
  REPLACE(vkGetPhysicalDeviceProperties2, properties)
  REPLACE(vkGetBufferMemoryRequirements, requirements)
  REPLACE(vkCreateShaderModule, shader)
  return strcmp(name, "vkGetPhysicalDeviceMemoryProperties") == 0
             ? (PFN_vkVoidFunction)memory_properties
             : real;
}
