#include "lib/compiler/host_tensors.h"

#include "lib/compiler/signature.h"
#include "lib/runtime/dltensor.h"
#include "lib/runtime/transfer.h"

#include <stdlib.h>

bool tensors_create(int count, Tensors *out_tensors, Error *error) {
  out_tensors->at = calloc(count + 1, sizeof(Tensor));
  out_tensors->count = out_tensors->at ? count : 0;
  return out_tensors->at || FAIL_FOR_MEMORY(error);
}

void tensors_clear(const Tensors *tensors) {
  for (int i = 0; i < tensors->count; i++)
    tensor_destroy(&tensors->at[i]);
}

void tensors_destroy(Tensors *tensors) {
  tensors_clear(tensors);
  free(tensors->at);
  *tensors = (Tensors){0};
}

bool tensor_read_dltensor(const DLTensor *from, GatherBackend user, Element element,
                          Tensor *out_tensor, Error *error) {
  GatherStatus status;
  const Device *device = device_of_tensor(from, device_of_backend(user, NULL), &status);
  if (from->data && device == &HOST_DEVICE && dltensor_is_plain(from)) {
    *out_tensor = tensor_of_dltensor(from, element, dltensor_start(from));
    return true;
  }
  if (!tensor_create(element, from->ndim, from->shape, out_tensor, error))
    return false;
  if (!device || !device->enter(&(int){device_id_of(from)}, &status))
    return FAIL(error, "%s", status.message);
  bool ok = transfer_read(device, from, out_tensor->data, NULL, &status);
  device->leave();
  return ok || FAIL(error, "%s", status.message);
}
