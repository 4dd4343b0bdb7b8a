#include "lib/runtime/results.h"

#include "lib/runtime/allocations.h"
#include "lib/runtime/arguments.h"
#include "lib/runtime/failures.h"
#include "lib/runtime/transfer.h"

#include <string.h>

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

static bool describe_created(Call *call, int which) {
  Result *result = &call->results[which];
  bool stays = call->given->results[which].device.device_type == call->device->type;
  result->target = stays ? call->device : &HOST_DEVICE;
  result->created.dtype = call->entry->signature.results[which].dtype;
  result->created.device =
      (DLDevice){.device_type = result->target->type, .device_id = stays ? call->device_id : 0};
  return dltensor_own_shape(&result->created, result->rank, result->shape, &call->status);
}

static bool send_to_host(Call *call, int which) {
  Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  bool is_direct = result->is_supplied && result->is_plain && result->target == &HOST_DEVICE;
  bool is_pinned = is_direct && given->device.device_type == kDLCUDAHost;
  if (!is_pinned && result->bytes &&
      !call_may_wait(
          call,
          result->target == &HOST_DEVICE
              ? (result->is_supplied
                     ? "a result goes to host memory that is not compact and pinned, as kDLCUDAHost"
                     : "a result is to be created on the host; set its device to kDLCUDA")
              : "a result is both packed and strided"))
    return false;
  if (is_direct)
    result->on_host = dltensor_start(given);
  else if (!call_allocate(call, &HOST_DEVICE, result->bytes, &result->on_host))
    return false;
  return call->device->queue_download(result->on_host, result->memory, 0, result->bytes,
                                      call->given->stream, &call->status);
}

static bool send_from_gpu(Call *call, int which) {
  Result *result = &call->results[which];
  const GatherType *type = &call->entry->signature.results[which];
  const Device *device = call->device;
  void *stream = call->given->stream;
  if (result->needs_signs && device->extend_signs) {
    result->needs_signs = false;
    int64_t count = (int64_t)result->bytes / dtype_bytes(type->dtype);
    if (!device->extend_signs(result->memory, count, type, stream, &call->status))
      return false;
  }
  if (result->target != device || result->needs_signs)
    return send_to_host(call, which);
  if (!result->is_supplied || result->is_callers || result->bytes == 0)
    return true;
  Rearrangement move = {
      .tensor = &call->given->results[which], .compact = result->memory, .writes = true};
  return device->can_rearrange(&move) ? device->rearrange(&move, stream, &call->status)
                                      : send_to_host(call, which);
}

inline bool results_send(Call *call, int which) {
  Result *result = &call->results[which];
  result->on_host = NULL;
  if (result->is_supplied)
    result->target = device_of_tensor(&call->given->results[which], call->device, NULL);
  else if (!describe_created(call, which))
    return false;
  if (call->wants_shapes)
    return true;
  result->needs_signs = results_have_spare_sign_bits(&call->entry->signature.results[which]);
  if (call->device == &HOST_DEVICE)
    result->on_host = result->memory;
  else if (!send_from_gpu(call, which))
    return false;
  if (!result->is_supplied) {
    result->created.data = result->target == &HOST_DEVICE ? result->on_host : result->memory;
    call_disown(call, result->created.data);
  }
  return true;
}

inline bool results_receive(Call *call, int which) {
  Result *result = &call->results[which];
  const DLTensor *tensor = result->is_supplied ? &call->given->results[which] : &result->created;
  if (!result->on_host)
    return true;
  if (result->needs_signs)
    extend_signs(&call->entry->signature.results[which], result->on_host, result->bytes);
  return result->on_host == dltensor_start(tensor) ||
         transfer_write(result->target, tensor, result->on_host, call->given->stream,
                        &call->status);
}
