#include "lib/runtime/vulkan_driver.h"

#include "lib/runtime/device.h"
#include "lib/runtime/fork.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 16, MOST_QUEUE_FAMILIES = 16 };

Vulkan vulkan;
static GatherStatus opening;

bool vulkan_succeeded(VkResult result, const char *call, GatherStatus *status) {
  bool is_memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return result >= VK_SUCCESS || REFUSE(status, "%s %s (Vulkan error %d)", call,
                                        is_memory ? "ran out of memory" : "failed", (int)result);
}

static bool create_instance(VkInstance *out_instance, GatherStatus *status) {
  void *library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  PFN_vkGetInstanceProcAddr find;
  if (!library || !(*(void **)&find = dlsym(library, "vkGetInstanceProcAddr")))
    return REFUSE(status, "there is no loader (%s)", dlerror());
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pEngineName = "gather",
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VkResult result =
      ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, out_instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return REFUSE(status, "there is no driver; Mesa's lavapipe runs on any CPU");
  bool ok = vulkan_succeeded(result, "vkCreateInstance", status);
#define FIND(name)                                                                                 \
  ok = ok && ((vulkan.name = (PFN_##name)find(*out_instance, #name)) ||                            \
              REFUSE(status, "the loader lacks " #name));
  VULKAN_FUNCTIONS(FIND)
  return ok;
}

typedef struct {
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDeviceVulkan11Features from_1_1;
  VkPhysicalDeviceVulkan12Features from_1_2;
} Features;

static void link_features(Features *f) {
  f->core = (VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                        .pNext = &f->from_1_1};
  f->from_1_1 = (VkPhysicalDeviceVulkan11Features){
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &f->from_1_2};
  f->from_1_2 = (VkPhysicalDeviceVulkan12Features){
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
}

#define NEEDED_FEATURES(F)                                                                         \
  F(core.features.shaderInt64)                                                                     \
  F(core.features.shaderInt16)                                                                     \
  F(from_1_1.storageBuffer16BitAccess) F(from_1_2.shaderInt8) F(from_1_2.storageBuffer8BitAccess)

typedef struct {
  VkPhysicalDevice device;
  int rank; // higher is better; 0 cannot run the kernels
  uint32_t queue_family;
  bool has_doubles;
} Candidate;

static Candidate examine(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  VkQueueFamilyProperties families[MOST_QUEUE_FAMILIES];
  uint32_t count = MOST_QUEUE_FAMILIES, family = 0;
  Features features;
  vulkan.vkGetPhysicalDeviceProperties(device, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_2 ||
      properties.limits.maxComputeWorkGroupInvocations < BLOCK_THREADS ||
      properties.limits.maxComputeWorkGroupSize[0] < BLOCK_THREADS)
    return (Candidate){0};
  link_features(&features);
  vulkan.vkGetPhysicalDeviceFeatures2(device, &features.core);
  vulkan.vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families);
  while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    family++;
#define LACKS(feature) || !features.feature
  if (family == count NEEDED_FEATURES(LACKS))
    return (Candidate){0};
  int rank = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3
             : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU        ? 1
                                                                           : 2;
  return (Candidate){.device = device,
                     .rank = rank,
                     .queue_family = family,
                     .has_doubles = features.core.features.shaderFloat64};
}

static bool create_device(Candidate chosen, GatherStatus *status) {
  Features features;
  link_features(&features);
#define ENABLE(feature) features.feature = VK_TRUE;
  NEEDED_FEATURES(ENABLE)
  features.core.features.shaderFloat64 = vulkan.has_doubles = chosen.has_doubles;
  float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = chosen.queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &features.core,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue};
  if (!VULKAN_CALL(vkCreateDevice, chosen.device, &info, NULL, &vulkan.device))
    return false;
  vulkan.float_controls.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES;
  VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            .pNext = &vulkan.float_controls};
  vulkan.vkGetPhysicalDeviceProperties2(chosen.device, &properties);
  vulkan.properties = properties.properties;
  vulkan.vkGetPhysicalDeviceMemoryProperties(chosen.device, &vulkan.memory);
  vulkan.vkGetDeviceQueue(vulkan.device, chosen.queue_family, 0, &vulkan.queue);
  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = chosen.queue_family};
  VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandBufferCount = 1};
  return VULKAN_CALL(vkCreateCommandPool, vulkan.device, &pool, NULL, &commands.commandPool) &&
         VULKAN_CALL(vkAllocateCommandBuffers, vulkan.device, &commands, &vulkan.commands);
}

// `wanted` is a device's number in the loader's list, or a part of its name.
static bool is_wanted(const char *wanted, uint32_t number, const char *name) {
  char *end;
  unsigned long wanted_number = strtoul(wanted, &end, 10);
  bool is_number = end > wanted && !*end && wanted_number < MOST_LISTED;
  return is_number ? wanted_number == number : strcasestr(name, wanted) != NULL;
}

static bool choose_device(VkInstance instance, Candidate *out_best, GatherStatus *status) {
  VkPhysicalDevice devices[MOST_LISTED];
  uint32_t count = MOST_LISTED;
  const char *wanted = getenv("GATHER_VULKAN_DEVICE");
  GatherStatus list = {0};
  bool is_found = !wanted;
  if (!VULKAN_CALL(vkEnumeratePhysicalDevices, instance, &count, devices))
    return false;
  *out_best = (Candidate){0};
  for (uint32_t i = 0; i < count; i++) {
    VkPhysicalDeviceProperties properties;
    vulkan.vkGetPhysicalDeviceProperties(devices[i], &properties);
    status_append(&list, "%s%u is %s", i ? ", " : "", i, properties.deviceName);
    if (wanted && !is_wanted(wanted, i, properties.deviceName))
      continue;
    is_found = true;
    Candidate candidate = examine(devices[i]);
    *out_best = candidate.rank > out_best->rank ? candidate : *out_best;
  }
  if (!is_found)
    return REFUSE(status, "GATHER_VULKAN_DEVICE is '%s', which names no device: %s", wanted,
                  count ? list.message : "there is none");
  return out_best->rank ||
         REFUSE(status, "no device%s has version 1.2 with integers of 8, 16 and 64 bits",
                wanted ? " that GATHER_VULKAN_DEVICE names" : "");
}

static void open_once(void) {
  static VkInstance instance;
  GatherStatus *status = &opening;
  Candidate best;
  if (!create_instance(&instance, status) || !choose_device(instance, &best, status) ||
      !create_device(best, status))
    status_set(status, GATHER_UNAVAILABLE, "Vulkan is unavailable: %s", status->message);
}

bool vulkan_open(GatherStatus *status) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static atomic_uint owner;
  if (!fork_claim_driver(&owner, "Vulkan", status))
    return false;
  pthread_once(&once, open_once);
  return opening.code == GATHER_OK || status_forward(status, &opening) == GATHER_OK;
}
