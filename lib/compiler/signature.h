// How MLIR's types and tensors meet DLPack's.
#pragma once

#include "dialect/tensor.h"
#include "gather/runtime.h"

DLDataType dtype_of_element(const Element *element);
// Null if the type has no element of its own.
MlirType element_type_of_dtype(MlirContext context, DLDataType dtype);
// Borrows `data`, which is compact.
Tensor tensor_of_dltensor(const DLTensor *from, Element element, void *data);
// Takes over a dense tensor's data, also on failure.
bool dltensor_of_tensor(Tensor *from, DLTensor *out_tensor, Error *error);
// The same, as a packed type.
bool dltensor_of_tensor_packed(Tensor *from, DLDataType dtype, DLTensor *out_tensor, Error *error);

// It borrows strings from the function's context.
bool signature_create(MlirOperation function, GatherSignature *out_signature, Error *error);
void signature_destroy(void *signature);
