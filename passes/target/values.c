#include "passes/target/values.h"
#include "dialect/shim.h"
#include "dialect/tensor.h"
#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/emit/tensors.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"

#include <mlir-c/Dialect/Quant.h>

bool values_check_element(Lowering *l, const Element *element) {
  if (element->kind == ELEMENT_OPAQUE)
    return FAIL(&l->error,
                "tensors of %s cannot be compiled: strings and other opaque elements only verify, "
                "infer and fold",
                ir_type_text(element->type).chars);
  return true;
}

// Bufferization knows no quantised memrefs, so those cross as their storage.
static MlirType memory_element(const Element *element) {
  return element->kind == ELEMENT_QUANTISED ? mlirQuantizedTypeGetStorageType(element->type)
                                            : element->type;
}

Loan values_borrow(Lowering *l, Value tensor, Buffer *buffer) {
  Builder *b = l->b;
  tensor = ranked_source(tensor);
  Shape shape = type_shape(type_of(tensor));
  MlirType element = memory_element(&buffer->element), plain = type_of_shape(&shape, element);
  if (buffer->element.kind == ELEMENT_QUANTISED)
    tensor = BUILD(b, "quant.scast", .operands = {tensor}, .type = plain);
  int64_t sizes[MAX_RANK], dynamic = mlirShapedTypeGetDynamicSize(), zero = 0, one = 1;
  for (int d = 0; d < shape.rank; d++)
    sizes[d] = mlirShapedTypeGetDimSize(plain, d);
  Value shaped =
      BUILD(b, "bufferization.to_buffer", .operands = {tensor},
            .type = mlirMemRefTypeContiguousGet(element, shape.rank, sizes, mlirAttributeGetNull()),
            .attributes = {{"read_only", unit_attribute(b, true)}});
  Value flat = BUILD(b, "memref.reinterpret_cast", .operands = {shaped, buffer_count(b, buffer)},
                     .type = memref_type(element),
                     .attributes = {SEGMENTS(b, 1, 0, 1, 0),
                                    {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &zero)},
                                    {"static_sizes", mlirDenseI64ArrayGet(b->context, 1, &dynamic)},
                                    {"static_strides", mlirDenseI64ArrayGet(b->context, 1, &one)}});
  // Upstream has no op that views elements as bytes. Both sides become one LLVM type, so the cast
  // vanishes in the conversion.
  buffer->host_bytes = buffer->bytes = reinterpret(b, flat, memref_type(int_type(b, 8)));
  buffer->is_borrowed = true;
  return (Loan){.tensor = tensor, .memref = flat};
}

bool values_get_shape(Lowering *l, Value tensor, Buffer *out_buffer) {
  Builder *b = l->b;
  const Buffer *known = table_find(&l->buffers, tensor.ptr);
  if (known) {
    *out_buffer = *known;
    return true;
  }
  tensor = ranked_source(tensor);
  if (!type_check_rank(type_of(tensor), &l->error))
    return false;
  if (type_has_foreign_encoding(type_of(tensor)))
    return FAIL(&l->error, "%s has an encoding, and only plain tensors can be compiled",
                ir_type_text(type_of(tensor)).chars);
  Shape shape = type_shape(type_of(tensor));
  if (shape.rank == UNRANKED)
    return FAIL(&l->error, "has an unranked operand; run --gather-infer-shapes, or cast it");
  *out_buffer = (Buffer){
      .element = element_of_value(tensor), .rank = shape.rank, .last_size = {0, UNBOUNDED}};
  for (int d = 0; d < shape.rank; d++)
    out_buffer->sizes[d] =
        interval_is_exact(shape.dims[d])
            ? number(b, shape.dims[d].low)
            : BUILD(b, "tensor.dim", .operands = {tensor, number(b, d)}, .type = index_type(b));
  return true;
}

bool values_get(Lowering *l, Value tensor, Buffer *out_buffer) {
  return values_get_shape(l, tensor, out_buffer) && values_check_element(l, &out_buffer->element) &&
         (out_buffer->bytes.ptr || l->frame->read_tensor(l, tensor, out_buffer));
}

bool values_create_result(Lowering *l, int which, int rank, const Value *sizes,
                          Buffer *out_buffer) {
  Value result = mlirOperationGetResult(l->op, which), checked[MAX_RANK];
  Shape declared = value_shape(result);
  for (int d = 0; d < rank; d++)
    checked[d] = sizes[d];
  Element element = element_of_value(result);
  const char *subject = ir_in_dialect(l->op, "gather") ? "rule G5: the result" : "the result";
  if (!values_check_element(l, &element) || !check_shape(l, subject, rank, checked, &declared))
    return false;
  *out_buffer = (lowering_deferral(l, l->op) ? buffer_without_memory
                                             : buffer_create)(l, element, rank, checked);
  values_define(l, which, out_buffer);
  return true;
}

void values_define(Lowering *l, int which, const Buffer *buffer) {
  *(Buffer *)lowering_record(l, &l->buffers, mlirOperationGetResult(l->op, which).ptr) = *buffer;
  lowering_record(l, &l->replaced, l->op.ptr);
}

// Not writable: lowered ops may read the same bytes later, unseen by upstream's analysis.
Value values_as_tensor(Lowering *l, const Buffer *buffer, MlirType type) {
  Builder *b = l->b;
  int64_t sizes[MAX_RANK];
  Value dynamic[MAX_RANK];
  int dynamic_count = 0;
  Shape shape = type_shape(type);
  for (int d = 0; d < buffer->rank; d++) {
    if (shape.rank != UNRANKED && interval_is_exact(shape.dims[d])) {
      sizes[d] = shape.dims[d].low;
    } else {
      sizes[d] = mlirShapedTypeGetDynamicSize();
      dynamic[dynamic_count++] = buffer->sizes[d];
    }
  }
  MlirType element = memory_element(&buffer->element);
  MlirAttribute none = mlirAttributeGetNull();
  Value shaped = BUILD(b, "memref.view", .operands = {buffer->bytes, number(b, 0)}, .more = dynamic,
                       .more_count = dynamic_count,
                       .type = mlirMemRefTypeContiguousGet(element, buffer->rank, sizes, none));
  Value tensor = BUILD(b, "bufferization.to_tensor", .operands = {shaped},
                       .type = mlirRankedTensorTypeGet(buffer->rank, sizes, element, none),
                       .attributes = {{"restrict", unit_attribute(b, true)}});
  if (buffer->element.kind == ELEMENT_QUANTISED)
    tensor =
        BUILD(b, "quant.scast", .operands = {tensor},
              .type = mlirRankedTensorTypeGet(buffer->rank, sizes, buffer->element.type, none));
  return shape.rank == UNRANKED ? BUILD(b, "tensor.cast", .operands = {tensor}, .type = type)
                                : tensor;
}

Value values_read(Lowering *l, const Buffer *buffer, Value position) {
  Builder *b = l->b;
  Scalar scalar = {.element = buffer->element};
  for (int i = 0; i < buffer->element.parts; i++)
    scalar.parts[i] =
        buffer_read(l, buffer, add(b, multiply(b, position, buffer->element.parts), i));
  return scalar_to_native(b, &scalar);
}

Buffer values_box(Lowering *l, Value scalar) {
  Buffer box = buffer_create_on_host(l, element_of_value(scalar), 0, NULL);
  Scalar stored = scalar_of_native(l->b, scalar);
  scalar_store(l->b, &stored, buffer_host_view(l, &box), number(l->b, 0));
  buffer_publish(l, &box);
  return box;
}
