#include "passes/import/labels.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "reference/number.h"

int dims_find(const Dims *dims, int64_t dim) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] == dim)
      return i;
  return -1;
}

void dims_add_all(Dims *dims, const Dims *more, int64_t offset) {
  for (int i = 0; i < more->count; i++)
    dims_add(dims, more->at[i] + offset);
}

Dims dims_other_than(int count, const Dims *first, const Dims *second) {
  Dims rest = {0};
  for (int d = 0; d < count; d++)
    if (!dims_have(first, d) && !dims_have(second, d))
      dims_add(&rest, d);
  return rest;
}

static bool read_dense(MlirAttribute attribute, Dims *dims) {
  Tensor list;
  if (!tensor_of_constant(attribute, &list, NULL) || !element_is_integer(&list.element) ||
      !element_is_summable(&list.element) || tensor_count(&list) > MAX_RANK)
    return false;
  while (dims->count < tensor_count(&list))
    dims_add(dims, number_index_at(&list, dims->count));
  return true;
}

bool dims_read(MlirAttribute attribute, Dims *out_dims) {
  out_dims->count = 0;
  if (!attribute.ptr)
    return false;
  bool is_dense_array = mlirAttributeIsADenseI64Array(attribute);
  if (!is_dense_array && !mlirAttributeIsAArray(attribute))
    return read_dense(attribute, out_dims);
  intptr_t count =
      (is_dense_array ? mlirDenseArrayGetNumElements : mlirArrayAttrGetNumElements)(attribute);
  for (int i = 0; i < count && i < MAX_RANK; i++) {
    int64_t entry = is_dense_array ? mlirDenseI64ArrayGetElement(attribute, i) : 0;
    if (!is_dense_array && !shim_integer_read(mlirArrayAttrGetElement(attribute, i), &entry))
      return false;
    dims_add(out_dims, entry);
  }
  return count <= MAX_RANK;
}

// A group for each dimension that is not 1, which it also lists. Gives their number.
static int group_with_ones(const Shape *shape, int *out_ends, Shape *out_longer) {
  out_longer->rank = 0;
  for (int d = 0; d < shape->rank; d++) {
    if (shape->dims[d].low != 1)
      out_longer->dims[out_longer->rank++] = shape->dims[d];
    out_ends[max64(out_longer->rank - 1, 0)] = d + 1;
  }
  return out_longer->rank;
}

static bool are_same(const Shape *x, const Shape *y) {
  return x->rank == y->rank && shape_is_within(x, y) && shape_is_within(y, x);
}

Value reshape_by_ones(Builder *b, Value tensor, int rank, const Value *sizes) {
  Shape from = type_shape(type_of(tensor)), to = shape_of_values(rank, sizes), own, wanted;
  int collapsed[MAX_RANK], expanded[MAX_RANK];
  if (are_same(&from, &to))
    return tensor;
  int groups = group_with_ones(&from, collapsed, &own);
  group_with_ones(&to, expanded, &wanted);
  return are_same(&own, &wanted)
             ? build_expand(b, build_collapse(b, tensor, groups, collapsed), expanded, rank, sizes)
             : build_reshape(b, tensor, rank, sizes);
}

Dims labels_from(int first, int count) {
  Dims labels = {0};
  for (int d = 0; d < count; d++)
    dims_add(&labels, first + d);
  return labels;
}

Value labels_arrange(Builder *b, Value tensor, const Dims *labels, const Dims *wanted) {
  Dims order = {0};
  for (int d = 0; d < wanted->count; d++)
    if (dims_have(labels, wanted->at[d]))
      dims_add(&order, dims_find(labels, wanted->at[d]));
  bool keeps_all = order.count == wanted->count && order.count == labels->count;
  // Those that are dropped stay where they are.
  int64_t permutation[MAX_RANK] = {0};
  for (int d = 0, next = 0; d < labels->count; d++)
    permutation[d] = dims_have(&order, d) ? order.at[next++] : d;
  Value moved = build_transpose(b, tensor, permutation), sizes[MAX_RANK];
  if (keeps_all)
    return moved;
  for (int d = 0; d < wanted->count; d++) {
    int own = dims_find(labels, wanted->at[d]);
    sizes[d] = own < 0 ? number(b, 1) : build_dim(b, tensor, own);
  }
  return reshape_by_ones(b, moved, wanted->count, sizes);
}
