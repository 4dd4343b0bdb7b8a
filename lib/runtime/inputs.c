#include "lib/runtime/inputs.h"

#include "lib/runtime/arguments.h"
#include "lib/runtime/transfer.h"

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
    *out_memory = (void *)CALL_STAND_IN;
    return true;
  }
  bool is_plain = dltensor_is_plain(input);
  if (is_read && !arguments_check_overlap(call, which, is_plain))
    return false;
  *out_memory = dltensor_start(input);
  return (is_plain && call_reaches(call, input)) || copy_input(call, input, out_memory) ||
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
  bool is_plain = dltensor_is_plain(table) && call_reaches(call, table);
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
