// The plain ops that make or move elements, and those that only make another op's arguments.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"
#include "passes/import/torch/arguments.h"
#include "passes/ops/assertions.h"

static int declared_rank(const Import *import) { return type_shape(import->declared).rank; }

static bool same_bits(Import *import) {
  import->results[0] =
      map_bitcast(&import->b, import->tensors[0], ir_element_type(import->declared));
  return true;
}

static bool give_reshaped(Import *import, int rank, const Value *sizes) {
  import->results[0] = build_reshape(&import->b, import->tensors[0], rank, sizes);
  return true;
}

// (self, size). A size of -1 is what the others leave.
static bool view_as(Import *import) {
  Builder *b = &import->b;
  Value sizes[MAX_RANK], own[MAX_RANK];
  int rank;
  if (!torch_read_sizes(import, 1, &rank, sizes))
    return false;
  for (int d = 0; d < rank; d++) {
    if (!is_exactly(sizes[d], -1))
      continue;
    sizes[d] = number(b, 1);
    sizes[d] = divide(b, product(b, own, 0, build_sizes(b, import->tensors[0], own)),
                      product(b, sizes, 0, rank));
  }
  return give_reshaped(import, rank, sizes);
}

// (self, dim)
static bool unsqueeze(Import *import) {
  Value sizes[MAX_RANK];
  int rank = rank_of(import->tensors[0]) + 1, added;
  if (rank != declared_rank(import))
    return FAIL(&import->error, "must add one dimension");
  if (!torch_read_dimension(import, 1, rank, &added))
    return false;
  for (int d = 0; d < rank; d++)
    sizes[d] = d == added ? number(&import->b, 1)
                          : build_dim(&import->b, import->tensors[0], d - (d > added));
  return give_reshaped(import, rank, sizes);
}

// (self, dim) or (self, dims). Its result's type tells whether the size is 1.
static bool squeeze(Import *import) {
  int rank = rank_of(import->tensors[0]), one = 0;
  bool has_list = foreign_is(import->source, "torch.prims.squeeze");
  Dims dropped, all = labels_from(0, rank);
  if (!(has_list ? torch_read_dimensions(import, 1, rank, &dropped)
                 : torch_read_dimension(import, 1, rank, &one)))
    return false;
  Dims kept = dims_other_than(rank, has_list ? &dropped : &(Dims){1, {one}}, &(Dims){0});
  import->results[0] = labels_arrange(&import->b, import->tensors[0], &all,
                                      declared_rank(import) == rank ? &all : &kept);
  return true;
}

// (self, start_dim, end_dim)
static bool flatten(Import *import) {
  Value self = torch_at_least_a_vector(&import->b, import->tensors[0]);
  int rank = rank_of(self), first, last, ends[MAX_RANK];
  if (!torch_read_dimension(import, 1, rank, &first) ||
      !torch_read_dimension(import, 2, rank, &last))
    return false;
  if (first > last)
    return FAIL(&import->error, "start_dim must not come after end_dim");
  for (int d = 0; d < rank - (last - first); d++)
    ends[d] = d + 1 + (d >= first ? last - first : 0);
  import->results[0] = build_collapse(&import->b, self, rank - (last - first), ends);
  return true;
}

// (self, size). A size of -1 is the tensor's own.
static bool expand(Import *import) {
  Value self = import->tensors[0], sizes[MAX_RANK];
  int rank;
  if (!torch_read_sizes(import, 1, &rank, sizes))
    return false;
  if (rank < rank_of(self))
    return FAIL(&import->error, "cannot remove a dimension");
  for (int d = 0; d < rank_of(self); d++)
    if (is_exactly(sizes[rank - rank_of(self) + d], -1))
      sizes[rank - rank_of(self) + d] = build_dim(&import->b, self, d);
  GenericInput input = map_align(self, rank, sizes);
  import->results[0] = map_broadcast(&import->b, &input, rank, sizes);
  return true;
}

// (self, dims)
static bool permute(Import *import) {
  Dims order;
  if (!torch_read_dimensions(import, 1, rank_of(import->tensors[0]), &order))
    return false;
  if (order.count != rank_of(import->tensors[0]))
    return FAIL(&import->error, "must list each dimension once");
  import->results[0] = build_transpose(&import->b, import->tensors[0], order.at);
  return true;
}

// (self, dim0, dim1)
static bool transpose(Import *import) {
  int rank = rank_of(import->tensors[0]), first, second;
  Dims order = labels_from(0, rank);
  if (!torch_read_dimension(import, 1, rank, &first) ||
      !torch_read_dimension(import, 2, rank, &second))
    return false;
  order.at[first] = second;
  order.at[second] = first;
  import->results[0] = build_transpose(&import->b, import->tensors[0], order.at);
  return true;
}

static Value within(Builder *b, Value written, Value size) {
  return choose(b, compare(b, written, LESS, 0), maximum(b, add(b, size, written), 0),
                minimum(b, size, written));
}

// How many steps from `start` stay below `end`.
static bool count_steps(Import *import, Value start, Value end, Value step, Value *out_count) {
  Builder *b = &import->b;
  Value counts_up = compare(b, step, GREATER, 0);
  if (is_exactly(counts_up, 0))
    return LEAVE(import, "its step is not positive");
  assert_that(b, counts_up, "a step must be positive");
  *out_count = divide_up(b, maximum(b, subtract(b, end, start), 0), step);
  return true;
}

// (self, dim, start, end, step)
static bool slice(Import *import) {
  Builder *b = &import->b;
  Window part = window_of_whole(b, import->tensors[0]);
  Value start, end;
  int d;
  if (part.rank == 0)
    return FAIL(&import->error, "cannot slice a scalar");
  if (!torch_read_dimension(import, 1, part.rank, &d) ||
      !torch_read_optional_size(import, 2, 0, &start) ||
      !torch_read_optional_size(import, 3, INT64_MAX, &end) ||
      !torch_read_optional_size(import, 4, 1, &part.strides[d]))
    return false;
  part.offsets[d] = within(b, start, part.sizes[d]);
  if (!count_steps(import, part.offsets[d], within(b, end, part.sizes[d]), part.strides[d],
                   &part.sizes[d]))
    return false;
  import->results[0] = build_extract_slice(b, import->tensors[0], &part, (MlirType){0});
  return true;
}

// (self, dim, index)
static bool select_one(Import *import) {
  int axis;
  if (!torch_read_dimension(import, 1, rank_of(import->tensors[0]), &axis))
    return false;
  import->op.kind = op_kind("gather.take");
  import->op.axis = axis;
  import->op.wrap_negative = true;
  return torch_read_number(import, 2, &import->op.operands[ROLE_INDICES]);
}

// (tensors, dim)
static bool cat(Import *import) {
  MlirOperation list =
      foreign_producer(ir_operand(import->source, 0), "torch.prim.ListConstruct", 1);
  int along;
  if (!list.ptr || declared_rank(import) == 0)
    return LEAVE(import, "it joins no list of tensors");
  return torch_read_dimension(import, 1, declared_rank(import), &along) &&
         import_concatenation(import, list, along);
}

// (start, end, step, ...), or (end, ...)
static bool arange(Import *import) {
  Builder *b = &import->b;
  bool has_start = foreign_is(import->source, "torch.aten.arange.start_step");
  Element from = element_of_type(int_type(b, 64)),
          to = element_of_type(ir_element_type(import->declared));
  Value start = number(b, 0), step = number(b, 1), end, count;
  if (!torch_read_size(import, ir_operand(import->source, has_start), &end) ||
      (has_start && (!torch_read_optional_size(import, 0, 0, &start) ||
                     !torch_read_optional_size(import, 2, 1, &step))) ||
      !count_steps(import, start, end, step, &count))
    return false;
  Map map = map_begin(b, 1, &count, to.type, 0, NULL);
  Value each = add(b, multiply(b, generic_coordinate(b, 0), step), start);
  each = elementwise_cast(b, resize(b, each, from.type, true), &from, &to);
  import->results[0] = map_end(b, &map, each);
  return each.ptr || LEAVE(import, "it counts in no integer or real type");
}

// The first operand is a tensor of the result's shape, or else lists its sizes.
static bool fill_with(Import *import, Value scalar) {
  Builder *b = &import->b;
  Value sizes[MAX_RANK];
  int rank = 0;
  if (import->tensors[0].ptr)
    rank = build_sizes(b, import->tensors[0], sizes);
  else if (!torch_read_sizes(import, 0, &rank, sizes))
    return false;
  scalar = rank_of(scalar) == 0 ? elementwise_convert(b, scalar, ir_element_type(import->declared))
                                : (Value){0};
  if (!scalar.ptr)
    return LEAVE(import, "it fills with no integer or real number");
  import->results[0] = map_broadcast(b, &(GenericInput){scalar}, rank, sizes);
  return true;
}

static bool full(Import *import) {
  Value scalar;
  return torch_read_number(import, 1, &scalar) && fill_with(import, scalar);
}

// Also where the elements are left open.
static bool zeros(Import *import) {
  return fill_with(import,
                   constant(&import->b, type_of_sizes(0, NULL, int_type(&import->b, 64)), 0));
}

static bool scalar_tensor(Import *import) {
  return torch_read_number(import, 0, &import->tensors[0]) && elementwise_import_conversion(import);
}

#define ARGUMENT(name) {name, "/-*", .is_plain = true, .has_other_results = true}

const ImportRow TORCH_MOVES[] = {
    ARGUMENT("torch.constant.none"),
    ARGUMENT("torch.constant.bool"),
    ARGUMENT("torch.constant.int"),
    ARGUMENT("torch.constant.float"),
    ARGUMENT("torch.constant.str"),
    ARGUMENT("torch.constant.device"),
    ARGUMENT("torch.prim.ListConstruct"),
    ARGUMENT("torch.aten.size.int"),
    ARGUMENT("torch.aten.add.int"),
    ARGUMENT("torch.aten.sub.int"),
    ARGUMENT("torch.aten.mul.int"),
    ARGUMENT("torch.aten.lt.int"),
    ARGUMENT("torch.aten.Int.bool"),
    ARGUMENT("torch.aten.Int.Tensor"),
    ARGUMENT("torch.symbolic_int"),
    ARGUMENT("torch.bind_symbolic_shape"),
    ARGUMENT("torch.aten._assert_tensor_metadata"),
    {"torch.vtensor.literal", "", PLAIN(import_as_known)},
    {"torch_c.to_builtin_tensor", "t", PLAIN(same_bits), .takes_any_rank = true},
    {"torch_c.from_builtin_tensor", "t", PLAIN(same_bits), .takes_any_rank = true},
    {"torch.tensor_static_info_cast", "t", PLAIN(import_as_identity), .takes_any_rank = true},
    {"torch.aten.clone", "t-", PLAIN(import_as_identity)},
    {"torch.aten.contiguous", "t-", PLAIN(import_as_identity)},
    {"torch.aten.detach", "t", PLAIN(import_as_identity)},
    {"torch.aten.alias", "t", PLAIN(import_as_identity)},
    {"torch.aten.view", "t-", PLAIN(view_as)},
    {"torch.aten.reshape", "t-", PLAIN(view_as)},
    {"torch.aten._unsafe_view", "t-", PLAIN(view_as)},
    {"torch.aten.unsqueeze", "t-", PLAIN(unsqueeze)},
    {"torch.aten.squeeze.dim", "t-", PLAIN(squeeze)},
    {"torch.prims.squeeze", "t-", PLAIN(squeeze)},
    {"torch.aten.flatten.using_ints", "t--", PLAIN(flatten)},
    {"torch.aten.expand", "t--", PLAIN(expand)},
    {"torch.aten.broadcast_to", "t-", PLAIN(expand)},
    {"torch.aten.permute", "t-", PLAIN(permute)},
    {"torch.aten.transpose.int", "t--", PLAIN(transpose)},
    {"torch.aten.slice.Tensor", "t----", PLAIN(slice)},
    {"torch.aten.select.int", "d--", PLAIN(select_one)},
    {"torch.aten.cat", "--", PLAIN(cat)},
    {"torch.aten.arange", "-*", PLAIN(arange)},
    {"torch.aten.arange.start_step", "---*", PLAIN(arange)},
    {"torch.aten.full", "--*", PLAIN(full)},
    {"torch.aten.full_like", "t-*", PLAIN(full)},
    {"torch.aten.zeros", "-*", PLAIN(zeros)},
    {"torch.aten.zeros_like", "t-*", PLAIN(zeros)},
    {"torch.aten.empty_strided", "-*", PLAIN(zeros)},
    {"torch.aten.empty.memory_format", "-*", PLAIN(zeros)},
    {"torch.prim.NumToTensor.Scalar", "-", PLAIN(scalar_tensor)},
    {"torch.aten.scalar_tensor", "-*", PLAIN(scalar_tensor)},
    {0},
};
