// A list of tensors for the reference, read from DLPack tensors of any layout and device.
#pragma once

#include "dialect/tensor.h"
#include "gather/runtime.h"

typedef struct {
  int count;
  Tensor *at;
} Tensors;

bool tensors_create(int count, Tensors *out_tensors, Error *error);
// Empties each tensor, and keeps the list.
void tensors_clear(const Tensors *tensors);
void tensors_destroy(Tensors *tensors);

// Borrows the elements where it can. Managed memory is read as the `user` would read it.
bool tensor_read_dltensor(const DLTensor *from, GatherBackend user, Element element,
                          Tensor *out_tensor, Error *error);
