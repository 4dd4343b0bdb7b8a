#include "passes/target/values.h"
#include "dialect/into.h"
#include "dialect/shim.h"
#include "dialect/tensor.h"
#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/emit/tensors.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/memrefs.h"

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

Loan values_lend(Lowering *l, Value tensor, const Buffer *shape, bool has_any_layout) {
  Builder *b = l->b;
  tensor = ranked_source(tensor);
  Shape known = type_shape(type_of(tensor));
  MlirType element = memory_element(&shape->element), plain = type_of_shape(&known, element);
  if (shape->element.kind == ELEMENT_QUANTISED)
    tensor = BUILD(b, "quant.scast", .operands = {tensor}, .type = plain);
  int64_t sizes[MAX_RANK], strides[MAX_RANK], open = mlirShapedTypeGetDynamicStrideOrOffset();
  for (int d = 0; d < known.rank; d++) {
    sizes[d] = mlirShapedTypeGetDimSize(plain, d);
    strides[d] = open;
  }
  MlirAttribute none = mlirAttributeGetNull();
  MlirAttribute layout =
      has_any_layout ? mlirStridedLayoutAttrGet(b->context, open, known.rank, strides) : none;
  return (Loan){.tensor = tensor,
                .memref = BUILD(b, "bufferization.to_buffer", .operands = {tensor},
                                .type = mlirMemRefTypeGet(element, known.rank, sizes, layout, none),
                                .attributes = {{"read_only", unit_attribute(b, true)}})};
}

Loan values_borrow(Lowering *l, Value tensor, Buffer *buffer) {
  Loan loan = values_lend(l, tensor, buffer, false);
  Placement placement;
  loan.memref = memrefs_place(l, loan.memref, buffer, &placement);
  buffer->host_bytes = buffer->bytes = placement.bytes;
  buffer->is_borrowed = true;
  return loan;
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
  if (is_memref(tensor) && mlirMemRefTypeGetMemorySpace(type_of(tensor)).ptr)
    return FAIL(&l->error, "cannot read %s, which is in another memory space than the CPU's",
                ir_type_text(type_of(tensor)).chars);
  Shape shape = type_shape(type_of(tensor));
  if (shape.rank == UNRANKED)
    return FAIL(&l->error, "has an unranked operand; run --gather-infer-shapes, or cast it");
  *out_buffer = (Buffer){
      .element = element_of_value(tensor), .rank = shape.rank, .last_size = {0, UNBOUNDED}};
  for (int d = 0; d < shape.rank; d++)
    out_buffer->sizes[d] = build_dim(b, tensor, d);
  return true;
}

bool values_get(Lowering *l, Value tensor, Buffer *out_buffer) {
  return values_get_shape(l, tensor, out_buffer) && values_check_element(l, &out_buffer->element) &&
         (out_buffer->bytes.ptr || l->frame->read_tensor(l, tensor, out_buffer));
}

bool values_create_result(Lowering *l, int which, int rank, const Value *sizes,
                          Buffer *out_buffer) {
  if (ir_is(l->op, "gather.into"))
    return values_get_shape(l, into_destination(l->op, which), out_buffer) &&
           values_check_element(l, &out_buffer->element) &&
           memrefs_open_destination(l, which, sizes, out_buffer);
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
