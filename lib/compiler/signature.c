#include "lib/compiler/signature.h"

#include "dialect/types.h"
#include "lib/runtime/dltensor.h"
#include "lib/runtime/transfer.h"

#include <mlir-c/Dialect/Quant.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  MlirType (*get)(MlirContext);
  uint8_t code, bits;
} FLOATS[] = {
    {mlirF16TypeGet, kDLFloat, 16},
    {mlirF32TypeGet, kDLFloat, 32},
    {mlirF64TypeGet, kDLFloat, 64},
    {mlirBF16TypeGet, kDLBfloat, 16},
    {mlirFloat8E3M4TypeGet, DL_FIRST_FLOAT8, 8},
    {mlirFloat8E4M3TypeGet, DL_FIRST_FLOAT8 + 1, 8},
    {mlirFloat8E4M3B11FNUZTypeGet, DL_FIRST_FLOAT8 + 2, 8},
    {mlirFloat8E4M3FNTypeGet, DL_FIRST_FLOAT8 + 3, 8},
    {mlirFloat8E4M3FNUZTypeGet, DL_FIRST_FLOAT8 + 4, 8},
    {mlirFloat8E5M2TypeGet, DL_FIRST_FLOAT8 + 5, 8},
    {mlirFloat8E5M2FNUZTypeGet, DL_FIRST_FLOAT8 + 6, 8},
    {mlirFloat8E8M0FNUTypeGet, DL_FIRST_FLOAT8 + 7, 8},
    {mlirFloat6E2M3FNTypeGet, DL_FLOAT6_E2M3, 6},
    {mlirFloat6E3M2FNTypeGet, DL_FLOAT6_E3M2, 6},
    {mlirFloat4E2M1FNTypeGet, DL_FLOAT4_E2M1, 4},
};

static DLDataType dtype_of(uint8_t code, uint8_t bits) {
  return (DLDataType){.code = code, .bits = bits, .lanes = 1};
}

// DLPack's codes for floats under a byte mean packed elements, so padded ones are opaque.
DLDataType dtype_of_element(const Element *element) {
  uint8_t bits = (uint8_t)(8 * element->bytes);
  for (int i = 0; i < COUNT_OF(FLOATS); i++) {
    if (!mlirTypeEqual(element->part_type, FLOATS[i].get(mlirTypeGetContext(element->type))))
      continue;
    if (element->parts == 1 ? FLOATS[i].bits == bits : FLOATS[i].code == kDLFloat)
      return dtype_of(element->parts == 1 ? FLOATS[i].code : kDLComplex, bits);
  }
  if (element->kind == ELEMENT_QUANTISED)
    return dtype_of(mlirQuantizedTypeIsSigned(element->type) ? kDLInt : kDLUInt, bits);
  if (!element_is_integer(element) || element->bits > 64)
    return (DLDataType){.code = kDLOpaqueHandle, .bits = 8, .lanes = (uint16_t)element->bytes};
  if (element->bits == 1)
    return dtype_of(DL_BOOL, 8);
  return dtype_of(element->kind == ELEMENT_SIGNED ? kDLInt : kDLUInt, bits);
}

MlirType element_type_of_dtype(MlirContext context, DLDataType dtype) {
  bool is_complex = dtype.code == kDLComplex;
  if (dtype.lanes != 1 || (dtype.bits > 8 && (dtype.bits & (dtype.bits - 1))))
    return (MlirType){0};
  for (int i = 0; i < COUNT_OF(FLOATS); i++)
    if (FLOATS[i].code == (is_complex ? kDLFloat : dtype.code) &&
        FLOATS[i].bits << is_complex == dtype.bits)
      return is_complex ? mlirComplexTypeGet(FLOATS[i].get(context)) : FLOATS[i].get(context);
  if (dtype.code == DL_BOOL && (dtype.bits == 8 || dtype.bits == 1))
    return mlirIntegerTypeGet(context, 1);
  if (dtype.bits > 64 || (dtype.code != kDLInt && dtype.code != kDLUInt))
    return (MlirType){0};
  return (dtype.code == kDLInt ? mlirIntegerTypeGet : mlirIntegerTypeUnsignedGet)(context,
                                                                                  dtype.bits);
}

Tensor tensor_of_dltensor(const DLTensor *from, Element element, void *data) {
  Tensor tensor = {.element = element, .rank = from->ndim, .data = data};
  for (int d = 0; d < from->ndim; d++)
    tensor.sizes[d] = from->shape[d];
  return tensor;
}

bool dltensor_of_tensor(Tensor *from, DLTensor *out_tensor, Error *error) {
  *out_tensor = (DLTensor){.device.device_type = kDLCPU, .dtype = dtype_of_element(&from->element)};
  bool ok = dltensor_own_shape(out_tensor, from->rank, from->sizes, NULL) || FAIL_FOR_MEMORY(error);
  if (ok) {
    out_tensor->data = from->data;
    from->owns_data = false;
  }
  tensor_destroy(from);
  return ok;
}

bool dltensor_of_tensor_packed(Tensor *from, DLDataType dtype, DLTensor *out_tensor, Error *error) {
  GatherStatus status;
  *out_tensor = (DLTensor){0};
  bool ok = !gather_tensor_create(GATHER_BACKEND_CPU, dtype, from->rank, from->sizes, out_tensor,
                                  &status) &&
            transfer_write(&HOST_DEVICE, out_tensor, from->data, NULL, &status);
  tensor_destroy(from);
  return ok || FAIL(error, "%s", status.message);
}

static const char *kept(MlirContext context, const void *bytes, size_t size) {
  return mlirStringAttrGetValue(mlirStringAttrGet(context, mlirStringRefCreate(bytes, size))).data;
}

static bool describe(MlirType type, bool has_believed_bounds, int64_t *limits, GatherType *out_type,
                     Error *error) {
  Element element = element_of_type(mlirTypeIsATensor(type) ? ir_element_type(type) : type);
  Text text = ir_type_text(type);
  if (element.kind == ELEMENT_OPAQUE || element.bytes > UINT16_MAX)
    return FAIL(error,
                "%s cannot be compiled or passed: only numbers and tensors of numbers can, while "
                "strings verify, infer and fold",
                text.chars);
  if (!type_check_limits(type, error) || (has_believed_bounds && !type_check_bounds(type, error)))
    return false;
  Shape shape = has_believed_bounds ? type_shape_with_bounds(type) : type_shape(type);
  memcpy(limits, shape.dims, sizeof shape.dims);
  DLDataType dtype = dtype_of_element(&element);
  *out_type = (GatherType){.text = kept(mlirTypeGetContext(type), text.chars, text.length),
                           .dtype = dtype,
                           .bits = element.parts * element.bits,
                           .rank = shape.rank,
                           .limits = limits};
  return true;
}

bool signature_create(MlirOperation function, GatherSignature *out_signature, Error *error) {
  MlirType type = ir_function_type(function);
  int inputs = (int)mlirFunctionTypeGetNumInputs(type),
      results = (int)mlirFunctionTypeGetNumResults(type);
  int count = inputs + results;
  GatherType *types = calloc(count + 1, sizeof *types + sizeof(Interval[MAX_RANK]));
  if (!types)
    return FAIL_FOR_MEMORY(error);
  Interval *limits = (Interval *)(types + count);
  for (int i = 0; i < count; i++, limits += MAX_RANK)
    if (!describe(i < inputs ? mlirFunctionTypeGetInput(type, i)
                             : mlirFunctionTypeGetResult(type, i - inputs),
                  i < inputs, &limits->low, &types[i], error)) {
      free(types);
      ir_locate(function, error);
      return false;
    }
  *out_signature =
      (GatherSignature){.name = mlirStringAttrGetValue(ir_attribute(function, "sym_name")).data,
                        .input_count = inputs,
                        .result_count = results,
                        .inputs = types,
                        .results = types + inputs};
  return true;
}

void signature_destroy(void *signature) { free((void *)((GatherSignature *)signature)->inputs); }
