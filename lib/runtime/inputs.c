#include "lib/runtime/inputs.h"

#include "lib/runtime/allocations.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/failures.h"
#include "lib/runtime/transfer.h"

static bool is_plain_on_host(const Call *call, const DLTensor *input) {
  return device_of_tensor(input, call->device, NULL) == &HOST_DEVICE && dltensor_is_plain(input);
}

static bool read_on_host(Call *call, const DLTensor *input, size_t bytes, void **out_compact) {
  return call_allocate(call, &HOST_DEVICE, bytes, out_compact) &&
         transfer_read(device_of_tensor(input, call->device, NULL), input, *out_compact,
                       call->given->stream, &call->status);
}

// A pinned tensor as kernels see it.
static const DLTensor *map_if_pinned(const Call *call, const DLTensor *tensor, DLTensor *mapped) {
  if (tensor->device.device_type != kDLCUDAHost || !call->device->map_pinned || !tensor->data)
    return tensor;
  *mapped = *tensor;
  mapped->data = call->device->map_pinned(dltensor_start(tensor));
  mapped->byte_offset = 0;
  mapped->device.device_type = call->device->type;
  return mapped->data ? mapped : tensor;
}

static bool fill_on_gpu(Call *call, const DLTensor *input, size_t bytes, void *memory) {
  const Device *device = call->device;
  void *stream = call->given->stream, *compact = dltensor_start(input);
  bool is_plain = is_plain_on_host(call, input),
       is_pinned = input->device.device_type == kDLCUDAHost;
  DLTensor mapped;
  Rearrangement move = {.tensor = is_plain ? input : map_if_pinned(call, input, &mapped),
                        .compact = memory};
  bool is_on_gpu = device_of_tensor(move.tensor, device, NULL) == device;
  if (is_on_gpu && device->can_rearrange(&move))
    return device->rearrange(&move, stream, &call->status);
  // A graph reads pinned memory again each time that it is replayed.
  if (is_plain && (!call->is_queued || is_pinned))
    return device->queue_upload(memory, 0, compact, bytes, stream, &call->status);
  const char *reason = is_on_gpu ? "the input has too many dimensions that do not join"
                                 : "the input is in host memory that is not pinned, as kDLCUDAHost";
  if ((is_on_gpu || is_pinned || bytes > SHORT_UPLOAD) && !call_may_wait(call, reason))
    return false;
  // Work that is still queued may write pinned memory.
  if (is_pinned && device->map_pinned && !call_settle(call))
    return false;
  if (!is_plain && !read_on_host(call, input, bytes, &compact))
    return false;
  bool ok = device->upload(memory, 0, compact, bytes, stream, &call->status);
  if (!is_plain)
    call_release(call, compact);
  return ok;
}

static bool make_copy(Call *call, const DLTensor *input, void **out_memory) {
  size_t bytes;
  if (!dltensor_size(input, &bytes, &call->status))
    return false;
  if (call->device != &HOST_DEVICE)
    return call_allocate(call, call->device, bytes, out_memory) &&
           (bytes == 0 || fill_on_gpu(call, input, bytes, *out_memory));
  *out_memory = dltensor_start(input);
  return is_plain_on_host(call, input) || read_on_host(call, input, bytes, out_memory);
}

static Allocation *find_allocation(Call *call, const void *memory, const DLTensor *copied) {
  for (size_t i = 0; i < call->allocation_count; i++)
    if (copied ? call->allocations[i].copied == copied : call->allocations[i].memory == memory)
      return &call->allocations[i];
  return NULL;
}

// Pinned memory is left out: work that is still queued may write it.
const char *call_original_of(Call *call, const void *memory) {
  const Allocation *copy = find_allocation(call, memory, NULL);
  const DLTensor *input = copy ? copy->copied : NULL;
  return input && input->device.device_type == kDLCPU && dltensor_is_plain(input)
             ? dltensor_start(input)
             : NULL;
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

inline void inputs_lay_out_compactly(const DLTensor *table, int64_t *out_layout) {
  int64_t following = 1;
  out_layout[0] = 0;
  for (int d = table->ndim; d-- > 0; following *= table->shape[d])
    out_layout[1 + d] = following;
}

bool call_table(Call *call, int which, int64_t *out_layout, void **out_memory) {
  // A gather reads less of a pinned table than a copy would.
  DLTensor mapped;
  const DLTensor *table = map_if_pinned(call, &call->given->inputs[which], &mapped);
  bool is_plain = dltensor_is_plain(table) && call_reaches(call, table);
  bool is_strided =
      !is_plain && !call->skips_kernels && find_in_place(call, table, out_layout, out_memory);
  if (is_strided) {
    // The stride of a dimension of 1 means nothing, so it gets the one that a compact tensor has.
    int64_t *strides = out_layout + 1, following = 1;
    for (int d = table->ndim; d-- > 0;) {
      strides[d] = table->shape[d] > 1 ? table->strides[d] : following;
      following = strides[d] * table->shape[d];
    }
    return arguments_check_overlap(call, which, false);
  }
  inputs_lay_out_compactly(table, out_layout);
  if (!is_plain || call->skips_kernels)
    return call_input(call, which, true, out_memory);
  *out_memory = dltensor_start(table);
  return arguments_check_overlap(call, which, true);
}
