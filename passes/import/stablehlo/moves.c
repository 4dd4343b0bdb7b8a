// The plain ops that make or move elements.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"
#include "passes/ops/assertions.h"

#include <string.h>

static int declared_rank(const Import *import) { return type_shape(import->declared).rank; }

static bool are_dimensions(const Dims *dims, int rank) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] < 0 || dims->at[i] >= rank || dims_find(dims, dims->at[i]) != i)
      return false;
  return true;
}

static bool read_dimensions(Import *import, const char *name, int count, int rank, Dims *out_dims) {
  return import_read_list(import, name, count, out_dims) &&
         (are_dimensions(out_dims, rank) ||
          FAIL(&import->error, "'%s' must list distinct dimensions below %d", name, rank));
}

static bool read_dimension(Import *import, const char *name, int rank, int *out_dimension) {
  int64_t written = -1;
  if (!import_read_integer(import, name, &written))
    return false;
  *out_dimension = (int)written;
  return (written >= 0 && written < rank) ||
         FAIL(&import->error, "'%s' must be a dimension below %d", name, rank);
}

static bool read_integer_at(Import *import, Value tensor, const Value *place, Value *out_index) {
  Builder *b = &import->b;
  Element element = element_of_value(tensor);
  if (rank_of(tensor) != (place != NULL) || !element_is_integer(&element))
    return FAIL(&import->error, "needs %s, not %s", place ? "a vector of sizes" : "one integer",
                ir_type_text(type_of(tensor)).chars);
  Value read = build_extract(b, map_bitcast(b, tensor, map_signless(element.type)), place);
  *out_index = resize(b, read, index_type(b), element.kind == ELEMENT_SIGNED);
  return true;
}

// A dynamic op has them as its last operand.
static bool read_result_sizes(Import *import, Value *out_sizes) {
  intptr_t last = mlirOperationGetNumOperands(import->source) - 1;
  if (strncmp(foreign_name(import->source).rest.data, "dynamic_", strlen("dynamic_")) != 0)
    return import_read_result_sizes(import, out_sizes);
  for (int d = 0; d < declared_rank(import); d++) {
    Value place = number(&import->b, d);
    if (!mlirShapedTypeIsDynamicDim(import->declared, d))
      out_sizes[d] = number(&import->b, mlirShapedTypeGetDimSize(import->declared, d));
    else if (!read_integer_at(import, import->tensors[last], &place, &out_sizes[d]))
      return false;
  }
  return true;
}

static bool broadcast_in_dim(Import *import) {
  Builder *b = &import->b;
  GenericInput input = {.tensor = import->tensors[0]};
  int rank = declared_rank(import);
  Value sizes[MAX_RANK];
  Dims dims;
  if (!read_result_sizes(import, sizes) ||
      !read_dimensions(import, "broadcast_dimensions", rank_of(input.tensor), rank, &dims))
    return false;
  for (int d = 0; d < dims.count; d++) {
    bool repeats = mlirShapedTypeGetDimSize(type_of(input.tensor), d) == 1 &&
                   !is_exactly(sizes[dims.at[d]], 1);
    input.follows[d] = repeats ? NO_PLACE : (int)dims.at[d];
  }
  import->results[0] = map_broadcast(b, &input, rank, sizes);
  return true;
}

static bool iota(Import *import) {
  Builder *b = &import->b;
  Value sizes[MAX_RANK];
  int along;
  if (!read_result_sizes(import, sizes) ||
      !read_dimension(import, "iota_dimension", declared_rank(import), &along))
    return false;
  import->results[0] =
      elementwise_count(b, declared_rank(import), sizes, along, ir_element_type(import->declared));
  return import->results[0].ptr || LEAVE(import, "it counts in no integer or real type");
}

static bool reshape(Import *import) {
  Value sizes[MAX_RANK];
  if (!read_result_sizes(import, sizes))
    return false;
  import->results[0] = build_reshape(&import->b, import->tensors[0], declared_rank(import), sizes);
  return true;
}

static bool transpose(Import *import) {
  int rank = rank_of(import->tensors[0]);
  Dims order;
  if (!read_dimensions(import, "permutation", rank, rank, &order))
    return false;
  import->results[0] = build_transpose(&import->b, import->tensors[0], order.at);
  return true;
}

static bool slice(Import *import) {
  Builder *b = &import->b;
  Window part = {.rank = rank_of(import->tensors[0])};
  Dims starts, limits, strides;
  if (!import_read_list(import, "start_indices", part.rank, &starts) ||
      !import_read_list(import, "limit_indices", part.rank, &limits) ||
      !import_read_list(import, "strides", part.rank, &strides))
    return false;
  for (int d = 0; d < part.rank; d++) {
    if (starts.at[d] < 0 || limits.at[d] < starts.at[d] || strides.at[d] < 1)
      return FAIL(&import->error, "needs 0 <= start <= limit, and a positive stride");
    int64_t length = limits.at[d] - starts.at[d];
    part.offsets[d] = number(b, starts.at[d]);
    part.sizes[d] = number(b, length / strides.at[d] + (length % strides.at[d] > 0));
    part.strides[d] = number(b, strides.at[d]);
  }
  import->results[0] = build_extract_slice(b, import->tensors[0], &part, (MlirType){0});
  return true;
}

static bool concatenate(Import *import) {
  int along;
  return read_dimension(import, "dimension", declared_rank(import), &along) &&
         import_concatenation(import, import->source, along);
}

static bool reverse(Import *import) {
  Builder *b = &import->b;
  Value tensor = import->tensors[0];
  Dims dims;
  if (!dims_read(ir_attribute(import->source, "dimensions"), &dims) ||
      !are_dimensions(&dims, rank_of(tensor)))
    return FAIL(&import->error, "'dimensions' must list distinct dimensions of the operand");
  for (int i = 0; tensor.ptr && i < dims.count; i++) {
    Value size = build_dim(b, tensor, (int)dims.at[i]), last = add(b, size, -1);
    Map map = map_begin(b, 1, &size, index_type(b), 0, NULL);
    Value places = map_end(b, &map, subtract(b, last, generic_coordinate(b, 0)));
    import->op = (GatherOp){.kind = op_kind("gather.take"),
                            .axis = dims.at[i],
                            .out_of_range = RANGE_CLAMP,
                            .operands = {[ROLE_DATA] = tensor, [ROLE_INDICES] = places}};
    tensor = import_build_op(import);
  }
  import->results[0] = tensor;
  return tensor.ptr;
}

static bool pad(Import *import) {
  Builder *b = &import->b;
  Value operand = import->tensors[0], sizes[MAX_RANK];
  Window inside = window_of_whole(b, operand);
  Dims low, high, interior;
  if (!import_read_result_sizes(import, sizes) ||
      !import_read_list(import, "edge_padding_low", inside.rank, &low) ||
      !import_read_list(import, "edge_padding_high", inside.rank, &high) ||
      !import_read_list(import, "interior_padding", inside.rank, &interior))
    return false;
  if (inside.rank != declared_rank(import) || rank_of(import->tensors[1]) != 0)
    return FAIL(&import->error, "needs a result of its operand's rank, and one padding value");
  for (int d = 0; d < inside.rank; d++) {
    if (low.at[d] < 0 || high.at[d] < 0 || interior.at[d] < 0)
      return LEAVE(import, "its padding is negative");
    inside.offsets[d] = number(b, low.at[d]);
    inside.strides[d] = add(b, number(b, interior.at[d]), 1);
  }
  Value padding = map_broadcast(b, &(GenericInput){import->tensors[1]}, inside.rank, sizes);
  import->results[0] = build_insert_slice(b, operand, padding, &inside);
  return true;
}

static bool dynamic_update_slice(Import *import) {
  Builder *b = &import->b;
  Value whole = import->tensors[0], update = import->tensors[1];
  Window part = window_of_whole(b, update);
  if (part.rank != rank_of(whole) || mlirOperationGetNumOperands(import->source) != 2 + part.rank)
    return FAIL(&import->error,
                "needs an update of its operand's rank, and a start for each dimension");
  for (int d = 0; d < part.rank; d++) {
    Value start, last = subtract(b, build_dim(b, whole, d), part.sizes[d]);
    if (!import_read_tensor(import, ir_operand(import->source, 2 + d), &start) ||
        !read_integer_at(import, start, NULL, &part.offsets[d]))
      return false;
    if (element_of_value(start).kind == ELEMENT_SIGNED)
      part.offsets[d] = maximum(b, part.offsets[d], 0);
    part.offsets[d] = is_exactly(last, 0) ? last : apply(b, "arith.minui", part.offsets[d], last);
  }
  import->results[0] = build_insert_slice(b, update, whole, &part);
  return true;
}

static bool bitcast_convert(Import *import) {
  Element from = element_of_value(import->tensors[0]),
          to = element_of_type(ir_element_type(import->declared));
  if (!elementwise_knows(&from) || !elementwise_knows(&to) || from.parts + to.parts != 2 ||
      from.bits != to.bits)
    return LEAVE(import, "its element types are not real numbers of one width");
  import->results[0] = map_bitcast(&import->b, import->tensors[0], to.type);
  return true;
}

static bool get_dimension_size(Import *import) {
  Builder *b = &import->b;
  int along;
  if (!read_dimension(import, "dimension", rank_of(import->tensors[0]), &along))
    return false;
  Value size = resize(b, build_dim(b, import->tensors[0], along), int_type(b, 32), true);
  import->results[0] = build_list(b, &size, 1, type_of_sizes(0, NULL, type_of(size)));
  return true;
}

// jax.export checks its symbolic sizes with these.
static bool asserts_a_shape(MlirOperation call) {
  return strcmp(foreign_attribute_text(ir_attribute(call, "call_target_name")).chars,
                "\"shape_assertion\"") == 0 &&
         mlirOperationGetNumResults(call) == 0;
}

static bool assert_shapes(Import *import) {
  Value holds = import->tensors[0];
  if (rank_of(holds) != 0 || element_of_value(holds).bits != 1)
    return FAIL(&import->error, "needs one truth value");
  assert_that(&import->b, build_extract(&import->b, holds, NULL),
              "the inputs do not have the symbolic shapes that the program was exported for");
  return true;
}

const ImportRow STABLEHLO_MOVES[] = {
    {"stablehlo.constant", "", PLAIN(import_as_known)},
    {"stablehlo.iota", "", PLAIN(iota)},
    {"stablehlo.dynamic_iota", "t", PLAIN(iota)},
    {"stablehlo.broadcast_in_dim", "t", PLAIN(broadcast_in_dim)},
    {"stablehlo.dynamic_broadcast_in_dim", "tt", PLAIN(broadcast_in_dim)},
    {"stablehlo.reshape", "t", PLAIN(reshape)},
    {"stablehlo.dynamic_reshape", "tt", PLAIN(reshape)},
    {"stablehlo.transpose", "t", PLAIN(transpose)},
    {"stablehlo.slice", "t", PLAIN(slice)},
    {"stablehlo.concatenate", "-*", PLAIN(concatenate)},
    {"stablehlo.reverse", "t", PLAIN(reverse)},
    {"stablehlo.pad", "tt", PLAIN(pad)},
    {"stablehlo.dynamic_update_slice", "tt/-*", PLAIN(dynamic_update_slice)},
    {"stablehlo.bitcast_convert", "t", PLAIN(bitcast_convert)},
    {"stablehlo.get_dimension_size", "t", PLAIN(get_dimension_size)},
    {"stablehlo.custom_call", "t/-*", PLAIN(assert_shapes), .applies = asserts_a_shape,
     .has_other_results = true, .has_effect = true},
    {0},
};
