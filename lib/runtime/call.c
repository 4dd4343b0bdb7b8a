#include "lib/runtime/call.h"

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
    each->is_kept |= (uintptr_t)address - (uintptr_t)each->memory <= each->bytes;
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

static bool is_usable(const Call *call, const DLTensor *tensor) {
  return device_of_tensor(tensor, NULL) == call->device && dltensor_is_plain(tensor) &&
         tensor->data && (call->device != &VULKAN_DEVICE || !tensor->byte_offset);
}

bool call_input(Call *call, int which, void **out_memory) {
  const DLTensor *input = &call->given->inputs[which];
  *out_memory = dltensor_start(input);
  if (call->skips_kernels || is_usable(call, input))
    return true;
  size_t bytes;
  void *compact = dltensor_start(input), *stream = call->given->stream;
  bool is_compact = device_of_tensor(input, NULL) == &HOST_DEVICE && dltensor_is_plain(input);
  if (!dltensor_size(input, &bytes, &call->status))
    return false;
  if (!is_compact && !(call_allocate(call, &HOST_DEVICE, bytes, &compact) &&
                       dltensor_read(input, compact, stream, &call->status)))
    return false;
  *out_memory = compact;
  if (call->device == &HOST_DEVICE)
    return true;
  bool ok = call_allocate(call, call->device, bytes, out_memory) &&
            call->device->upload(*out_memory, compact, bytes, stream, &call->status);
  if (!is_compact)
    call_release(call, compact);
  return ok;
}

static bool is_supplied(const Call *call, int which) {
  const DLTensor *tensor = &call->given->results[which];
  return !call->wants_shapes && (tensor->shape || tensor->data);
}

bool call_result(Call *call, int which, size_t bytes, void **out_memory) {
  Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  size_t supplied_bytes;
  result->is_callers = is_supplied(call, which) && is_usable(call, given) &&
                       dltensor_size(given, &supplied_bytes, NULL) && supplied_bytes == bytes;
  if (result->is_callers)
    result->memory = dltensor_start(given);
  else if (!call_allocate(call, call->device, call->skips_kernels ? 0 : bytes, &result->memory))
    return false;
  *out_memory = result->memory;
  return true;
}

static bool check_result(Call *call, int which) {
  Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  DLTensor made = {.dtype = call->entry->signature.results[which].dtype,
                   .ndim = result->rank,
                   .shape = result->shape};
  if (!dltensor_size(&made, &result->bytes, &call->status))
    return false;
  if (!is_supplied(call, which) || dltensor_alike(given, &made))
    return true;
  status_set(&call->status, GATHER_FAILED, "result %d is ", which);
  dltensor_describe(&made, &call->status);
  status_append(&call->status, ", but the tensor supplied for it is ");
  dltensor_describe(given, &call->status);
  return false;
}

static bool check_tensor(const char *kind, int which, const DLTensor *tensor, bool needs_data,
                         GatherStatus *status) {
  size_t bytes;
  if (!dltensor_size(tensor, &bytes, status) || (needs_data && !device_of_tensor(tensor, status)) ||
      (needs_data && bytes && !tensor->data && !REFUSE(status, "its data is null")))
    return REFUSE(status, "%s %d: %s", kind, which, status->message);
  return true;
}

static bool fits(const DLTensor *tensor, const GatherType *type) {
  bool ok = dtype_equal(tensor->dtype, type->dtype) &&
            (type->rank == GATHER_UNRANKED || type->rank == tensor->ndim);
  for (int64_t d = 0; ok && d < type->rank; d++)
    ok = type->limits[2 * d] <= tensor->shape[d] && tensor->shape[d] <= type->limits[2 * d + 1];
  return ok;
}

bool call_check_inputs(const GatherSignature *signature, int count, const DLTensor *inputs,
                       bool needs_data, GatherStatus *status) {
  if (count != signature->input_count)
    return REFUSE(status, "@%s takes %d inputs, but got %d", signature->name,
                  signature->input_count, count);
  for (int i = 0; i < count; i++) {
    if (!check_tensor("input", i, &inputs[i], needs_data, status))
      return false;
    if (!fits(&inputs[i], &signature->inputs[i])) {
      status_set(status, GATHER_FAILED, "input %d: @%s expects %s, but got ", i, signature->name,
                 signature->inputs[i].text);
      dltensor_describe(&inputs[i], status);
      return false;
    }
  }
  return true;
}

static bool check_device(Call *call, const char *kind, int which, const DLTensor *tensor) {
  const Device *device = device_of_tensor(tensor, NULL);
  return device == &HOST_DEVICE || device == call->device ||
         REFUSE(&call->status, "%s %d is on a device that this back end does not use", kind, which);
}

static bool check(Call *call) {
  const GatherCall *given = call->given;
  const GatherSignature *signature = &call->entry->signature;
  if (given->threads < 0)
    return REFUSE(&call->status, "the thread count %d is negative", given->threads);
  if (!call_check_inputs(signature, given->input_count, given->inputs, !call->skips_kernels,
                         &call->status))
    return false;
  if (given->result_count != signature->result_count)
    return REFUSE(&call->status, "@%s has %d results, but %d were asked for", signature->name,
                  signature->result_count, given->result_count);
  for (int i = 0; i < given->input_count && !call->skips_kernels; i++)
    if (!check_device(call, "input", i, &given->inputs[i]))
      return false;
  for (int i = 0; i < given->result_count; i++)
    if (is_supplied(call, i) &&
        !(check_tensor("result", i, &given->results[i], true, &call->status) &&
          check_device(call, "result", i, &given->results[i])))
      return false;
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
  bool supplied = is_supplied(call, which);
  bool stays = supplied ? result->is_callers : given->device.device_type == call->device->type;
  void *on_host = result->memory, *stream = call->given->stream;
  if (!supplied) {
    result->created.dtype = type->dtype;
    result->created.device = stays ? given->device : (DLDevice){kDLCPU, 0};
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
  return !supplied || dltensor_write(given, on_host, stream, &call->status);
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
    ok = check_result(call, i) && deliver(call, i);
  for (int i = 0; ok && i < count; i++)
    if (!is_supplied(call, i) && !call->wants_shapes) {
      call->results[i].created.data = call->results[i].memory;
      disown(call, call->results[i].memory);
    }
  while (call->allocation_count)
    call_release(call, call->allocations[call->allocation_count - 1].memory);
  ok &= call->device->leave(call->given->stream, ok ? &call->status : NULL);
  if (call->flag)
    device_return_flag(call->flag);
  for (int i = 0; i < count; i++) {
    if (!ok)
      gather_tensor_destroy(&call->results[i].created);
    else if (!is_supplied(call, i))
      call->given->results[i] = call->results[i].created;
  }
}

static GatherCode perform(const GatherEntry *entry, const GatherCall *given, bool wants_shapes,
                          GatherStatus *status) {
  enum { FEW_RESULTS = 2 };
  Result few[FEW_RESULTS];
  // Not zeroed as a whole: that would be a good part of a small call's time.
  Call call;
  memset(&call, 0, offsetof(Call, status));
  status_ok(&call.status);
  call.entry = entry;
  call.given = given;
  call.wants_shapes = wants_shapes;
  call.skips_kernels = wants_shapes && !entry->shapes_need_data;
  call.device =
      device_of_backend(call.skips_kernels ? GATHER_BACKEND_CPU : entry->backend, &call.status);
  if (!call.device || !check(&call))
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
  if (call.device->enter(&call.status))
    run_entered(&call);
  free(call.allocations);
  if (call.results != few)
    free(call.results);
  return status_forward(status, &call.status);
}

GatherCode gather_entry_call(const GatherEntry *entry, const GatherCall *call,
                             GatherStatus *status) {
  return perform(entry, call, false, status);
}

GatherCode gather_entry_shapes(const GatherEntry *entry, const GatherCall *call,
                               GatherStatus *status) {
  return perform(entry, call, true, status);
}
