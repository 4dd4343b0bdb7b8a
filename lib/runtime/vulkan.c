// Vulkan as a device. It has one queue, and one thread uses it at a time.
#include "lib/runtime/device_cache.h"
#include "lib/runtime/dltensor.h"
#include "lib/runtime/vulkan_batch.h"
#include "lib/runtime/vulkan_program.h"

#include <inttypes.h>
#include <pthread.h>

enum { WORD = 4 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static bool enter(int *id, GatherStatus *status) {
  if (*id != ANY_DEVICE && *id != 0)
    return REFUSE(
        status,
        "there is no Vulkan device %d: a process uses one, which has the device_id 0, and "
        "which GATHER_VULKAN_DEVICE chooses",
        *id);
  *id = 0;
  return vulkan_open(status) && pthread_mutex_lock(&lock) == 0;
}

static void leave(void) { pthread_mutex_unlock(&lock); }

static bool wait_for(void *stream, GatherStatus *status) {
  (void)stream;
  return batch_finish(status);
}

static bool allocate(size_t bytes, void *stream, void **out_memory, GatherStatus *status) {
  (void)stream;
  size_t limit = (size_t)vulkan.properties.limits.maxStorageBufferRange / WORD * WORD;
  if (bytes > limit)
    return REFUSE(status, "a tensor of %zu bytes is past the limit of %zu that %s can bind", bytes,
                  limit, vulkan.properties.deviceName);
  *out_memory = batch_allocate(bytes, status);
  return *out_memory != NULL;
}

static void release(void *memory, void *stream) {
  (void)stream;
  batch_release(memory);
}

static bool check_reach(const Memory *memory, int64_t offset, size_t bytes, GatherStatus *status) {
  return bytes == 0 ||
         (offset >= 0 && bytes <= memory->bytes && (size_t)offset <= memory->bytes - bytes) ||
         REFUSE(status,
                "a Vulkan tensor has %zu bytes from byte %" PRId64 " on, in a buffer of only %zu",
                bytes, offset, memory->bytes);
}

static bool upload(void *memory, int64_t offset, const void *from, size_t bytes, void *stream,
                   GatherStatus *status) {
  (void)stream;
  return check_reach(memory, offset, bytes, status) &&
         batch_upload(memory, offset, from, bytes, status);
}

static bool queue_download(void *to, void *memory, int64_t offset, size_t bytes, void *stream,
                           GatherStatus *status) {
  (void)stream;
  return check_reach(memory, offset, bytes, status) &&
         batch_download(to, memory, offset, bytes, status);
}

// Vulkan fills only whole words.
static bool clear(void *memory, size_t bytes, void *stream, GatherStatus *status) {
  static const char ZEROS[WORD];
  size_t whole = bytes / WORD * WORD;
  if (!check_reach(memory, 0, bytes, status) || (whole && !batch_next_command(status)))
    return false;
  if (whole)
    vulkan.vkCmdFillBuffer(vulkan.commands, ((Memory *)memory)->buffer, 0, whole, 0);
  return upload(memory, (int64_t)whole, ZEROS, bytes - whole, stream, status);
}

static bool can_rearrange(const Rearrangement *move) {
  int64_t run;
  return !dtype_is_packed(move->tensor->dtype) && dltensor_strided_rank(move->tensor, &run) == 0;
}

// A compact tensor at a byte_offset.
static bool rearrange(const Rearrangement *move, void *stream, GatherStatus *status) {
  (void)stream;
  const DLTensor *tensor = move->tensor;
  VkBufferCopy region = {.size = dltensor_count(tensor) * dtype_bytes(tensor->dtype)};
  *(move->writes ? &region.dstOffset : &region.srcOffset) = tensor->byte_offset;
  return check_reach(tensor->data, (int64_t)tensor->byte_offset, region.size, status) &&
         batch_copy(move->writes ? tensor->data : move->compact,
                    move->writes ? move->compact : tensor->data, region, status);
}

static DeviceCache cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

const Device VULKAN_DEVICE = {.type = kDLVulkan,
                              .cache = &cache,
                              .enter = enter,
                              .leave = leave,
                              .wait = wait_for,
                              .allocate = allocate,
                              .allocate_lasting = allocate,
                              .release = release,
                              .clear = clear,
                              .upload = upload,
                              .queue_upload = upload,
                              .queue_download = queue_download,
                              .load = vulkan_program_load,
                              .unload = vulkan_program_unload,
                              .launch = vulkan_program_launch,
                              .can_rearrange = can_rearrange,
                              .rearrange = rearrange};
