#include "lib/runtime/dltensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const DL_FLOAT8_NAMES[] = {
    "float8_e3m4",     "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn",
    "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",    "float8_e8m0fnu",
};

bool dltensor_size(const DLTensor *tensor, size_t *out_bytes, GatherStatus *status) {
  if (tensor->ndim < 0 || tensor->ndim > GATHER_MAX_RANK)
    return REFUSE(status, "rank %d is past the limit of %d", tensor->ndim, GATHER_MAX_RANK);
  if (tensor->ndim > 0 && !tensor->shape)
    return REFUSE(status, "a tensor of rank %d has a null shape", tensor->ndim);
  int64_t bytes = (int64_t)dtype_bytes(tensor->dtype);
  bool is_empty = false;
  for (int d = 0; d < tensor->ndim; d++) {
    int64_t size = tensor->shape[d];
    is_empty |= size == 0;
    if (size < 0)
      return REFUSE(status, "dimension %d has the negative size %" PRId64, d, size);
    if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes))
      return REFUSE(status, "the size of a tensor overflows at dimension %d", d);
  }
  *out_bytes = is_empty ? 0 : (size_t)bytes;
  return true;
}

// How many leading dimensions must be walked to reach compact runs, and the bytes in a run.
static int strided_rank(const DLTensor *tensor, size_t *out_run) {
  int rank = tensor->ndim;
  int64_t run = 1;
  while (rank > 0 &&
         (!tensor->strides || tensor->shape[rank - 1] == 1 || tensor->strides[rank - 1] == run))
    run *= tensor->shape[--rank];
  *out_run = run * dtype_bytes(tensor->dtype);
  return rank;
}

bool dltensor_is_plain(const DLTensor *tensor) {
  size_t run, part = dtype_bytes(tensor->dtype) / (tensor->dtype.code == kDLComplex ? 2 : 1);
  size_t alignment = part < sizeof(int64_t) ? part : sizeof(int64_t);
  return strided_rank(tensor, &run) == 0 &&
         ((uintptr_t)dltensor_start(tensor) & (alignment - 1)) == 0;
}

void dltensor_describe(const DLTensor *tensor, GatherStatus *status) {
  static const char *const KINDS[] = {"int", "uint", "float", "void", "bfloat", "complex"};
  DLDataType dtype = tensor->dtype;
  if (dtype.code < DL_BOOL)
    status_append(status, "%s%d", KINDS[dtype.code], dtype.bits);
  else if (dtype.code == DL_BOOL)
    status_append(status, "bool");
  else if (dtype.code < DL_FIRST_FLOAT8 + DL_FLOAT8_COUNT)
    status_append(status, "%s", DL_FLOAT8_NAMES[dtype.code - DL_FIRST_FLOAT8]);
  else
    status_append(status, "DLPack type %d", dtype.code);
  if (dtype.lanes != 1)
    status_append(status, "x%d", dtype.lanes);
  status_append(status, "[");
  for (int d = 0; d < tensor->ndim; d++)
    status_append(status, "%s%" PRId64, d ? ", " : "", tensor->shape[d]);
  status_append(status, "]");
}

bool dltensor_own_shape(DLTensor *tensor, int rank, const int64_t *shape, GatherStatus *status) {
  tensor->ndim = rank;
  tensor->shape = calloc(rank + 1, sizeof *shape);
  if (!tensor->shape)
    return REFUSE(status, "out of memory");
  for (int d = 0; d < rank; d++)
    tensor->shape[d] = shape[d];
  return true;
}

static char *move_runs(const DLTensor *tensor, int d, int rank, size_t run, char *strided,
                       char *compact, bool writes) {
  if (d == rank) {
    memcpy(writes ? strided : compact, writes ? compact : strided, run);
    return compact + run;
  }
  int64_t step = tensor->strides[d] * (int64_t)dtype_bytes(tensor->dtype);
  for (int64_t i = 0; i < tensor->shape[d]; i++)
    compact = move_runs(tensor, d + 1, rank, run, strided + i * step, compact, writes);
  return compact;
}

// A strided tensor on a device goes through a host copy of all the bytes that it spans.
static bool move_through_host(const Device *device, const DLTensor *tensor, void *compact,
                              bool writes, void *stream, GatherStatus *status) {
  int64_t element = (int64_t)dtype_bytes(tensor->dtype), low = 0, high = element;
  for (int d = 0; d < tensor->ndim; d++)
    *(tensor->strides[d] < 0 ? &low : &high) +=
        (tensor->shape[d] - 1) * tensor->strides[d] * element;
  char *span = malloc(high - low), *memory = dltensor_start(tensor) + low;
  size_t run;
  int rank = strided_rank(tensor, &run);
  bool ok = (span || REFUSE(status, "out of memory")) &&
            device->download(span, memory, 0, high - low, stream, status);
  if (ok)
    move_runs(tensor, 0, rank, run, span - low, compact, writes);
  ok = ok && (!writes || device->upload(memory, span, high - low, stream, status));
  free(span);
  return ok;
}

static bool move(const DLTensor *tensor, void *compact, bool writes, void *stream,
                 GatherStatus *status) {
  const Device *device = device_of_tensor(tensor, status);
  size_t bytes, run;
  if (!device || !dltensor_size(tensor, &bytes, status))
    return false;
  if (bytes == 0)
    return true;
  int rank = strided_rank(tensor, &run);
  if (device == &VULKAN_DEVICE && (rank > 0 || tensor->byte_offset))
    return REFUSE(status, "a Vulkan tensor must be as gather_tensor_create made it");
  if (rank == 0)
    return writes ? device->upload(dltensor_start(tensor), compact, bytes, stream, status)
                  : device->download(compact, dltensor_start(tensor), 0, bytes, stream, status);
  if (device != &HOST_DEVICE)
    return move_through_host(device, tensor, compact, writes, stream, status);
  move_runs(tensor, 0, rank, run, dltensor_start(tensor), compact, writes);
  return true;
}

bool dltensor_read(const DLTensor *tensor, void *to, void *stream, GatherStatus *status) {
  return move(tensor, to, false, stream, status);
}

bool dltensor_write(const DLTensor *tensor, void *from, void *stream, GatherStatus *status) {
  return move(tensor, from, true, stream, status);
}

GatherCode gather_tensor_create(GatherBackend backend, DLDataType dtype, int rank,
                                const int64_t *shape, DLTensor *out_tensor, GatherStatus *status) {
  GatherStatus own = {0};
  const Device *device = device_of_backend(backend, &own);
  DLTensor tensor = {.dtype = dtype, .ndim = rank, .shape = (int64_t *)shape};
  size_t bytes;
  if (!device || !dltensor_size(&tensor, &bytes, &own) || !device->enter(&own))
    return status_forward(status, &own);
  tensor.device.device_type = device->type;
  bool ok = dltensor_own_shape(&tensor, rank, shape, &own) &&
            device->allocate(bytes, NULL, &tensor.data, &own);
  if (!device->leave(NULL, &own) || !ok)
    gather_tensor_destroy(&tensor);
  *out_tensor = tensor;
  return status_forward(status, &own);
}

bool dltensor_alike(const DLTensor *a, const DLTensor *b) {
  bool alike = dtype_equal(a->dtype, b->dtype) && a->ndim == b->ndim;
  for (int d = 0; alike && d < a->ndim; d++)
    alike = a->shape[d] == b->shape[d];
  return alike;
}

static bool copy_entered(const DLTensor *to, const DLTensor *from, size_t bytes,
                         GatherStatus *status) {
  if (device_of_tensor(from, NULL) == &HOST_DEVICE && dltensor_is_plain(from))
    return dltensor_write(to, dltensor_start(from), NULL, status);
  if (device_of_tensor(to, NULL) == &HOST_DEVICE && dltensor_is_plain(to))
    return dltensor_read(from, dltensor_start(to), NULL, status);
  void *compact = NULL;
  bool ok = HOST_DEVICE.allocate(bytes, NULL, &compact, status) &&
            dltensor_read(from, compact, NULL, status) && dltensor_write(to, compact, NULL, status);
  free(compact);
  return ok;
}

GatherCode gather_tensor_copy(const DLTensor *to, const DLTensor *from, GatherStatus *status) {
  GatherStatus own = {0};
  const Device *source = device_of_tensor(from, &own), *target = device_of_tensor(to, &own);
  size_t bytes;
  if (!source || !target || !dltensor_size(to, &bytes, &own) || !dltensor_size(from, &bytes, &own))
    return status_forward(status, &own);
  if (!dltensor_alike(to, from))
    return status_set(status, GATHER_FAILED, "the tensors differ in type or shape");
  if (source != &HOST_DEVICE && target != &HOST_DEVICE)
    return status_set(status, GATHER_FAILED, "one of the tensors must be on the host");
  const Device *device = source == &HOST_DEVICE ? target : source;
  if (device->enter(&own))
    device->leave(NULL, copy_entered(to, from, bytes, &own) ? &own : NULL);
  return status_forward(status, &own);
}

void gather_tensor_destroy(DLTensor *tensor) {
  const Device *device = tensor->data ? device_of_tensor(tensor, NULL) : NULL;
  if (device && device->enter(NULL)) {
    device->release(tensor->data, NULL);
    device->leave(NULL, NULL);
  }
  free(tensor->shape);
  *tensor = (DLTensor){0};
}
