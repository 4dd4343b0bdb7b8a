// StableHLO's gathers, and the scatter that is their gradient.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"
#include "passes/import/stablehlo/fill.h"
#include "passes/import/stablehlo/indices.h"
#include "passes/import/stablehlo/slices.h"
#include "reference/number.h"

static bool read_slicing(Import *import, bool is_scatter, Slicing *s) {
  *s = (Slicing){.is_scatter = is_scatter,
                 .operand = type_shape(type_of(import->op.operands[ROLE_DATA])),
                 .indices = type_shape(type_of(import->op.operands[ROLE_INDICES]))};
  MlirAttribute numbers =
      ir_attribute(import->source, is_scatter ? "scatter_dimension_numbers" : "dimension_numbers");
  return dimension_numbers_read(numbers, is_scatter, &s->numbers, &import->error) &&
         constraints_check_numbers(import, s);
}

static bool read_slice_sizes(Import *import, Slicing *s) {
  Dims sizes;
  if (!dims_read(ir_attribute(import->source, "slice_sizes"), &sizes) ||
      sizes.count != s->operand.rank)
    return FAIL(&import->error,
                "(C20) slice_sizes must have one entry for each of the operand's %d dimensions",
                s->operand.rank);
  for (int d = 0; d < sizes.count; d++)
    s->slice_sizes[d] = number(&import->b, sizes.at[d]);
  return true;
}

static bool build_gather_of(Import *import, const Slicing *s) {
  if (!constraints_check_sizes(import, s))
    return false;
  import->absorbed = fill_find_zeros(import->source, s);
  import->op.out_of_range = import->absorbed.ptr ? RANGE_ZERO : RANGE_CLAMP;
  return slices_build(import, s, NULL);
}

static bool gather(Import *import) {
  Slicing s;
  return read_slicing(import, false, &s) && read_slice_sizes(import, &s) &&
         build_gather_of(import, &s);
}

// From the sizes' own ops, else from the result's type, else at run time.
static Value read_dynamic_size(Import *import, const Slicing *s, int dimension) {
  Builder *b = &import->b;
  Value operand = import->op.operands[ROLE_DATA], sizes = import->tensors[2];
  Known known;
  Tensor constant;
  if (tensor_of_value(sizes, &constant))
    return number(b, number_index_at(&constant, dimension));
  if (indices_find_known(sizes, 0, dimension, &known) && !known.sized.ptr)
    return number(b, known.number);
  if (indices_find_known(sizes, 0, dimension, &known) && mlirValueEqual(known.sized, operand) &&
      known.dimension == dimension)
    return build_dim(b, operand, dimension);
  if (slicing_drops(s, dimension))
    return number(b, 1);
  Dims labels = slicing_result_labels(s);
  Shape result = type_shape(import->declared);
  if (result.rank == labels.count && interval_is_exact(result.dims[dims_find(&labels, dimension)]))
    return number(b, result.dims[dims_find(&labels, dimension)].low);
  Value place = number(b, dimension);
  MlirType element = map_signless(ir_element_type(type_of(sizes)));
  return as_index(b, build_extract(b, map_bitcast(b, sizes, element), &place));
}

static bool dynamic_gather(Import *import) {
  Slicing s;
  if (!read_slicing(import, false, &s))
    return false;
  Shape given = type_shape(type_of(import->tensors[2]));
  Element element = element_of_value(import->tensors[2]);
  if (!element_is_integer(&element) || !element_is_summable(&element) ||
      !shape_meet(&given, &(Shape){.rank = 1, .dims = {interval_exactly(s.operand.rank)}}))
    return FAIL(
        &import->error,
        "slice_sizes must be a vector of one integer for each of the operand's %d dimensions",
        s.operand.rank);
  for (int d = 0; d < s.operand.rank; d++)
    s.slice_sizes[d] = read_dynamic_size(import, &s, d);
  return build_gather_of(import, &s);
}

static bool read_update_sizes(Import *import, Slicing *s) {
  Value updates = import->op.operands[ROLE_GRAD];
  Dims labels = slicing_result_labels(s);
  Shape shape = type_shape(type_of(updates));
  bool agrees = shape.rank == labels.count;
  for (int d = 0; d < s->operand.rank; d++)
    s->slice_sizes[d] = agrees && !slicing_drops(s, d)
                            ? build_dim(&import->b, updates, dims_find(&labels, d))
                            : number(&import->b, 1);
  for (int d = 0; agrees && d < labels.count; d++) {
    int64_t own = labels.at[d] - INDEX_LABEL;
    agrees = own < 0 || interval_meet(&shape.dims[d],
                                      s->indices.dims[own + (own >= s->numbers.index_vector_dim)]);
  }
  return agrees || FAIL(&import->error,
                        "(C4) the updates must have the indices' batch dimensions "
                        "beside their windows, but have shape %s",
                        shape_text(&shape).chars);
}

// Like XLA, it drops the whole of a window that is partly out of range.
static bool scatter(Import *import) {
  Element element = element_of_value(import->op.operands[ROLE_DATA]);
  Slicing s;
  if (!read_slicing(import, true, &s) || !read_update_sizes(import, &s) ||
      !constraints_check_sizes(import, &s))
    return false;
  if (!mlirTypeEqual(element.type, element_of_value(import->op.operands[ROLE_GRAD]).type))
    return FAIL(&import->error, "(C6) the updates must have the operand's element type");
  if (!indices_region_applies(import->source, "stablehlo.add") || !element_is_summable(&element) ||
      element.bits == 1 ||
      !mlirTypeEqual(
          element.type,
          element_of_value(mlirBlockGetArgument(ir_first_block(import->source), 0)).type))
    return LEAVE(import, "it does not just add its updates, so it is no gather's gradient");
  import->op.out_of_range = RANGE_ZERO;
  return slices_build(import, &s, NULL);
}

static bool has_one_operand_to_update(MlirOperation op) {
  return mlirOperationGetNumOperands(op) <= 3;
}

// It is how JAX spells x[i] for a scalar.
static bool dynamic_slice(Import *import) {
  Slicing s = {.operand = type_shape(type_of(import->tensors[0]))};
  Value starts[MAX_RANK];
  s.numbers.offset_dims = s.numbers.start_index_map = labels_from(0, s.operand.rank);
  if (mlirOperationGetNumOperands(import->source) != 1 + s.operand.rank)
    return FAIL(&import->error, "needs one start for each of the operand's dimensions");
  for (int d = 0; d < s.operand.rank; d++) {
    if (!import_read_tensor(import, ir_operand(import->source, 1 + d), &starts[d]))
      return false;
    Element element = element_of_value(starts[d]);
    if (rank_of(starts[d]) != 0 || !element_is_integer(&element))
      return FAIL(&import->error, "each start must be one integer");
  }
  import->op.out_of_range = RANGE_CLAMP;
  return read_slice_sizes(import, &s) && constraints_check_sizes(import, &s) &&
         slices_build(import, &s, starts);
}

// Out of range it is undefined, and an error in the op that it is named for.
static bool torch_index_select(Import *import) {
  return import_read_integer(import, "dim", &import->op.axis);
}

#define STARTS .data_name = "operand", .indices_name = "start_indices"

const ImportRow STABLEHLO_GATHERS[] = {
    {"stablehlo.gather", "di", STARTS, .rewrite = gather},
    {"stablehlo.dynamic_gather", "dit", STARTS, .rewrite = dynamic_gather},
    {"stablehlo.scatter", "dig", .data_name = "operand", .indices_name = "scatter_indices",
     .applies = has_one_operand_to_update, .rewrite = scatter},
    {"stablehlo.torch_index_select", "di", "gather.take", .data_name = "operand",
     .indices_name = "index", .attributes = {"batch_dims"}, .rewrite = torch_index_select},
    {"stablehlo.dynamic_slice", "d/-*", .data_name = "operand", .rewrite = dynamic_slice,
     .is_plain = true, .comes_first = true},
    {0},
};
