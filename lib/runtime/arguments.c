#include "lib/runtime/arguments.h"

#include "lib/runtime/overlap.h"
#include "lib/runtime/record.h"

// Without a `user`, only the shape is needed.
static inline bool check_tensor(const char *kind, int which, const DLTensor *tensor,
                                const Device *user, size_t *out_bytes, GatherStatus *status) {
  if (!dltensor_size(tensor, out_bytes, status) ||
      (user && !device_of_tensor(tensor, user, status)) ||
      (user && *out_bytes && !tensor->data && !REFUSE(status, "its data is null")))
    return REFUSE(status, "%s %d: %s", kind, which, status->message);
  return true;
}

static bool fits(const DLTensor *tensor, const GatherType *type) {
  bool ok = dtype_fits(tensor->dtype, type) &&
            (type->rank == GATHER_UNRANKED || type->rank == tensor->ndim);
  for (int64_t d = 0; ok && d < type->rank; d++)
    ok = type->limits[2 * d] <= tensor->shape[d] && tensor->shape[d] <= type->limits[2 * d + 1];
  return ok;
}

bool arguments_check_inputs(const GatherSignature *signature, int count, const DLTensor *inputs,
                            bool needs_data, GatherStatus *status) {
  if (count != signature->input_count)
    return REFUSE(status, "@%s takes %d inputs, but got %d", signature->name,
                  signature->input_count, count);
  for (int i = 0; i < count; i++) {
    size_t bytes;
    if (!check_tensor("input", i, &inputs[i], needs_data ? &HOST_DEVICE : NULL, &bytes, status))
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

static inline bool check_device(Call *call, const char *kind, int which, const DLTensor *tensor) {
  const Device *device = device_of_tensor(tensor, call->device, NULL);
  return device == &HOST_DEVICE || device == call->device ||
         REFUSE(&call->status, "%s %d is on a device that this back end does not use", kind, which);
}

inline bool arguments_check_counts(const GatherSignature *signature, const GatherCall *given,
                                   bool needs_data, GatherStatus *status) {
  if (given->threads < 0)
    return REFUSE(status, "the thread count %d is negative", given->threads);
  if (!arguments_check_inputs(signature, given->input_count, given->inputs, needs_data, status))
    return false;
  return given->result_count == signature->result_count ||
         REFUSE(status, "@%s has %d results, but %d were asked for", signature->name,
                signature->result_count, given->result_count);
}

bool arguments_check(Call *call) {
  const GatherCall *given = call->given;
  if (!arguments_check_counts(&call->entry->signature, given, !call->skips_kernels, &call->status))
    return false;
  for (int i = 0; i < given->input_count && !call->skips_kernels; i++)
    if (!check_device(call, "input", i, &given->inputs[i]))
      return false;
  return true;
}

// Most tensors are plain and far apart, which their ends show at once.
static inline bool overlaps_result(const Call *call, int which, const DLTensor *tensor,
                                   bool is_plain) {
  const Result *result = &call->results[which];
  const DLTensor *given = &call->given->results[which];
  if (!result->is_supplied)
    return false;
  if (is_plain && result->is_plain) {
    uintptr_t start = (uintptr_t)dltensor_start(tensor), other = (uintptr_t)dltensor_start(given);
    if (start >= other + result->supplied_bytes ||
        other >= start + dltensor_count(tensor) * dtype_bytes(tensor->dtype))
      return false;
  }
  return tensors_overlap(tensor, given);
}

bool arguments_check_results(Call *call) {
  for (int i = 0; i < call->given->result_count; i++) {
    const DLTensor *given = &call->given->results[i];
    Result *result = &call->results[i];
    result->is_supplied = !call->wants_shapes && (given->shape || given->data);
    if (!result->is_supplied)
      continue;
    if (!check_tensor("result", i, given, call->device, &result->supplied_bytes, &call->status) ||
        !check_device(call, "result", i, given))
      return false;
    result->is_plain = dltensor_is_plain(given);
    for (int other = 0; other < i; other++)
      if (overlaps_result(call, other, given, result->is_plain))
        return REFUSE(&call->status, "the tensors supplied for results %d and %d overlap", other,
                      i);
  }
  return true;
}

static bool is_same_view(const DLTensor *x, const DLTensor *y) {
  if (dltensor_start(x) != dltensor_start(y) || !dltensor_alike(x, y))
    return false;
  int64_t compact = 1;
  for (int d = x->ndim; d-- > 0; compact *= x->shape[d])
    if (x->shape[d] > 1 &&
        (x->strides ? x->strides[d] : compact) != (y->strides ? y->strides[d] : compact))
      return false;
  return true;
}

inline bool arguments_check_overlap(Call *call, int input, bool is_plain) {
  const DLTensor *tensor = &call->given->inputs[input];
  for (int i = 0; i < call->given->result_count; i++)
    if (overlaps_result(call, i, tensor, is_plain) &&
        !(call->results[i].updated == tensor && is_same_view(tensor, &call->given->results[i])))
      return REFUSE(&call->status,
                    "the tensor supplied for result %d overlaps input %d, whose elements are read",
                    i, input);
  return true;
}

inline bool arguments_match_result(const GatherType *type, int which, const DLTensor *given,
                                   DLTensor *made, GatherStatus *status) {
  if (dtype_fits(given->dtype, type))
    made->dtype = given->dtype;
  if (dltensor_alike(given, made))
    return true;
  status_set(status, GATHER_FAILED, "result %d is ", which);
  dltensor_describe(made, status);
  status_append(status, ", but the tensor supplied for it is ");
  dltensor_describe(given, status);
  return false;
}

bool arguments_check_result_shape(Call *call, int which) {
  Result *result = &call->results[which];
  const GatherType *type = &call->entry->signature.results[which];
  DLTensor made = {.dtype = type->dtype, .ndim = result->rank, .shape = result->shape};
  if (!result->is_supplied)
    return dltensor_size(&made, &result->bytes, &call->status);
  result->bytes = result->supplied_bytes;
  return arguments_match_result(type, which, &call->given->results[which], &made, &call->status);
}

inline bool call_reaches(const Call *call, const DLTensor *tensor) {
  return device_of_tensor(tensor, call->device, NULL) == call->device && tensor->data &&
         (call->device != &VULKAN_DEVICE || !tensor->byte_offset);
}

static bool join_gpu(Call *call, const char *kind, int which, const DLTensor *tensor) {
  int id = tensor->device.device_id;
  if (tensor->device.device_type != call->device->type)
    return true;
  if (id < 0)
    return REFUSE(&call->status, "%s %d has the negative device_id %d", kind, which, id);
  if (call->device_id == ANY_DEVICE)
    call->device_id = id;
  return id == call->device_id ||
         REFUSE(&call->status, "%s %d is on GPU %d, but %s is on GPU %d", kind, which, id,
                call->record ? "the record" : "an earlier tensor", call->device_id);
}

bool arguments_choose_gpu(Call *call) {
  const GatherCall *given = call->given;
  bool ok = true;
  call->device_id = call->record ? call->record->device_id : ANY_DEVICE;
  for (int i = 0; ok && i < given->input_count; i++)
    ok = join_gpu(call, "input", i, &given->inputs[i]);
  for (int i = 0; ok && i < given->result_count; i++)
    ok = !call->results[i].is_supplied || join_gpu(call, "result", i, &given->results[i]);
  // A result that is to be created follows the other tensors, if there are any.
  for (int i = 0; ok && i < given->result_count && call->device_id == ANY_DEVICE; i++)
    ok = join_gpu(call, "result", i, &given->results[i]);
  return ok;
}
