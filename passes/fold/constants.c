#include "passes/fold/constants.h"
#include "dialect/types.h"

#include <stdlib.h>

static void free_blob(void *unused, const void *data, size_t size, size_t alignment) {
  (void)unused, (void)size, (void)alignment;
  free((void *)data);
}

// The opposite of tensor_of_constant: MLIR does not pad an element.
static bool remove_padding(Tensor *tensor) {
  Element packed = tensor->element;
  packed.part_bytes = (packed.bits + 7) / 8;
  packed.bytes = packed.parts * packed.part_bytes;
  if (packed.bytes == tensor->element.bytes && tensor->owns_data)
    return true;
  Tensor copy;
  if (!tensor_create(packed, tensor->rank, tensor->sizes, &copy, NULL))
    return false;
  tensor_copy(&copy, 0, tensor, 0, tensor_count(tensor));
  tensor_destroy(tensor);
  *tensor = copy;
  return true;
}

// In place, since each bit lands at or before the byte that it came from.
static int64_t pack_bits(unsigned char *data, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    unsigned bit = data[i] & 1U;
    data[i / 8] = (unsigned char)((i % 8 ? data[i / 8] : 0) | bit << (i % 8));
  }
  if (count == 1 && data[0]) // how MLIR writes a splat of true
    data[0] = UINT8_MAX;
  return (count + 7) / 8;
}

// A tensor of one element stands for a splat of any type.
static MlirAttribute attribute_of(Tensor *tensor, MlirType type, bool as_resource) {
  const Element *element = &tensor->element;
  int64_t count = tensor_count(tensor);
  if (!remove_padding(tensor))
    return mlirAttributeGetNull();
  if (element->kind == ELEMENT_OPAQUE)
    return mlirDenseElementsAttrStringGet(type, count, (MlirStringRef *)tensor->data);
  if (as_resource || element->kind == ELEMENT_QUANTISED) {
    tensor->owns_data = false;
    return mlirUnmanagedDenseResourceElementsAttrGet(type, ir_string("folded"), tensor->data,
                                                     count * element->bytes, sizeof(int64_t), false,
                                                     free_blob, NULL);
  }
  bool is_bit = element->bits == 1 && element->parts == 1;
  int spare = 8 * element->part_bytes - element->bits;
  for (int64_t i = 1; spare && i <= count * element->parts; i++)
    tensor->data[i * element->part_bytes - 1] &= UINT8_MAX >> spare;
  return mlirDenseElementsAttrRawBufferGet(
      type, is_bit ? pack_bits(tensor->data, count) : count * element->bytes, tensor->data);
}

static MlirAttribute consume(Tensor *tensor, const Shape *shape, bool as_resource) {
  MlirAttribute value =
      attribute_of(tensor, type_of_shape(shape, tensor->element.type), as_resource);
  tensor_destroy(tensor);
  return value;
}

static Value build(Builder *b, MlirAttribute value) {
  return value.ptr ? constant_of(b, value) : (Value){0};
}

MlirAttribute constants_attribute(Tensor *tensor, bool as_resource) {
  Shape shape = tensor_shape(tensor);
  return consume(tensor, &shape, as_resource);
}

Value constants_build(Builder *b, Tensor *tensor, bool as_resource) {
  return build(b, constants_attribute(tensor, as_resource));
}

static bool create_single(const Tensor *source, int64_t position, Tensor *out_single) {
  if (!tensor_create(element_of_type(source->element.type), 0, NULL, out_single, NULL))
    return false;
  tensor_copy(out_single, 0, source, position, 1);
  return true;
}

Value constants_build_splat(Builder *b, const Tensor *source, const Shape *shape) {
  Tensor single;
  return create_single(source, 0, &single) ? build(b, consume(&single, shape, false)) : (Value){0};
}

bool constants_has_scalars(const Element *element) {
  MlirType type = element->type;
  return mlirTypeIsAIndex(type) || mlirTypeIsAFloat(type) ||
         (mlirTypeIsAInteger(type) && mlirIntegerTypeIsSignless(type));
}

Value constants_build_scalar(Builder *b, const Tensor *source, int64_t position) {
  Tensor single;
  Shape scalar = shape_of_rank(0);
  if (!create_single(source, position, &single))
    return (Value){0};
  MlirAttribute boxed = attribute_of(&single, type_of_shape(&scalar, single.element.type), false);
  tensor_destroy(&single);
  if (!boxed.ptr)
    return (Value){0};
  return constants_has_scalars(&single.element)
             ? constant_of(b, mlirDenseElementsAttrGetSplatValue(boxed))
             : build_extract(b, constant_of(b, boxed), NULL);
}

Tensor constants_zero(Element element) {
  static const unsigned char ZEROS[32];
  bool has_zero = element.bytes <= (int)sizeof ZEROS && element.kind != ELEMENT_QUANTISED;
  return (Tensor){
      .element = element, .layout = LAYOUT_SPLAT, .data = has_zero ? (unsigned char *)ZEROS : NULL};
}
