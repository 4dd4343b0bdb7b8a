#include "lib/runtime/vulkan_batch.h"

#include <string.h>

enum {
  SMALLEST_STAGE = 1 << 20,
  LARGEST_STAGE = 64 << 20,
  MOST_STAGED = 256 << 20,
  MOST_SPARE_BYTES = 256 << 20,
  MOST_SPARES = 256,
  MOST_DOWNLOADS = 256,
  MOST_SETS = 1024,
  MOST_DESCRIPTORS = 8 * MOST_SETS,
};

typedef struct {
  void *to;
  const void *staged;
  size_t bytes;
} Download;

typedef struct {
  Memory *first;
  size_t count, bytes;
} Buffers;

static struct {
  bool is_open;
  Buffers stages;    // the first has `bytes` in use; the others are full
  Buffers spares[2]; // by Purpose
  Download downloads[MOST_DOWNLOADS];
  int download_count;
  VkDescriptorPool pool;
  uint32_t set_count, descriptor_count;
  GatherStatus lost; // the failure of a submission that nobody could be told of
} batch;

static void push(Buffers *list, Memory *memory) {
  memory->next = list->first;
  list->first = memory;
  list->count++;
  list->bytes += memory->capacity;
}

static Memory *unlink_from(Buffers *list, Memory **link) {
  Memory *memory = *link;
  *link = memory->next;
  list->count--;
  list->bytes -= memory->capacity;
  return memory;
}

static void destroy_all(Buffers *list) {
  while (list->first)
    vulkan_memory_destroy(unlink_from(list, &list->first));
}

static bool are_too_many(const Buffers *spares) {
  return spares->count > MOST_SPARES || spares->bytes > MOST_SPARE_BYTES;
}

static void wait_for_earlier_commands(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask =
                                 VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
                             .dstAccessMask = accesses};
  vulkan.vkCmdPipelineBarrier(vulkan.commands,
                              VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                              stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

bool batch_next_command(GatherStatus *status) {
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                    .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  if (!batch.is_open && !VULKAN_CALL(vkBeginCommandBuffer, vulkan.commands, &begin))
    return false;
  batch.is_open = true;
  wait_for_earlier_commands(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT |
                                VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
  return true;
}

static bool submit(GatherStatus *status) {
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &vulkan.commands};
  wait_for_earlier_commands(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  return VULKAN_CALL(vkEndCommandBuffer, vulkan.commands) &&
         VULKAN_CALL(vkQueueSubmit, vulkan.queue, 1, &info, VK_NULL_HANDLE) &&
         VULKAN_CALL(vkQueueWaitIdle, vulkan.queue);
}

// Commands that are lost may have held a constant's upload, so every later batch fails too.
bool batch_finish(GatherStatus *status) {
  bool ok = (!batch.is_open || submit(&batch.lost)) && batch.lost.code == GATHER_OK;
  for (int i = 0; ok && i < batch.download_count; i++)
    memcpy(batch.downloads[i].to, batch.downloads[i].staged, batch.downloads[i].bytes);
  if (batch.set_count)
    vulkan.vkResetDescriptorPool(vulkan.device, batch.pool, 0);
  batch.is_open = false;
  batch.download_count = 0;
  batch.set_count = batch.descriptor_count = 0;
  while (batch.stages.first)
    push(&batch.spares[FOR_STAGING], unlink_from(&batch.stages, &batch.stages.first));
  for (Purpose purpose = FOR_KERNELS; purpose <= FOR_STAGING; purpose++)
    if (are_too_many(&batch.spares[purpose]))
      destroy_all(&batch.spares[purpose]);
  return ok || status_forward(status, &batch.lost) == GATHER_OK;
}

static Memory *find_buffer(Purpose purpose, size_t bytes, GatherStatus *status) {
  enum { ALWAYS_NEAR = 256 };
  Buffers *spares = &batch.spares[purpose];
  for (Memory **link = &spares->first; *link; link = &(*link)->next)
    if ((*link)->capacity >= bytes && (*link)->capacity - bytes <= bytes / 2 + ALWAYS_NEAR) {
      (*link)->bytes = bytes;
      return unlink_from(spares, link);
    }
  Memory *memory = vulkan_memory_create(purpose, bytes, NULL);
  if (memory || !batch_finish(status))
    return memory;
  destroy_all(&batch.spares[FOR_KERNELS]);
  destroy_all(&batch.spares[FOR_STAGING]);
  return vulkan_memory_create(purpose, bytes, status);
}

Memory *batch_allocate(size_t bytes, GatherStatus *status) {
  return find_buffer(FOR_KERNELS, bytes, status);
}

void batch_release(Memory *memory) {
  push(&batch.spares[FOR_KERNELS], memory);
  if (are_too_many(&batch.spares[FOR_KERNELS]))
    batch_finish(NULL);
}

// Takes up to `*bytes` of the first stage, and gives how many, and where.
static bool stage(size_t *bytes, size_t *out_offset, GatherStatus *status) {
  Memory *current = batch.stages.first;
  *bytes = *bytes < LARGEST_STAGE ? *bytes : LARGEST_STAGE;
  if (!current || current->capacity - current->bytes < *bytes) {
    if (batch.stages.bytes >= MOST_STAGED && !batch_finish(status))
      return false;
    current = find_buffer(FOR_STAGING, *bytes > SMALLEST_STAGE ? *bytes : SMALLEST_STAGE, status);
    if (!current)
      return false;
    current->bytes = 0;
    push(&batch.stages, current);
  }
  *out_offset = current->bytes;
  current->bytes += *bytes;
  return true;
}

bool batch_copy(Memory *to, Memory *from, VkBufferCopy region, GatherStatus *status) {
  if (!batch_next_command(status))
    return false;
  vulkan.vkCmdCopyBuffer(vulkan.commands, from->buffer, to->buffer, 1, &region);
  return true;
}

bool batch_upload(Memory *to, size_t offset, const void *from, size_t bytes, GatherStatus *status) {
  for (size_t done = 0, piece, at; done < bytes; done += piece) {
    piece = bytes - done;
    if (!stage(&piece, &at, status))
      return false;
    memcpy(batch.stages.first->mapped + at, (const char *)from + done, piece);
    VkBufferCopy region = {.srcOffset = at, .dstOffset = offset + done, .size = piece};
    if (!batch_copy(to, batch.stages.first, region, status))
      return false;
  }
  return true;
}

bool batch_download(void *to, Memory *from, size_t offset, size_t bytes, GatherStatus *status) {
  for (size_t done = 0, piece, at; done < bytes; done += piece) {
    piece = bytes - done;
    if ((batch.download_count == MOST_DOWNLOADS && !batch_finish(status)) ||
        !stage(&piece, &at, status))
      return false;
    VkBufferCopy region = {.srcOffset = offset + done, .dstOffset = at, .size = piece};
    if (!batch_copy(batch.stages.first, from, region, status))
      return false;
    batch.downloads[batch.download_count++] = (Download){
        .to = (char *)to + done, .staged = batch.stages.first->mapped + at, .bytes = piece};
  }
  return true;
}

bool batch_allocate_set(VkDescriptorSetLayout layout, uint32_t count, VkDescriptorSet *out_set,
                        GatherStatus *status) {
  VkDescriptorPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = MOST_SETS,
      .poolSizeCount = 1,
      .pPoolSizes = &(VkDescriptorPoolSize){.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                            .descriptorCount = MOST_DESCRIPTORS}};
  bool is_full = batch.set_count == MOST_SETS || batch.descriptor_count + count > MOST_DESCRIPTORS;
  if ((is_full && !batch_finish(status)) ||
      (!batch.pool &&
       !VULKAN_CALL(vkCreateDescriptorPool, vulkan.device, &pool, NULL, &batch.pool)))
    return false;
  batch.set_count++;
  batch.descriptor_count += count;
  VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                     .descriptorPool = batch.pool,
                                     .descriptorSetCount = 1,
                                     .pSetLayouts = &layout};
  return VULKAN_CALL(vkAllocateDescriptorSets, vulkan.device, &set, out_set);
}
