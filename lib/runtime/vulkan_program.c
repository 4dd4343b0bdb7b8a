#include "lib/runtime/vulkan_program.h"

#include "lib/runtime/float_controls.h"
#include "lib/runtime/vulkan_batch.h"

#include <stdlib.h>

typedef struct {
  VkShaderModule shader;
  VkDescriptorSetLayout bindings;
  VkPipelineLayout layout;
  VkPipeline pipeline;
} Program;

void vulkan_program_unload(void *kernel) {
  Program *program = kernel;
  // A command may still name it.
  batch_finish(NULL);
  vulkan.vkDestroyPipeline(vulkan.device, program->pipeline, NULL);
  vulkan.vkDestroyPipelineLayout(vulkan.device, program->layout, NULL);
  vulkan.vkDestroyDescriptorSetLayout(vulkan.device, program->bindings, NULL);
  vulkan.vkDestroyShaderModule(vulkan.device, program->shader, NULL);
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

static bool create_shader(const Launch *launch, VkShaderModule *out_shader, GatherStatus *status) {
  size_t count = launch->image_size / sizeof(uint32_t);
  uint32_t *words = malloc((count + FLOAT_CONTROL_WORDS) * sizeof *words);
  if (!words)
    return REFUSE(status, "out of memory");
  count = float_controls_add(&vulkan.float_controls, launch->image, count, words);
  VkShaderModuleCreateInfo shader = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = count * sizeof *words,
                                     .pCode = words};
  bool ok = VULKAN_CALL(vkCreateShaderModule, vulkan.device, &shader, NULL, out_shader);
  free(words);
  return ok;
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
  VkDescriptorSetLayoutCreateInfo bindings = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = each};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &p->bindings};
  if (!create_shader(launch, &p->shader, status) ||
      !VULKAN_CALL(vkCreateDescriptorSetLayout, device, &bindings, NULL, &p->bindings) ||
      !VULKAN_CALL(vkCreatePipelineLayout, device, &layout, NULL, &p->layout))
    return false;
  VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = p->shader,
                .pName = launch->name},
      .layout = p->layout};
  return VULKAN_CALL(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &pipeline, NULL,
                     &p->pipeline);
}

bool vulkan_program_load(const Launch *launch, void **out_kernel, GatherStatus *status) {
  Program *program = *out_kernel = calloc(1, sizeof *program);
  if (!program)
    return REFUSE(status, "out of memory");
  if (build_program(program, launch, status))
    return true;
  vulkan_program_unload(program);
  return false;
}

// Bound after a kernel's buffers, and filled by the command before its own.
static Memory *numbers;

static bool pass_numbers(const Launch *launch, GatherStatus *status) {
  if (launch->number_count == 0)
    return true;
  if (!batch_next_command(status))
    return false;
  vulkan.vkCmdUpdateBuffer(vulkan.commands, numbers->buffer, 0,
                           launch->number_count * sizeof *launch->numbers, launch->numbers);
  return true;
}

bool vulkan_program_launch(void *kernel, const Launch *launch, void *stream, GatherStatus *status) {
  (void)stream;
  const Program *p = kernel;
  VkDescriptorSet set;
  if (!numbers)
    numbers = batch_allocate(sizeof launch->numbers, status);
  if (!numbers || !batch_allocate_set(p->bindings, launch->buffer_count + 1, &set, status) ||
      !pass_numbers(launch, status) || !batch_next_command(status))
    return false;
  for (int i = 0; i <= launch->buffer_count; i++) {
    const Memory *memory = i < launch->buffer_count ? launch->buffers[i] : numbers;
    VkDescriptorBufferInfo whole = {.buffer = memory->buffer, .range = VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = i,
                                  .descriptorCount = 1,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = &whole};
    vulkan.vkUpdateDescriptorSets(vulkan.device, 1, &write, 0, NULL);
  }
  vulkan.vkCmdBindPipeline(vulkan.commands, VK_PIPELINE_BIND_POINT_COMPUTE, p->pipeline);
  vulkan.vkCmdBindDescriptorSets(vulkan.commands, VK_PIPELINE_BIND_POINT_COMPUTE, p->layout, 0, 1,
                                 &set, 0, NULL);
  vulkan.vkCmdDispatch(vulkan.commands, launch->blocks[0], launch->blocks[1], 1);
  return true;
}
