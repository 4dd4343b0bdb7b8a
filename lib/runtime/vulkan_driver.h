// One Vulkan device, found through the loader at run time and kept for the life of the process.
#pragma once

#include "lib/runtime/status.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

// clang-format off
#define VULKAN_FUNCTIONS(F) \
  F(vkEnumeratePhysicalDevices) F(vkGetPhysicalDeviceProperties) F(vkGetPhysicalDeviceFeatures2) \
  F(vkGetPhysicalDeviceQueueFamilyProperties) F(vkGetPhysicalDeviceMemoryProperties) \
  F(vkCreateDevice) F(vkGetDeviceQueue) F(vkCreateCommandPool) F(vkAllocateCommandBuffers) \
  F(vkCreateBuffer) F(vkDestroyBuffer) F(vkGetBufferMemoryRequirements) F(vkAllocateMemory) \
  F(vkFreeMemory) F(vkBindBufferMemory) F(vkMapMemory) F(vkCreateShaderModule) \
  F(vkDestroyShaderModule) F(vkCreateDescriptorSetLayout) F(vkDestroyDescriptorSetLayout) \
  F(vkCreatePipelineLayout) F(vkDestroyPipelineLayout) F(vkCreateComputePipelines) \
  F(vkDestroyPipeline) F(vkCreateDescriptorPool) F(vkDestroyDescriptorPool) \
  F(vkAllocateDescriptorSets) F(vkUpdateDescriptorSets) F(vkBeginCommandBuffer) \
  F(vkCmdBindPipeline) F(vkCmdBindDescriptorSets) F(vkCmdDispatch) F(vkCmdPipelineBarrier) \
  F(vkEndCommandBuffer) F(vkQueueSubmit) F(vkQueueWaitIdle) F(vkGetPhysicalDeviceProperties2) \
  F(vkResetDescriptorPool) F(vkCmdCopyBuffer) F(vkCmdFillBuffer) F(vkCmdUpdateBuffer)
// clang-format on

typedef struct {
#define DECLARE_VULKAN_FUNCTION(name) PFN_##name name;
  VULKAN_FUNCTIONS(DECLARE_VULKAN_FUNCTION)
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  VkPhysicalDeviceFloatControlsProperties float_controls;
  bool has_doubles;
  VkDevice device;
  VkQueue queue;
  VkCommandBuffer commands;
} Vulkan;

extern Vulkan vulkan;

// Gives GATHER_UNAVAILABLE if no device can run the kernels, or none that
// GATHER_VULKAN_DEVICE names.
bool vulkan_open(GatherStatus *status);
bool vulkan_succeeded(VkResult result, const char *call, GatherStatus *status);
#define VULKAN_CALL(name, ...) vulkan_succeeded(vulkan.name(__VA_ARGS__), #name, status)
