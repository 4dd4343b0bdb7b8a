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
static const _Alignas(64) char STAND_IN[GATHER_MAX_RANK * 64];

bool call_allocate_scratch(Call *call, size_t bytes, void **out_memory) {
  if (!call_allocate(call, &HOST_DEVICE, bytes, out_memory))
    return false;
  if (call->skips_kernels)
    memset(*out_memory, 0, bytes < sizeof STAND_IN ? bytes : sizeof STAND_IN);
  return true;
}

// Whether kernels can reach a plain tensor where it is.
static bool is_in_reach(const Call *call, const DLTensor *tensor) {
  return device_of_tensor(tensor, call->device, NULL) == call->device && tensor->data &&
         (call->device != &VULKAN_DEVICE || !tensor->byte_offset);
}

static bool make_copy(Call *call, const DLTensor *input, void **out_memory) {
  const Device *source = device_of_tensor(input, call->device, NULL);
  size_t bytes;
  void *compact = dltensor_start(input), *stream = call->given->stream;
  bool is_compact = source == &HOST_DEVICE && dltensor_is_plain(input);
  if (!dltensor_size(input, &bytes, &call->status))
    return false;
  if (!is_compact && !(call_allocate(call, &HOST_DEVICE, bytes, &compact) &&
                       transfer_read(source, input, compact, stream, &call->status)))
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

static Allocation *find_allocation(Call *call, const void *memory, const DLTensor *copied) {
  for (size_t i = 0; i < call->allocation_count; i++)
    if (copied ? call->allocations[i].copied == copied : call->allocations[i].memory == memory)
      return &call->allocations[i];
  return NULL;
}

// An entry may ask for an input both as a table and as compact.
static bool copy_input(Call *call, const DLTensor *input, void **out_memory) {
  Allocation *copy = find_allocation(call, NULL, input);
  if (copy) {
    *out_memory = copy->memory;
    return true;
  }
  if (!make_copy(call, input, out_memory))
    return false;
  copy = find_allocation(call, *out_memory, NULL);
  if (copy)
    copy->copied = input;
  return true;
}

inline bool call_input(Call *call, int which, bool is_read, void **out_memory) {
  const DLTensor *input = &call->given->inputs[which];
  if (call->skips_kernels) {
    *out_memory = (void *)STAND_IN;
    return true;
  }
  bool is_plain = dltensor_is_plain(input);
  if (is_read && !arguments_check_overlap(call, which, is_plain))
    return false;
  *out_memory = dltensor_start(input);
  return (is_plain && is_in_reach(call, input)) || copy_input(call, input, out_memory) ||
         REFUSE(&call->status, "input %d: %s", which, call->status.message);
}

// Positions must not be negative, so they count from the lowest element. A Vulkan tensor's `data`
// is no address, so there they count from its start.
static bool find_in_place(const Call *call, const DLTensor *table, int64_t *out_first,
                          void **out_memory) {
  BitSpan span;
  GatherStatus unused;
  if (!table->strides || !dltensor_is_aligned(table) || dltensor_count(table) == 0 ||
      device_of_tensor(table, call->device, NULL) != call->device ||
      !dltensor_bit_span(table, &span, &unused))
    return false;
  int64_t bytes = dtype_bytes(table->dtype), lowest = span.begin / dtype_bits(table->dtype);
  if (call->device != &VULKAN_DEVICE) {
    *out_first = -lowest;
    *out_memory = dltensor_start(table) + lowest * bytes;
    return true;
  }
  *out_first = (int64_t)(table->byte_offset / bytes);
  *out_memory = table->data;
  return table->byte_offset % bytes == 0 && *out_first >= -lowest;
}

inline bool call_table(Call *call, int which, int64_t *out_layout, void **out_memory) {
  const DLTensor *table = &call->given->inputs[which];
  bool is_plain = dltensor_is_plain(table) && is_in_reach(call, table);
  bool is_strided =
      !is_plain && !call->skips_kernels && find_in_place(call, table, out_layout, out_memory);
  // The stride of a dimension of 1 means nothing, so it gets the one that a compact tensor has.
  int64_t *strides = out_layout + 1, following = 1;
  for (int d = table->ndim; d-- > 0;) {
    strides[d] = is_strided && table->shape[d] > 1 ? table->strides[d] : following;
    following = strides[d] * table->shape[d];
  }
  if (is_strided)
    return arguments_check_overlap(call, which, false);
  out_layout[0] = 0;
  if (!is_plain || call->skips_kernels)
    return call_input(call, which, true, out_memory);
  *out_memory = dltensor_start(table);
  return arguments_check_overlap(call, which, true);
}

bool call_result(Call *call, int which, size_t bytes, void **out_memory) {
  Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  result->is_callers = result->is_supplied && result->is_plain && result->supplied_bytes == bytes &&
                       is_in_reach(call, given);
  if (result->is_callers)
    result->memory = dltensor_start(given);
  else if (call->skips_kernels)
    result->memory = (void *)STAND_IN;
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
