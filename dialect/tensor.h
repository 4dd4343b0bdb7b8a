// A concrete tensor in host memory, and IR constants read as such.
#pragma once

#include "dialect/element.h"
#include "dialect/shape.h"

typedef enum {
  LAYOUT_DENSE,      // row-major, element.bytes each
  LAYOUT_SPLAT,      // one element stands for all
  LAYOUT_PACKED_BITS // i1, eight to a byte
} Layout;

typedef struct {
  Element element;
  int rank;
  int64_t sizes[MAX_RANK];
  Layout layout;
  unsigned char *data; // null where only the shape is known
  bool owns_data;
} Tensor;

// The number of bytes, unless the product of the nonzero sizes overflows.
bool tensor_size_in_bytes(int rank, const int64_t *sizes, int element_bytes, int64_t *out_bytes,
                          Error *error);
// A dense tensor of zeros.
bool tensor_create(Element element, int rank, const int64_t *sizes, Tensor *out_tensor,
                   Error *error);
void tensor_destroy(Tensor *tensor);
// The same elements, not owned.
Tensor tensor_borrow(const Tensor *tensor);

int64_t tensor_product(const Tensor *tensor, int from, int to);
static inline int64_t tensor_count(const Tensor *tensor) {
  return tensor_product(tensor, 0, tensor->rank);
}
static inline Shape tensor_shape(const Tensor *tensor) {
  return shape_of_sizes(tensor->rank, tensor->sizes);
}

// The element at a row-major position, in any layout.
const unsigned char *tensor_at(const Tensor *tensor, int64_t position);
// Copies `count` consecutive elements into a dense tensor.
void tensor_copy(Tensor *to, int64_t to_position, const Tensor *from, int64_t from_position,
                 int64_t count);
// A dense copy, with the element laid out as element_of_type says.
bool tensor_create_dense_copy(const Tensor *from, Tensor *out_tensor, Error *error);

// Borrows a constant's storage, whatever its size. MLIR does not pad an element to a power of two
// of bytes, so element.bytes may be smaller than usual.
bool tensor_of_constant(MlirAttribute constant, Tensor *out_tensor, Error *error);
// How many producers deep to look for what is known of a value. Without a bound, the users of a
// chain would cost the square of its length.
enum { LONGEST_LOOK_BACK = 64 };
// Looks through casts of a static shape, which cannot fail.
MlirValue tensor_before_casts(MlirValue value);
// False if the value is not a constant tensor that can be read.
bool tensor_of_value(MlirValue value, Tensor *out_tensor);
