// The hooks that only code for a GPU calls.
#include "lib/runtime/allocations.h"
#include "lib/runtime/call.h"
#include "lib/runtime/device_cache.h"
#include "lib/runtime/failures.h"
#include "lib/runtime/hooks.h"
#include "lib/runtime/inputs.h"
#include "lib/runtime/record.h"

#include <string.h>

void CIFACE(gather_runtime_device_allocate)(Memref *out, int64_t bytes) {
  Call *call = call_current();
  void *memory = NULL;
  proceed_if(call, call_allocate(call, call->device, call->skips_kernels ? 0 : bytes, &memory));
  *out = memref_at(memory);
}

void CIFACE(gather_runtime_constant)(Memref *out, const void *bytes, int64_t size, int64_t hash) {
  Call *call = call_current();
  Constant constant = {.bytes = bytes, .size = size, .hash = hash, .device_id = call->device_id};
  void *memory = (void *)CALL_STAND_IN;
  if (!call->skips_kernels)
    proceed_if(call, device_find_constant(call->device, call->entry, &constant, call->given->stream,
                                          &memory, &call->status));
  *out = memref_at(memory);
}

void gather_runtime_begin_search(void) { call_current()->is_searching = true; }

// Even a queued call waits to say why it fails, if it can.
static bool may_download(Call *call, bool is_searching) {
  return !call->is_queued || (is_searching && !call->device->is_capturing(call->given->stream)) ||
         call_may_wait(
             call, is_searching ? "a gather with no work has its indices checked on the host"
                                : "a size, a condition or a scalar comes from elements on the GPU");
}

static bool download(Call *call, void *to, void *memory, int64_t offset, int64_t bytes) {
  bool is_queued =
      call->device->queue_download(to, memory, offset, bytes, call->given->stream, &call->status);
  return call_settle(call) && is_queued;
}

void gather_runtime_download(void *to, void *memory, int64_t offset, int64_t bytes) {
  Call *call = call_current();
  const char *original = call_original_of(call, memory);
  bool is_searching = call->is_searching;
  call->is_searching = false;
  if (bytes == 0)
    return;
  if (call->skips_kernels)
    memset(to, 0, bytes);
  else if (original)
    memcpy(to, original + offset, bytes);
  else
    proceed_if(call, may_download(call, is_searching) && download(call, to, memory, offset, bytes));
}

void CIFACE(gather_runtime_record)(Memref *out) {
  Call *call = call_current();
  proceed_if(call, call->skips_kernels || call_open_record(call));
  *out = memref_at(call->record ? call->record->memory : NULL);
}

int64_t gather_runtime_site(const char *format) {
  Call *call = call_current();
  int64_t site = 0;
  if (!call->skips_kernels)
    proceed_if(call, call_open_record(call) &&
                         record_find_site(call->record, format, &site, &call->status));
  return site;
}

void CIFACE(gather_runtime_flag)(Memref *out) {
  Call *call = call_current();
  proceed_if(call,
             call_may_wait(call, "its kernels record no message; compile it again, for CUDA"));
  CIFACE(gather_runtime_record)(out);
}

int32_t gather_runtime_take_flag(void) {
  Call *call = call_current();
  bool was_set;
  proceed_if(call, call_take_flag(call, &was_set));
  return was_set;
}

int32_t gather_runtime_peek_flag(void) {
  Call *call = call_current();
  call->has_peeked = true;
  return call->is_careful && gather_runtime_take_flag();
}

static int next_argument(Call *call, int *count, const char *kind) {
  proceed_if(call, *count < MAX_LAUNCH_ARGUMENTS ||
                       REFUSE(&call->status, "a kernel's %s are past the limit of %d", kind,
                              MAX_LAUNCH_ARGUMENTS));
  return (*count)++;
}

void gather_runtime_pass_buffer(void *memory) {
  Call *call = call_current();
  call->launch.buffers[next_argument(call, &call->launch.buffer_count, "buffers")] = memory;
}

void gather_runtime_pass_number(int64_t number) {
  Call *call = call_current();
  call->launch.numbers[next_argument(call, &call->launch.number_count, "numbers")] = number;
}

void gather_runtime_launch(const void *image, int64_t size, const char *name, int64_t blocks) {
  Call *call = call_current();
  Launch *launch = &call->launch;
  launch->image = image;
  launch->image_size = size;
  launch->name = name;
  proceed_if(call, launch_set_blocks(launch, blocks, &call->status));
  if (blocks > 0 && !call->skips_kernels)
    proceed_if(
        call, device_launch(call->device, call->entry, launch, call->given->stream, &call->status));
  launch->buffer_count = launch->number_count = 0;
}
