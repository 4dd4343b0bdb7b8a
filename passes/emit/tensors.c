#include "passes/emit/tensors.h"

#include "dialect/types.h"

bool touches_tensors(MlirOperation op) {
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++)
    if (mlirTypeIsATensor(type_of(ir_operand(op, i))))
      return true;
  for (intptr_t i = 0; i < mlirOperationGetNumResults(op); i++)
    if (mlirTypeIsATensor(type_of(mlirOperationGetResult(op, i))))
      return true;
  return false;
}

Value ranked_source(Value tensor) {
  while (rank_of(tensor) == UNRANKED && ir_is(ir_producer(tensor), "tensor.cast"))
    tensor = ir_operand(ir_producer(tensor), 0);
  return tensor;
}

Value build_cast(Builder *b, Value tensor, MlirType type) {
  return mlirTypeEqual(type_of(tensor), type)
             ? tensor
             : BUILD(b, "tensor.cast", .operands = {tensor}, .type = type);
}

Value build_without_bounds(Builder *b, Value tensor) {
  return build_cast(b, tensor, type_without_bounds(type_of(tensor)));
}

Value build_dim(Builder *b, Value tensor, int dimension) {
  if (rank_of(tensor) != UNRANKED && !mlirShapedTypeIsDynamicDim(type_of(tensor), dimension))
    return number(b, mlirShapedTypeGetDimSize(type_of(tensor), dimension));
  return BUILD(b, is_memref(tensor) ? "memref.dim" : "tensor.dim",
               .operands = {tensor, number(b, dimension)}, .type = index_type(b));
}

int build_sizes(Builder *b, Value tensor, Value *out_sizes) {
  int rank = rank_of(tensor);
  for (int d = 0; d < rank; d++)
    out_sizes[d] = build_dim(b, tensor, d);
  return rank;
}

bool is_size_of(Value size, Value tensor, int dimension) {
  MlirOperation dim = ir_producer(size);
  Interval known = type_shape(type_of(tensor)).dims[dimension];
  return (interval_is_exact(known) && is_exactly(size, known.low)) ||
         (ir_is(dim, "tensor.dim") && mlirValueEqual(ir_operand(dim, 0), tensor) &&
          is_exactly(ir_operand(dim, 1), dimension));
}

Shape shape_of_values(int rank, const Value *sizes) {
  Shape shape = shape_of_rank(rank);
  int64_t size;
  for (int d = 0; d < rank; d++)
    if (is_known(sizes[d], &size))
      shape.dims[d] = interval_exactly(size);
  return shape;
}

// Splits values as upstream's ops hold them: an attribute, and operands for its dynamic entries.
static int split(int count, const Value *values, int64_t *out_static, Value *out_dynamic) {
  int dynamic = 0;
  for (int i = 0; i < count; i++)
    if (!is_known(values[i], &out_static[i]) || out_static[i] < 0) {
      out_static[i] = mlirShapedTypeGetDynamicSize();
      out_dynamic[dynamic++] = values[i];
    }
  return dynamic;
}

MlirType type_of_sizes(int rank, const Value *sizes, MlirType element) {
  int64_t known[MAX_RANK];
  Value dynamic[MAX_RANK];
  split(rank, sizes, known, dynamic);
  return mlirRankedTensorTypeGet(rank, known, element, mlirAttributeGetNull());
}

static Value build_sized(Builder *b, const char *name, Value first, int rank, const Value *sizes,
                         MlirType element) {
  int64_t known[MAX_RANK];
  Value dynamic[MAX_RANK];
  int count = split(rank, sizes, known, dynamic);
  return BUILD(b, name, .operands = {first}, .more = dynamic, .more_count = count,
               .type = type_of_sizes(rank, sizes, element));
}

Value build_empty(Builder *b, int rank, const Value *sizes, MlirType element) {
  return build_sized(b, "tensor.empty", (Value){0}, rank, sizes, element);
}

Value build_splat(Builder *b, int rank, const Value *sizes, Value scalar) {
  return build_sized(b, "tensor.splat", scalar, rank, sizes, type_of(scalar));
}

// A count that static sizes get wrong must fail at run time, not in the verifier.
static Value without_static_count(Builder *b, Value tensor, MlirType result) {
  Shape from = type_shape(type_of(tensor)), to = type_shape(result);
  if (!shape_is_static(&from) || !shape_is_static(&to) ||
      shape_product(&from, 0, from.rank).low == shape_product(&to, 0, to.rank).low)
    return tensor;
  return build_cast(b, tensor, mlirUnrankedTensorTypeGet(ir_element_type(result)));
}

Value build_reshape(Builder *b, Value tensor, int rank, const Value *sizes) {
  MlirType type = type_of_sizes(rank, sizes, ir_element_type(type_of(tensor)));
  tensor = build_without_bounds(b, tensor);
  if (mlirTypeEqual(type, type_of(tensor)) && mlirShapedTypeHasStaticShape(type))
    return tensor;
  int64_t length = rank;
  MlirType list = mlirRankedTensorTypeGet(1, &length, index_type(b), mlirAttributeGetNull());
  Value shape =
      rank ? BUILD(b, "tensor.from_elements", .more = sizes, .more_count = rank, .type = list)
           : constant_of(b, mlirDenseElementsAttrGet(list, 0, NULL));
  return BUILD(b, "tensor.reshape", .operands = {without_static_count(b, tensor, type), shape},
               .type = type);
}

static MlirAttribute reassociation(Builder *b, int groups, const int *ends) {
  MlirAttribute dimensions[MAX_RANK], lists[MAX_RANK];
  for (int group = 0, d = 0; group < groups; group++) {
    int first = d;
    for (; d < ends[group]; d++)
      dimensions[d] = i64_attribute(b, d);
    lists[group] = mlirArrayAttrGet(b->context, d - first, dimensions + first);
  }
  return mlirArrayAttrGet(b->context, groups, lists);
}

Value build_collapse(Builder *b, Value tensor, int rank, const int *ends) {
  Shape from = type_shape(type_of(tensor)), to = {.rank = rank};
  if (rank == from.rank)
    return tensor;
  for (int d = 0; d < rank; d++) {
    to.dims[d] = shape_product(&from, d ? ends[d - 1] : 0, ends[d]);
    for (int own = d ? ends[d - 1] : 0; own < ends[d]; own++)
      to.dims[d] = interval_is_exact(from.dims[own]) ? to.dims[d] : from.dims[own];
  }
  return BUILD(b, "tensor.collapse_shape", .operands = {build_without_bounds(b, tensor)},
               .type = type_of_shape(&to, ir_element_type(type_of(tensor))),
               .attributes = {{"reassociation", reassociation(b, rank, ends)}});
}

Value build_expand(Builder *b, Value tensor, const int *ends, int rank, const Value *sizes) {
  int64_t known[MAX_RANK];
  Value dynamic[MAX_RANK];
  if (rank == rank_of(tensor))
    return tensor;
  int count = split(rank, sizes, known, dynamic);
  return BUILD(
      b, "tensor.expand_shape", .operands = {build_without_bounds(b, tensor)}, .more = dynamic,
      .more_count = count, .type = type_of_sizes(rank, sizes, ir_element_type(type_of(tensor))),
      .attributes = {{"reassociation", reassociation(b, rank_of(tensor), ends)},
                     {"static_output_shape", mlirDenseI64ArrayGet(b->context, rank, known)}});
}

Value build_transpose(Builder *b, Value tensor, const int64_t *order) {
  int rank = rank_of(tensor), in_place = 0;
  while (in_place < rank && order[in_place] == in_place)
    in_place++;
  if (in_place == rank)
    return tensor;
  tensor = build_without_bounds(b, tensor);
  MlirType element = ir_element_type(type_of(tensor));
  Value sizes[MAX_RANK];
  for (int d = 0; d < rank; d++)
    sizes[d] = build_dim(b, tensor, (int)order[d]);
  Value empty = build_empty(b, rank, sizes, element);
  MlirOperation op = CREATE(
      b, "linalg.transpose", .operands = {tensor, empty}, .type = type_of(empty), .regions = 1,
      .attributes = {{"permutation", mlirDenseI64ArrayGet(b->context, rank, order)}});
  Builder body = *b;
  builder_move_to_end(&body, ir_first_block(op));
  Value moved = mlirBlockAddArgument(body.block, element, b->location);
  mlirBlockAddArgument(body.block, element, b->location);
  CREATE(&body, "linalg.yield", .operands = {moved});
  return ir_result(op);
}

Value build_list(Builder *b, const Value *scalars, int64_t count, MlirType type) {
  MlirAttribute constants[MOST_LISTED];
  for (int64_t i = 0; i < count; i++) {
    if (!ir_is(ir_producer(scalars[i]), "arith.constant"))
      return BUILD(b, "tensor.from_elements", .more = scalars, .more_count = count, .type = type);
    constants[i] = ir_attribute(ir_producer(scalars[i]), "value");
  }
  return constant_of(b, mlirDenseElementsAttrGet(type, count, constants));
}

Value build_concat(Builder *b, int count, const Value *tensors, int dimension) {
  Shape shape = type_shape(type_of(tensors[0]));
  int64_t length = 0;
  bool is_static = true;
  for (int i = 0; i < count; i++) {
    Shape part = type_shape(type_of(tensors[i]));
    is_static &= interval_is_exact(part.dims[dimension]) &&
                 !__builtin_add_overflow(length, part.dims[dimension].low, &length);
    for (int d = 0; d < shape.rank; d++)
      interval_meet(&shape.dims[d], part.dims[d]);
  }
  shape.dims[dimension] = is_static ? interval_exactly(length) : (Interval){0, UNBOUNDED};
  return BUILD(b, "tensor.concat", .more = tensors, .more_count = count,
               .type = type_of_shape(&shape, ir_element_type(type_of(tensors[0]))),
               .attributes = {{"dim", i64_attribute(b, dimension)}});
}

Value build_extract(Builder *b, Value tensor, const Value *coordinates) {
  return BUILD(b, is_memref(tensor) ? "memref.load" : "tensor.extract", .operands = {tensor},
               .more = coordinates, .more_count = rank_of(tensor),
               .type = ir_element_type(type_of(tensor)));
}

Value build_allocation(Builder *b, int rank, const Value *sizes, MlirType element) {
  int64_t known[MAX_RANK];
  Value dynamic[MAX_RANK];
  int count = split(rank, sizes, known, dynamic);
  return BUILD(b, "memref.alloc", .more = dynamic, .more_count = count,
               .type = mlirMemRefTypeContiguousGet(element, rank, known, mlirAttributeGetNull()),
               .attributes = {SEGMENTS(b, count, 0)});
}

Value build_compact_view(Builder *b, Value memref, int rank, const Value *sizes) {
  int64_t known_sizes[MAX_RANK], known_strides[MAX_RANK], offset = 0;
  Value strides[MAX_RANK], dynamic[2 * MAX_RANK];
  for (int d = 0; d < rank; d++)
    strides[d] = product(b, sizes, d + 1, rank);
  int size_count = split(rank, sizes, known_sizes, dynamic);
  int stride_count = split(rank, strides, known_strides, dynamic + size_count);
  MlirType type = mlirMemRefTypeContiguousGet(ir_element_type(type_of(memref)), rank, known_sizes,
                                              mlirMemRefTypeGetMemorySpace(type_of(memref)));
  return BUILD(
      b, "memref.reinterpret_cast", .operands = {memref}, .more = dynamic,
      .more_count = size_count + stride_count, .type = type,
      .attributes = {SEGMENTS(b, 1, 0, size_count, stride_count),
                     {"static_offsets", mlirDenseI64ArrayGet(b->context, 1, &offset)},
                     {"static_sizes", mlirDenseI64ArrayGet(b->context, rank, known_sizes)},
                     {"static_strides", mlirDenseI64ArrayGet(b->context, rank, known_strides)}});
}

Value build_flat_view(Builder *b, Value memref, Value count) {
  Value flat = build_compact_view(b, memref, 1, &count);
  MlirType open = memref_type(ir_element_type(type_of(memref)));
  return mlirTypeEqual(type_of(flat), open)
             ? flat
             : BUILD(b, "memref.cast", .operands = {flat}, .type = open);
}

Window window_of_whole(Builder *b, Value tensor) {
  Window window;
  window.rank = build_sizes(b, tensor, window.sizes);
  for (int d = 0; d < window.rank; d++) {
    window.offsets[d] = number(b, 0);
    window.strides[d] = number(b, 1);
  }
  return window;
}

static Value build_slice(Builder *b, OpSpec spec, const Window *window) {
  static const char *const NAMES[] = {"static_offsets", "static_sizes", "static_strides"};
  const Value *lists[] = {window->offsets, window->sizes, window->strides};
  Value dynamic[3 * MAX_RANK];
  int32_t segments[5] = {1, 1};
  int tensors = spec.operands[1].ptr ? 2 : 1;
  spec.more = dynamic;
  for (int i = 0; i < COUNT_OF(lists); i++) {
    int64_t known[MAX_RANK];
    segments[tensors + i] = split(window->rank, lists[i], known, dynamic + spec.more_count);
    spec.more_count += segments[tensors + i];
    spec.attributes[i] = (Named){NAMES[i], mlirDenseI64ArrayGet(b->context, window->rank, known)};
  }
  spec.attributes[COUNT_OF(lists)] =
      (Named){"operandSegmentSizes", mlirDenseI32ArrayGet(b->context, tensors + 3, segments)};
  return ir_result(builder_create(b, &spec));
}

// Upstream's verifier refuses an offset at a dimension's end, even for a slice of nothing.
static bool is_empty(const Window *window) {
  for (int d = 0; d < window->rank; d++)
    if (is_exactly(window->sizes[d], 0))
      return true;
  return false;
}

Value build_extract_slice(Builder *b, Value tensor, const Window *window, MlirType type) {
  if (!type.ptr)
    type = type_of_sizes(window->rank, window->sizes, ir_element_type(type_of(tensor)));
  if (is_empty(window)) {
    int64_t known[MAX_RANK];
    Value dynamic[MAX_RANK];
    return BUILD(b, "tensor.empty", .more = dynamic, .type = type,
                 .more_count = split(window->rank, window->sizes, known, dynamic));
  }
  return build_slice(
      b, (OpSpec){"tensor.extract_slice", {build_without_bounds(b, tensor)}, .type = type}, window);
}

Value build_insert_slice(Builder *b, Value small, Value large, const Window *window) {
  if (is_empty(window))
    return large;
  return build_slice(b, (OpSpec){"tensor.insert_slice", {small, large}, .type = type_of(large)},
                     window);
}

Value build_first_rows(Builder *b, Value memref, Value count) {
  Window window = window_of_whole(b, memref);
  if (is_empty(&window))
    return memref;
  window.sizes[0] = count;
  int64_t sizes[MAX_RANK], strides[MAX_RANK], offset;
  Value unused[MAX_RANK];
  MlirType whole = type_of(memref);
  split(window.rank, window.sizes, sizes, unused);
  (void)mlirMemRefTypeGetStridesAndOffset(whole, strides, &offset);
  MlirType type =
      mlirMemRefTypeGet(ir_element_type(whole), window.rank, sizes,
                        mlirStridedLayoutAttrGet(b->context, offset, window.rank, strides),
                        mlirMemRefTypeGetMemorySpace(whole));
  return build_slice(b, (OpSpec){"memref.subview", {memref}, .type = type}, &window);
}
