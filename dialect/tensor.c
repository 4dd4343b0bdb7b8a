#include "dialect/tensor.h"

#include "dialect/shim.h"
#include "dialect/types.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

bool tensor_size_in_bytes(int rank, const int64_t *sizes, int element_bytes, int64_t *out_bytes,
                          Error *error) {
  int64_t bytes = element_bytes;
  bool is_empty = false;
  for (int d = 0; d < rank; d++) {
    is_empty |= sizes[d] == 0;
    if (sizes[d] < 0)
      return FAIL(error, "dimension %d has the negative size %" PRId64, d, sizes[d]);
    if (__builtin_mul_overflow(bytes, max64(sizes[d], 1), &bytes)) {
      Shape shape = shape_of_sizes(rank, sizes);
      return FAIL_AS(error, ERROR_TOO_LARGE, "the size of a tensor of shape %s overflows",
                     shape_text(&shape).chars);
    }
  }
  *out_bytes = is_empty ? 0 : bytes;
  return true;
}

// Faulting in small pages would take most of the time of folding a large gather.
static void prefer_huge_pages(unsigned char *data, int64_t bytes) {
  enum { HUGE_PAGE = 2 << 20 };
  int64_t skipped = (int64_t)(-(uintptr_t)data % HUGE_PAGE);
  if (bytes >= skipped + HUGE_PAGE)
    madvise(data + skipped, bytes - skipped, MADV_HUGEPAGE);
}

bool tensor_create(Element element, int rank, const int64_t *sizes, Tensor *out_tensor,
                   Error *error) {
  int64_t bytes;
  if (!tensor_size_in_bytes(rank, sizes, element.bytes, &bytes, error))
    return false;
  Tensor tensor = {.element = element, .rank = rank, .owns_data = true};
  for (int d = 0; d < rank; d++)
    tensor.sizes[d] = sizes[d];
  tensor.data = calloc(max64(bytes, 1), 1);
  if (!tensor.data)
    return FAIL_AS(error, ERROR_TOO_LARGE, "out of memory for a tensor of %" PRId64 " bytes",
                   bytes);
  prefer_huge_pages(tensor.data, bytes);
  *out_tensor = tensor;
  return true;
}

void tensor_destroy(Tensor *tensor) {
  if (tensor->owns_data)
    free(tensor->data);
  tensor->data = NULL;
  tensor->owns_data = false;
}

Tensor tensor_borrow(const Tensor *tensor) {
  Tensor borrowed = *tensor;
  borrowed.owns_data = false;
  return borrowed;
}

int64_t tensor_product(const Tensor *tensor, int from, int to) {
  int64_t product = 1;
  for (int d = from; d < to; d++)
    product *= tensor->sizes[d];
  return product;
}

const unsigned char *tensor_at(const Tensor *tensor, int64_t position) {
  static const unsigned char BITS[] = {0, 1};
  if (tensor->layout == LAYOUT_SPLAT)
    position = 0;
  if (tensor->layout == LAYOUT_PACKED_BITS)
    return &BITS[(tensor->data[position / 8] >> (position % 8)) & 1];
  return tensor->data + position * tensor->element.bytes;
}

void tensor_copy(Tensor *to, int64_t to_position, const Tensor *from, int64_t from_position,
                 int64_t count) {
  int64_t bytes = to->element.bytes;
  unsigned char *target = to->data + to_position * bytes;
  if (from->layout == LAYOUT_DENSE && from->element.bytes == bytes) {
    if (count > 0)
      memcpy(target, tensor_at(from, from_position), count * bytes);
    return;
  }
  int64_t to_part = to->element.part_bytes, from_part = from->element.part_bytes;
  for (int64_t i = 0; i < count; i++)
    for (int64_t part = 0; part < to->element.parts; part++)
      memcpy(target + i * bytes + part * to_part,
             tensor_at(from, from_position + i) + part * from_part, min64(to_part, from_part));
}

bool tensor_create_dense_copy(const Tensor *from, Tensor *out_tensor, Error *error) {
  Tensor copy;
  if (!tensor_create(element_of_type(from->element.type), from->rank, from->sizes, &copy, error))
    return false;
  tensor_copy(&copy, 0, from, 0, tensor_count(from));
  *out_tensor = copy;
  return true;
}

static void choose_layout(MlirAttribute constant, Tensor *tensor) {
  static const unsigned char TRUE_BYTE = 1;
  if (!mlirAttributeIsADenseElements(constant))
    return;
  bool is_bit = tensor->element.bits == 1 && tensor->element.parts == 1;
  if (!mlirDenseElementsAttrIsSplat(constant)) {
    tensor->layout = is_bit ? LAYOUT_PACKED_BITS : LAYOUT_DENSE;
    return;
  }
  tensor->layout = LAYOUT_SPLAT;
  if (is_bit && tensor->data[0]) // MLIR stores a splat of true as 0xFF
    tensor->data = (unsigned char *)&TRUE_BYTE;
}

bool tensor_of_constant(MlirAttribute constant, Tensor *out_tensor, Error *error) {
  static unsigned char nothing;
  MlirStringRef raw;
  bool is_strings;
  if (mlirAttributeIsAInteger(constant) || mlirAttributeIsAFloat(constant)) {
    Shape scalar = shape_of_rank(0);
    constant = mlirDenseElementsAttrSplatGet(type_of_shape(&scalar, mlirAttributeGetType(constant)),
                                             constant);
  }
  if (!shim_constant_bytes(constant, &raw, &is_strings))
    return FAIL(error, "the constant is neither dense nor a resource with its data present");
  MlirType type = mlirAttributeGetType(constant);
  if (!mlirTypeIsARankedTensor(type) || !mlirShapedTypeHasStaticShape(type))
    return FAIL(error, "a constant of type %s is not a static tensor", ir_type_text(type).chars);
  if (!type_check_rank(type, error))
    return false;
  Tensor tensor = {.element = element_of_type(ir_element_type(type)),
                   .rank = (int)mlirShapedTypeGetRank(type),
                   .data = raw.length ? (unsigned char *)raw.data : &nothing};
  if (is_strings != (tensor.element.kind == ELEMENT_OPAQUE) || tensor.element.bits == 0)
    return FAIL(error, "cannot read a constant of type %s", ir_type_text(type).chars);
  for (int d = 0; d < tensor.rank; d++)
    tensor.sizes[d] = mlirShapedTypeGetDimSize(type, d);
  tensor.element.part_bytes = (tensor.element.bits + 7) / 8;
  tensor.element.bytes = tensor.element.parts * tensor.element.part_bytes;
  choose_layout(constant, &tensor);
  int64_t needed;
  if (!tensor_size_in_bytes(tensor.rank, tensor.sizes, tensor.element.bytes, &needed, error))
    return false;
  if (tensor.layout == LAYOUT_DENSE && (int64_t)raw.length != needed)
    return FAIL(error, "the resource holds %zu bytes, but %s needs %" PRId64, raw.length,
                ir_type_text(type).chars, needed);
  *out_tensor = tensor;
  return true;
}

MlirValue tensor_before_casts(MlirValue value) {
  for (int casts = 0; casts < LONGEST_LOOK_BACK && ir_is(ir_producer(value), "tensor.cast");
       casts++) {
    MlirValue source = ir_operand(ir_producer(value), 0);
    Shape known = type_shape(mlirValueGetType(source)),
          claimed = type_shape(mlirValueGetType(value));
    if (!shape_is_static(&known) || !shape_meet(&known, &claimed))
      break;
    value = source;
  }
  return value;
}

bool tensor_of_value(MlirValue value, Tensor *out_tensor) {
  MlirAttribute constant = ir_constant_value(tensor_before_casts(value));
  return constant.ptr && tensor_of_constant(constant, out_tensor, NULL);
}
