#include "lib/runtime/tensors.h"

#include "lib/runtime/dltensor.h"
#include "lib/runtime/transfer.h"

#include <stdlib.h>

// Of a compact tensor, packed or not.
static int64_t stored_bytes(const DLTensor *tensor) {
  int64_t count = dltensor_count(tensor), bits = dtype_bits(tensor->dtype);
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

static GatherCode create(const Device *device, int id, DLTensor tensor, DLTensor *out_tensor,
                         GatherStatus *status) {
  GatherStatus own = {0};
  size_t padded_bytes;
  if (!dltensor_size(&tensor, &padded_bytes, &own) || !device->enter(&id, &own))
    return status_forward(status, &own);
  tensor.device = (DLDevice){.device_type = device->type, .device_id = id};
  bool ok = dltensor_own_shape(&tensor, tensor.ndim, tensor.shape, &own) &&
            device->allocate_lasting(stored_bytes(&tensor), NULL, &tensor.data, &own);
  // Packed elements are written bit by bit, and may leave some of the last byte's unset.
  if (ok && dtype_is_packed(tensor.dtype))
    ok = device->clear(tensor.data, stored_bytes(&tensor), NULL, &own);
  if (!ok || !device->wait(NULL, &own))
    gather_tensor_destroy(&tensor);
  device->leave();
  *out_tensor = tensor;
  return status_forward(status, &own);
}

GatherCode gather_tensor_create(GatherBackend backend, DLDataType dtype, int rank,
                                const int64_t *shape, DLTensor *out_tensor, GatherStatus *status) {
  GatherStatus own = {0};
  const Device *device = device_of_backend(backend, &own);
  DLTensor tensor = {.dtype = dtype, .ndim = rank, .shape = (int64_t *)shape};
  return device ? create(device, ANY_DEVICE, tensor, out_tensor, status)
                : status_forward(status, &own);
}

GatherCode gather_tensor_create_on(DLDevice device, DLDataType dtype, int rank,
                                   const int64_t *shape, DLTensor *out_tensor,
                                   GatherStatus *status) {
  DLTensor tensor = {.device = device, .dtype = dtype, .ndim = rank, .shape = (int64_t *)shape};
  const Device *kind = device_of_tensor(&tensor, NULL, NULL);
  if (!kind || kind->type != device.device_type || device.device_id < 0)
    return status_set(status, GATHER_FAILED,
                      "a tensor cannot be created on DLPack device %d of type %d", device.device_id,
                      (int)device.device_type);
  return create(kind, device.device_id, tensor, out_tensor, status);
}

typedef struct {
  DLTensor to, from;
  const Device *target, *source;
  size_t padded_bytes;
  int64_t stored_bytes;
} Copy;

// Packed elements that fill their bytes need no unpacking.
static void view_as_bytes_if_whole(Copy *c) {
  int64_t run, spare_bits = dltensor_count(&c->to) % 8 * dtype_bits(c->to.dtype) % 8;
  if (!dtype_is_packed(c->to.dtype) || spare_bits || dltensor_strided_rank(&c->to, &run) ||
      dltensor_strided_rank(&c->from, &run))
    return;
  c->padded_bytes = c->stored_bytes = stored_bytes(&c->to);
  c->to.dtype = c->from.dtype = (DLDataType){.code = kDLUInt, .bits = 8, .lanes = 1};
  c->to.ndim = c->from.ndim = 1;
  c->to.shape = c->from.shape = &c->stored_bytes;
  c->to.strides = c->from.strides = NULL;
}

static bool copy_entered(Copy *c, GatherStatus *status) {
  view_as_bytes_if_whole(c);
  if (c->source == &HOST_DEVICE && dltensor_is_plain(&c->from))
    return transfer_write(c->target, &c->to, dltensor_start(&c->from), NULL, status);
  if (c->target == &HOST_DEVICE && dltensor_is_plain(&c->to))
    return transfer_read(c->source, &c->from, dltensor_start(&c->to), NULL, status);
  void *compact = NULL;
  bool ok = HOST_DEVICE.allocate(c->padded_bytes, NULL, &compact, status) &&
            transfer_read(c->source, &c->from, compact, NULL, status) &&
            transfer_write(c->target, &c->to, compact, NULL, status);
  free(compact);
  return ok;
}

// Managed memory goes through CUDA's driver if there is one, which waits for earlier kernels.
static const Device *device_for_copy(const DLTensor *tensor, const DLTensor *other,
                                     GatherStatus *status) {
  bool uses_driver = tensor->device.device_type == kDLCUDAManaged &&
                     device_of_tensor(other, &CUDA_DEVICE, NULL) == &HOST_DEVICE &&
                     CUDA_DEVICE.enter(&(int){ANY_DEVICE}, NULL);
  if (uses_driver)
    CUDA_DEVICE.leave();
  return device_of_tensor(tensor, uses_driver ? &CUDA_DEVICE : &HOST_DEVICE, status);
}

GatherCode gather_tensor_copy(const DLTensor *to, const DLTensor *from, GatherStatus *status) {
  GatherStatus own = {0};
  Copy c = {.to = *to,
            .from = *from,
            .target = device_for_copy(to, from, &own),
            .source = device_for_copy(from, to, &own)};
  if (!c.source || !c.target || !dltensor_size(to, &c.padded_bytes, &own) ||
      !dltensor_size(from, &c.padded_bytes, &own))
    return status_forward(status, &own);
  if (!dltensor_alike(to, from))
    return status_set(status, GATHER_FAILED, "the tensors differ in type or shape");
  if (c.padded_bytes && (!to->data || !from->data))
    return status_set(status, GATHER_FAILED, "a tensor's data is null");
  if (c.source != &HOST_DEVICE && c.target != &HOST_DEVICE)
    return status_set(status, GATHER_FAILED, "one of the tensors must be on the host");
  const Device *device = c.source == &HOST_DEVICE ? c.target : c.source;
  int id = device_id_of(c.source == &HOST_DEVICE ? to : from);
  if (device->enter(&id, &own)) {
    copy_entered(&c, &own);
    device->leave();
  }
  return status_forward(status, &own);
}

void tensor_destroy_on_stream(DLTensor *tensor, void *stream) {
  const Device *device = tensor->data ? device_of_tensor(tensor, &CUDA_DEVICE, NULL) : NULL;
  if (device && device->enter(&(int){device_id_of(tensor)}, NULL)) {
    device->release(tensor->data, stream);
    device->leave();
  }
  free(tensor->shape);
  *tensor = (DLTensor){0};
}

void gather_tensor_destroy(DLTensor *tensor) { tensor_destroy_on_stream(tensor, NULL); }
