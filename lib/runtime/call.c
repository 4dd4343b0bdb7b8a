#include "lib/runtime/call.h"

#include "lib/runtime/arguments.h"
#include "lib/runtime/device_cache.h"
#include "lib/runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local Call *current;

Call *call_current(void) { return current; }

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

// Gives the device that the memory is on, or null if the call does not own it.
static const Device *disown(Call *call, void *memory) {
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
  const Device *device = disown(call, memory);
  if (device)
    device->release(memory, call->given->stream);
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

inline bool call_reaches(const Call *call, const DLTensor *tensor) {
  return device_of_tensor(tensor, call->device, NULL) == call->device && tensor->data &&
         (call->device != &VULKAN_DEVICE || !tensor->byte_offset);
}

bool call_result(Call *call, int which, size_t bytes, void **out_memory) {
  Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  result->is_callers = result->is_supplied && result->is_plain && result->supplied_bytes == bytes &&
                       call_reaches(call, given);
  if (result->is_callers)
    result->memory = dltensor_start(given);
  else if (call->skips_kernels)
    result->memory = (void *)CALL_STAND_IN;
  else if (!call_allocate(call, call->device, bytes, &result->memory))
    return false;
  *out_memory = result->memory;
  return true;
}

// Kernels leave the spare bits of an i4, say, as they fall. Callers get its value in the whole
// byte.
static bool has_spare_sign_bits(const GatherType *type) {
  return type->dtype.code == kDLInt && type->bits < type->dtype.bits;
}

static void extend_signs(const GatherType *type, unsigned char *data, size_t bytes) {
  size_t size = dtype_bytes(type->dtype);
  int spare = 64 - type->bits;
  for (size_t at = 0; at < bytes; at += size) {
    uint64_t bits = 0;
    memcpy(&bits, data + at, size);
    int64_t value = (int64_t)(bits << spare) >> spare;
    memcpy(data + at, &value, size);
  }
}

// Moves a result's elements from the call's device to where the caller wants them.
static bool deliver(Call *call, int which) {
  Result *result = &call->results[which];
  const GatherType *type = &call->entry->signature.results[which];
  const DLTensor *given = &call->given->results[which];
  bool supplied = result->is_supplied;
  bool stays = supplied ? result->is_callers : given->device.device_type == call->device->type;
  void *on_host = result->memory, *stream = call->given->stream;
  if (!supplied) {
    result->created.dtype = type->dtype;
    result->created.device = stays ? given->device : (DLDevice){.device_type = kDLCPU};
    if (!dltensor_own_shape(&result->created, result->rank, result->shape, &call->status))
      return false;
  }
  if (call->wants_shapes || (stays && !has_spare_sign_bits(type)))
    return true;
  if (call->device != &HOST_DEVICE &&
      !(call_allocate(call, &HOST_DEVICE, result->bytes, &on_host) &&
        call->device->download(on_host, result->memory, 0, result->bytes, stream, &call->status)))
    return false;
  if (has_spare_sign_bits(type))
    extend_signs(type, on_host, result->bytes);
  if (stays)
    return on_host == result->memory ||
           call->device->upload(result->memory, on_host, result->bytes, stream, &call->status);
  result->memory = on_host;
  return !supplied || transfer_write(device_of_tensor(given, call->device, NULL), given, on_host,
                                     stream, &call->status);
}

static bool run(Call *call) {
  if (setjmp(call->failure))
    return false;
  call->entry->run(call->entry);
  return call->status.code == GATHER_OK;
}

static void run_entered(Call *call) {
  Call *outer = current;
  current = call;
  bool ok = run(call);
  current = outer;
  int count = call->given->result_count;
  for (int i = 0; ok && i < count; i++)
    ok = arguments_check_result_shape(call, i) && deliver(call, i);
  for (int i = 0; ok && i < count; i++)
    if (!call->results[i].is_supplied && !call->wants_shapes) {
      call->results[i].created.data = call->results[i].memory;
      disown(call, call->results[i].memory);
    }
  while (call->allocation_count)
    call_release(call, call->allocations[call->allocation_count - 1].memory);
  ok &= call->device->leave(call->given->stream, ok ? &call->status : NULL);
  if (call->flag)
    device_return_flag(call->device, call->flag);
  for (int i = 0; i < count; i++) {
    if (!ok)
      gather_tensor_destroy(&call->results[i].created);
    else if (!call->results[i].is_supplied)
      call->given->results[i] = call->results[i].created;
  }
}

static GatherCode perform(const GatherEntry *entry, const GatherCall *given, bool wants_shapes,
                          bool *out_is_rejected, GatherStatus *status) {
  enum { FEW_RESULTS = 2 };
  Result few[FEW_RESULTS];
  // Not zeroed as a whole: that would be a good part of a small call's time.
  Call call;
  memset(&call, 0, offsetof(Call, status));
  status_ok(&call.status);
  call.notes.count = call.launch.buffer_count = call.launch.number_count = 0;
  call.entry = entry;
  call.given = given;
  call.wants_shapes = wants_shapes;
  call.skips_kernels = wants_shapes && !entry->shapes_need_data;
  call.device =
      device_of_backend(call.skips_kernels ? GATHER_BACKEND_CPU : entry->backend, &call.status);
  if (!call.device || !arguments_check(&call))
    return status_forward(status, &call.status);
  int count = given->result_count;
  call.results = count <= FEW_RESULTS ? few : malloc(count * sizeof *few);
  if (!call.results)
    return status_set(status, GATHER_FAILED, "out of memory");
  for (int i = 0; i < count; i++) {
    call.results[i].is_callers = false;
    call.results[i].rank = 0;
    call.results[i].created = (DLTensor){0};
  }
  if (arguments_check_results(&call) && call.device->enter(&call.status))
    run_entered(&call);
  free(call.allocations);
  if (call.results != few)
    free(call.results);
  if (out_is_rejected)
    *out_is_rejected = call.is_rejected;
  return status_forward(status, &call.status);
}

GatherCode call_entry(const GatherEntry *entry, const GatherCall *given, bool *out_is_rejected,
                      GatherStatus *status) {
  *out_is_rejected = false;
  return perform(entry, given, false, out_is_rejected, status);
}

GatherCode gather_entry_call(const GatherEntry *entry, const GatherCall *call,
                             GatherStatus *status) {
  return perform(entry, call, false, NULL, status);
}

GatherCode gather_entry_shapes(const GatherEntry *entry, const GatherCall *call,
                               GatherStatus *status) {
  return perform(entry, call, true, NULL, status);
}
