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

// Borrows the elements where it can.
bool tensor_read_dltensor(const DLTensor *from, Element element, Tensor *out_tensor, Error *error);
