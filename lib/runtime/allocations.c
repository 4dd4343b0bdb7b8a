#include "lib/runtime/allocations.h"

#include <stdlib.h>
#include <string.h>

bool call_allocate(Call *call, const Device *device, size_t bytes, void **out_memory) {
  if (call->allocation_count == call->allocation_capacity) {
    size_t capacity = 2 * call->allocation_capacity + 8;
    Allocation *grown = realloc(call->allocations, capacity * sizeof *grown);
    if (!grown)
      return REFUSE(&call->status, "out of memory");
    call->allocations = grown;
    call->allocation_capacity = capacity;
  }
  if (!device->allocate(bytes, call->given->stream, out_memory, &call->status))
    return false;
  call->allocations[call->allocation_count++] = (Allocation){
      .device = device, .memory = *out_memory, .bytes = bytes, .serial = call->next_serial++};
  return true;
}

const Device *call_disown(Call *call, void *memory) {
  for (size_t i = call->allocation_count; i-- > 0;) {
    Allocation found = call->allocations[i];
    if (found.memory == memory) {
      call->allocations[i] = call->allocations[--call->allocation_count];
      return found.device;
    }
  }
  return NULL;
}

void call_release(Call *call, void *memory) {
  const Device *device = call_disown(call, memory);
  if (device)
    device->release(memory, call->given->stream);
}

void call_release_all_on(Call *call, const Device *device) {
  for (size_t i = call->allocation_count; i-- > 0;)
    if (call->allocations[i].device == device)
      call_release(call, call->allocations[i].memory);
}

void call_keep(Call *call, const void *address) {
  for (size_t i = 0; i < call->allocation_count; i++) {
    Allocation *each = &call->allocations[i];
    // Vulkan's memory is a handle, and other handles lie just after it.
    size_t reach = each->device == &VULKAN_DEVICE ? 0 : each->bytes;
    each->is_kept |= (uintptr_t)address - (uintptr_t)each->memory <= reach;
  }
}

void call_sweep(Call *call, int64_t first_serial) {
  for (size_t i = call->allocation_count; i-- > 0;) {
    Allocation *each = &call->allocations[i];
    if (each->serial >= first_serial && !each->is_kept)
      call_release(call, each->memory);
    else
      each->is_kept = false;
  }
}

// Even with no kernels, an entry searches for the bad index of a gather from an empty dimension,
// and finds it in the first tuple. So in such a call every tensor starts with zeros.
const _Alignas(64) char CALL_STAND_IN[GATHER_MAX_RANK * 64];

bool call_allocate_scratch(Call *call, size_t bytes, void **out_memory) {
  if (!call_allocate(call, &HOST_DEVICE, bytes, out_memory))
    return false;
  if (call->skips_kernels)
    memset(*out_memory, 0, bytes < sizeof CALL_STAND_IN ? bytes : sizeof CALL_STAND_IN);
  return true;
}
