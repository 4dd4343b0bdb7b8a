// The commands that will go to the device in one submission, and what they need until then. A batch
// that outgrows its staging memory or its descriptors is submitted early.
#pragma once

#include "lib/runtime/vulkan_memory.h"

// These give false or null after setting the status.

// Makes `vulkan.commands` ready for a command that follows all the earlier ones.
bool batch_next_command(GatherStatus *status);
// Submits the commands, if there are any, waits for them, and ends the downloads.
bool batch_finish(GatherStatus *status);

// A buffer that is released may serve the next commands at once, since those come later.
Memory *batch_allocate(size_t bytes, GatherStatus *status);
void batch_release(Memory *memory);

bool batch_upload(Memory *to, size_t offset, const void *from, size_t bytes, GatherStatus *status);
bool batch_download(void *to, Memory *from, size_t offset, size_t bytes, GatherStatus *status);
bool batch_copy(Memory *to, Memory *from, VkBufferCopy region, GatherStatus *status);

// A set of `count` buffers, for one dispatch.
bool batch_allocate_set(VkDescriptorSetLayout layout, uint32_t count, VkDescriptorSet *out_set,
                        GatherStatus *status);
