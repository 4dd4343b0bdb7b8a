// A call whose tensors are checked once. If they are plain and on the host, each later call only
// looks at their addresses, and the hooks answer from those. Anything unusual, a failure included,
// is left to an ordinary call, so the two cannot differ in a result or a message.
#include "lib/runtime/arguments.h"
#include "lib/runtime/call.h"
#include "lib/runtime/results.h"

#include <stdlib.h>
#include <string.h>

struct GatherPrepared {
  const GatherEntry *entry;
  GatherCall call;
  GatherPool pool;
  bool is_direct;
  DLTensor *tensors; // the inputs and then the results, each with its own shape and no data
  size_t *bytes;     // of each
};

static int tensor_count(const GatherPrepared *prepared) {
  return prepared->call.input_count + prepared->call.result_count;
}

static bool keep_tensor(GatherPrepared *prepared, int which, const DLTensor *given,
                        GatherStatus *status) {
  DLTensor *kept = &prepared->tensors[which];
  *kept =
      (DLTensor){.device = given->device, .dtype = given->dtype, .byte_offset = given->byte_offset};
  if (!dltensor_size(given, &prepared->bytes[which], status) ||
      !dltensor_own_shape(kept, given->ndim, given->shape, status))
    return false;
  if (given->strides)
    memcpy(kept->strides, given->strides, given->ndim * sizeof *given->strides);
  prepared->is_direct &=
      kept->device.device_type == kDLCPU && kept->byte_offset == 0 && dltensor_is_plain(kept);
  return true;
}

// `made` is what the entry says of the result, or null if its shape needs data.
static bool keep_result(GatherPrepared *prepared, int which, const DLTensor *given, DLTensor *made,
                        GatherStatus *status) {
  const GatherEntry *entry = prepared->entry;
  const GatherType *type = &entry->signature.results[which];
  int position = prepared->call.input_count + which;
  prepared->is_direct &= !results_have_spare_sign_bits(type);
  if (given->shape || given->data)
    return (keep_tensor(prepared, position, given, status) ||
            REFUSE(status, "result %d: %s", which, status->message)) &&
           (!made || arguments_match_result(type, which, given, made, status));
  if (!made)
    return REFUSE(status,
                  "the shapes of @%s depend on its inputs' elements, so result %d needs one",
                  entry->signature.name, which);
  const Device *device = device_of_backend(entry->backend, NULL);
  bool stays = device && given->device.device_type == device->type;
  made->device = stays ? given->device : (DLDevice){.device_type = kDLCPU};
  return keep_tensor(prepared, position, made, status);
}

// The results' places hold the entry's own shapes for a while.
static bool prepare(GatherPrepared *prepared, const GatherCall *given, GatherStatus *status) {
  const GatherEntry *entry = prepared->entry;
  bool ok = entry->shapes_need_data
                ? arguments_check_counts(&entry->signature, given, false, status)
                : gather_entry_shapes(entry, &prepared->call, status) == GATHER_OK;
  for (int i = 0; ok && i < given->input_count; i++)
    ok = keep_tensor(prepared, i, &given->inputs[i], status);
  for (int i = 0; ok && i < given->result_count; i++) {
    DLTensor made = prepared->call.results[i];
    prepared->call.results[i] = (DLTensor){0};
    ok = keep_result(prepared, i, &given->results[i], made.shape ? &made : NULL, status);
    gather_tensor_destroy(&made);
  }
  prepared->call.inputs = prepared->tensors;
  return ok;
}

GatherCode gather_entry_prepare(const GatherEntry *entry, const GatherCall *call,
                                GatherPrepared **out_prepared, GatherStatus *status) {
  GatherStatus own;
  int count = entry->signature.input_count + entry->signature.result_count;
  GatherPrepared *prepared =
      calloc(1, sizeof *prepared + count * (sizeof(DLTensor) + sizeof(size_t)));
  *out_prepared = NULL;
  if (!prepared)
    return status_set(status, GATHER_FAILED, "out of memory");
  prepared->entry = entry;
  prepared->is_direct = entry->backend == GATHER_BACKEND_CPU && !entry->shapes_need_data;
  prepared->tensors = (DLTensor *)(prepared + 1);
  prepared->bytes = (size_t *)(prepared->tensors + count);
  prepared->call = *call;
  prepared->call.results = prepared->tensors + entry->signature.input_count;
  if (call->pool) {
    prepared->pool = *call->pool;
    prepared->call.pool = &prepared->pool;
  }
  if (!prepare(prepared, call, &own)) {
    gather_prepared_destroy(prepared);
    return status_forward(status, &own);
  }
  *out_prepared = prepared;
  return status_ok(status);
}

const DLTensor *gather_prepared_results(const GatherPrepared *prepared) {
  return prepared->call.results;
}

static bool are_aligned_and_apart(const GatherPrepared *prepared, void *const *data) {
  for (int i = 0; i < tensor_count(prepared); i++) {
    uintptr_t start = (uintptr_t)data[i];
    if (!start || start & (dtype_alignment(prepared->tensors[i].dtype) - 1))
      return false;
    for (int other = 0; i >= prepared->call.input_count && other < i; other++)
      if (start < (uintptr_t)data[other] + prepared->bytes[other] &&
          (uintptr_t)data[other] < start + prepared->bytes[i])
        return false;
  }
  return true;
}

static GatherCode call_ordinarily(const GatherPrepared *prepared, void *const *data,
                                  GatherStatus *status) {
  int count = tensor_count(prepared);
  DLTensor *tensors = malloc((count + 1) * sizeof *tensors);
  if (!tensors)
    return status_set(status, GATHER_FAILED, "out of memory");
  for (int i = 0; i < count; i++) {
    tensors[i] = prepared->tensors[i];
    tensors[i].data = data[i];
  }
  GatherCall call = prepared->call;
  call.inputs = tensors;
  call.results = tensors + call.input_count;
  GatherCode code = gather_entry_call(prepared->entry, &call, status);
  free(tensors);
  return code;
}

GatherCode gather_prepared_call(const GatherPrepared *prepared, void *const *data,
                                GatherStatus *status) {
  return prepared->is_direct && are_aligned_and_apart(prepared, data) &&
                 call_directly(prepared->entry, &prepared->call, data)
             ? status_ok(status)
             : call_ordinarily(prepared, data, status);
}

void gather_prepared_destroy(GatherPrepared *prepared) {
  if (!prepared)
    return;
  const GatherSignature *signature = &prepared->entry->signature;
  for (int i = 0; i < signature->input_count + signature->result_count; i++)
    gather_tensor_destroy(&prepared->tensors[i]);
  free(prepared);
}
