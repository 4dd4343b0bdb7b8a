#include "lib/compiler/host_tensors.h"

#include "lib/compiler/signature.h"
#include "lib/runtime/dltensor.h"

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

bool tensor_read_dltensor(const DLTensor *from, Element element, Tensor *out_tensor, Error *error) {
  if (from->data && device_of_tensor(from, NULL) == &HOST_DEVICE && dltensor_is_plain(from)) {
    *out_tensor = tensor_of_dltensor(from, element, dltensor_start(from));
    return true;
  }
  GatherStatus status;
  if (!tensor_create(element, from->ndim, from->shape, out_tensor, error))
    return false;
  DLTensor compact = {out_tensor->data, {kDLCPU, 0}, from->ndim, from->dtype, from->shape};
  return gather_tensor_copy(&compact, from, &status) == GATHER_OK ||
         FAIL(error, "%s", status.message);
}
