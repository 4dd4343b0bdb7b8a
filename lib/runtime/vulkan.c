// Vulkan as a device. Memory is visible to the host, each launch is waited for, and one thread uses
// the device at a time.
#include "lib/runtime/device_cache.h"
#include "lib/runtime/vulkan_driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// What a Vulkan tensor's `data` points to.
typedef struct {
  VkBuffer buffer;
  VkDeviceMemory memory;
  void *mapped;
} Memory;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static bool enter(GatherStatus *status) {
  return vulkan_open(status) && pthread_mutex_lock(&lock) == 0;
}

static bool leave(void *stream, GatherStatus *status) {
  return HOST_DEVICE.leave(stream, status) && pthread_mutex_unlock(&lock) == 0;
}

static bool wait_for(void *stream, GatherStatus *status) {
  return HOST_DEVICE.wait(stream, status);
}

static void release(void *handle, void *stream) {
  Memory *memory = handle;
  vulkan.vkDestroyBuffer(vulkan.device, memory->buffer, NULL);
  vulkan.vkFreeMemory(vulkan.device, memory->memory, NULL);
  HOST_DEVICE.release(memory, stream);
}

// On the device's own heap if the host can see it and it has room.
static bool back_with_memory(Memory *memory, GatherStatus *status) {
  VkMemoryRequirements needs;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  vulkan.vkGetBufferMemoryRequirements(vulkan.device, memory->buffer, &needs);
  for (int is_local = 1; is_local >= 0; is_local--) {
    VkMemoryPropertyFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
                                   VK_MEMORY_PROPERTY_HOST_COHERENT_BIT |
                                   (is_local ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : 0);
    for (uint32_t type = 0; result != VK_SUCCESS && type < vulkan.memory.memoryTypeCount; type++) {
      VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex = type};
      if ((needs.memoryTypeBits >> type & 1) &&
          (vulkan.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        result = vulkan.vkAllocateMemory(vulkan.device, &info, NULL, &memory->memory);
    }
  }
  return vulkan_succeeded(result, "vkAllocateMemory", status) &&
         VULKAN_CALL(vkBindBufferMemory, vulkan.device, memory->buffer, memory->memory, 0) &&
         VULKAN_CALL(vkMapMemory, vulkan.device, memory->memory, 0, VK_WHOLE_SIZE, 0,
                     &memory->mapped);
}

static bool allocate(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  enum { WORD = 4 };
  size_t limit = (size_t)vulkan.properties.limits.maxStorageBufferRange / WORD * WORD;
  if (bytes > limit)
    return REFUSE(status, "a tensor of %zu bytes is past the limit of %zu that %s can bind", bytes,
                  limit, vulkan.properties.deviceName);
  // Compiled code takes a handle's alignment for the buffer's.
  if (!HOST_DEVICE.allocate(sizeof(Memory), stream, out_memory, status))
    return false;
  Memory *memory = memset(*out_memory, 0, sizeof *memory);
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = bytes ? (bytes + WORD - 1) / WORD * WORD : WORD,
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  if (VULKAN_CALL(vkCreateBuffer, vulkan.device, &info, NULL, &memory->buffer) &&
      back_with_memory(memory, status))
    return true;
  release(memory, stream);
  *out_memory = NULL;
  return false;
}

static bool clear(void *memory, size_t bytes, void *stream, GatherStatus *status) {
  return HOST_DEVICE.clear(((Memory *)memory)->mapped, bytes, stream, status);
}

static bool upload(void *memory, const void *from, size_t bytes, void *stream,
                   GatherStatus *status) {
  return HOST_DEVICE.upload(((Memory *)memory)->mapped, from, bytes, stream, status);
}

static bool download(void *to, void *memory, size_t offset, size_t bytes, void *stream,
                     GatherStatus *status) {
  return HOST_DEVICE.download(to, ((Memory *)memory)->mapped, offset, bytes, stream, status);
}

static bool create_flag(Flag *flag, GatherStatus *status) {
  if (!allocate(sizeof *flag->on_host, NULL, &flag->memory, status))
    return false;
  flag->on_host = ((Memory *)flag->memory)->mapped;
  return true;
}

typedef struct {
  VkShaderModule shader;
  VkDescriptorSetLayout bindings;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  void *numbers; // bound after the buffers
} Program;

static void unload(void *kernel) {
  Program *program = kernel;
  vulkan.vkDestroyDescriptorPool(vulkan.device, program->pool, NULL);
  vulkan.vkDestroyPipeline(vulkan.device, program->pipeline, NULL);
  vulkan.vkDestroyPipelineLayout(vulkan.device, program->layout, NULL);
  vulkan.vkDestroyDescriptorSetLayout(vulkan.device, program->bindings, NULL);
  vulkan.vkDestroyShaderModule(vulkan.device, program->shader, NULL);
  if (program->numbers)
    release(program->numbers, NULL);
  free(program);
}

// A module's capabilities come first, after its header.
static bool needs_doubles(const uint32_t *words) {
  enum { HEADER_WORDS = 5, CAPABILITY = 2 << 16 | 17, FLOAT64 = 10 };
  for (words += HEADER_WORDS; words[0] == CAPABILITY; words += 2)
    if (words[1] == FLOAT64)
      return true;
  return false;
}

static bool build_program(Program *p, const Launch *launch, GatherStatus *status) {
  uint32_t count = launch->buffer_count + 1;
  VkDevice device = vulkan.device;
  if (count > vulkan.properties.limits.maxPerStageDescriptorStorageBuffers)
    return REFUSE(status, "a kernel with %u buffers is past the limit of %s", count,
                  vulkan.properties.deviceName);
  if (needs_doubles(launch->image) && !vulkan.has_doubles)
    return REFUSE(status, "f64 arithmetic is past the limit of %s", vulkan.properties.deviceName);
  VkDescriptorSetLayoutBinding each[MAX_LAUNCH_ARGUMENTS + 1];
  for (uint32_t i = 0; i < count; i++)
    each[i] = (VkDescriptorSetLayoutBinding){.binding = i,
                                             .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                             .descriptorCount = 1,
                                             .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = launch->image_size,
                                     .pCode = launch->image};
  VkDescriptorSetLayoutCreateInfo bindings = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = each};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &p->bindings};
  VkDescriptorPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = 1,
      .poolSizeCount = 1,
      .pPoolSizes = &(VkDescriptorPoolSize){.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                            .descriptorCount = count}};
  if (!VULKAN_CALL(vkCreateShaderModule, device, &shader, NULL, &p->shader) ||
      !VULKAN_CALL(vkCreateDescriptorSetLayout, device, &bindings, NULL, &p->bindings) ||
      !VULKAN_CALL(vkCreatePipelineLayout, device, &layout, NULL, &p->layout) ||
      !VULKAN_CALL(vkCreateDescriptorPool, device, &pool, NULL, &p->pool))
    return false;
  VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = p->shader,
                .pName = launch->name},
      .layout = p->layout};
  VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                     .descriptorPool = p->pool,
                                     .descriptorSetCount = 1,
                                     .pSetLayouts = &p->bindings};
  return VULKAN_CALL(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &pipeline, NULL,
                     &p->pipeline) &&
         VULKAN_CALL(vkAllocateDescriptorSets, device, &set, &p->set) &&
         allocate(launch->number_count * sizeof(int64_t), NULL, &p->numbers, status);
}

static bool load(const Launch *launch, void **out_kernel, GatherStatus *status) {
  Program *program = *out_kernel = calloc(1, sizeof *program);
  if (!program)
    return REFUSE(status, "out of memory");
  if (build_program(program, launch, status))
    return true;
  unload(program);
  return false;
}

static bool launch_kernel(void *kernel, const Launch *launch, void *stream, GatherStatus *status) {
  Program *p = kernel;
  VkCommandBuffer commands = vulkan.commands;
  upload(p->numbers, launch->numbers, launch->number_count * sizeof(int64_t), stream, status);
  for (int i = 0; i <= launch->buffer_count; i++) {
    const Memory *memory = i < launch->buffer_count ? launch->buffers[i] : p->numbers;
    VkDescriptorBufferInfo whole = {.buffer = memory->buffer, .range = VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = p->set,
                                  .dstBinding = i,
                                  .descriptorCount = 1,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = &whole};
    vulkan.vkUpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);
  }
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                    .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  VkMemoryBarrier written = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                              VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  if (!VULKAN_CALL(vkBeginCommandBuffer, commands, &begin))
    return false;
  vulkan.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, p->pipeline);
  vulkan.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, p->layout, 0, 1, &p->set,
                                 0, NULL);
  vulkan.vkCmdDispatch(commands, launch->blocks[0], launch->blocks[1], 1);
  vulkan.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                              VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0,
                              1, &written, 0, NULL, 0, NULL);
  return VULKAN_CALL(vkEndCommandBuffer, commands) &&
         VULKAN_CALL(vkQueueSubmit, vulkan.queue, 1, &submit, VK_NULL_HANDLE) &&
         VULKAN_CALL(vkQueueWaitIdle, vulkan.queue);
}

static DeviceCache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

const Device VULKAN_DEVICE = {.type = kDLVulkan,
                              .cache = &cache,
                              .enter = enter,
                              .leave = leave,
                              .wait = wait_for,
                              .allocate = allocate,
                              .release = release,
                              .clear = clear,
                              .upload = upload,
                              .download = download,
                              .create_flag = create_flag,
                              .load = load,
                              .unload = unload,
                              .launch = launch_kernel};
