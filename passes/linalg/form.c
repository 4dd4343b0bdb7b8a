#include "passes/linalg/form.h"

#include "passes/emit/numbers.h"
#include "passes/emit/scalars.h"
#include "passes/ops/index_rule.h"

#include <mlir-c/AffineExpr.h>
#include <mlir-c/AffineMap.h>

static MlirAttribute indexing_map(Builder *b, int loops, int rank, const int *follows) {
  MlirAffineExpr results[MAX_RANK];
  for (int d = 0; d < rank; d++)
    results[d] = mlirAffineDimExprGet(b->context, follows ? follows[d] : d);
  return mlirAffineMapAttrGet(mlirAffineMapGet(b->context, loops, 0, rank, results));
}

Generic generic_begin(Builder *b, Value input, const int *follows, Value destination,
                      bool reduces) {
  int loops = rank_of(reduces ? input : destination), inputs = input.ptr != NULL;
  MlirAttribute maps[2], kinds[MAX_RANK];
  if (input.ptr)
    maps[0] = indexing_map(b, loops, rank_of(input), follows);
  maps[inputs] = indexing_map(b, loops, rank_of(destination), NULL);
  MlirAttribute kind =
      mlirAttributeParseGet(b->context, ir_string(reduces ? "#linalg.iterator_type<reduction>"
                                                          : "#linalg.iterator_type<parallel>"));
  for (int d = 0; d < loops; d++)
    kinds[d] = kind;
  Generic generic = {
      CREATE(b, "linalg.generic", .operands = {input, destination}, .type = type_of(destination),
             .regions = 1,
             .attributes = {SEGMENTS(b, inputs, 1),
                            {"indexing_maps", mlirArrayAttrGet(b->context, inputs + 1, maps)},
                            {"iterator_types", mlirArrayAttrGet(b->context, loops, kinds)}})};
  builder_move_to_end(b, ir_first_block(generic.op));
  if (input.ptr)
    generic.input = mlirBlockAddArgument(b->block, ir_element_type(type_of(input)), b->location);
  generic.initial =
      mlirBlockAddArgument(b->block, ir_element_type(type_of(destination)), b->location);
  for (int d = 0; d < loops; d++)
    generic.coordinates[d] = BUILD(b, "linalg.index", .type = index_type(b),
                                   .attributes = {{"dim", i64_attribute(b, d)}});
  return generic;
}

Value generic_end(Builder *b, const Generic *generic, Value element) {
  CREATE(b, "linalg.yield", .operands = {element});
  builder_move_after(b, generic->op);
  return ir_result(generic->op);
}

// Hides a size of 0 from loop_begin, which would not enter the loop, so that a body can be emitted.
void nest_begin(Builder *b, int rank, const Value *sizes, Carried *carried, Nest *out_nest) {
  out_nest->rank = rank;
  for (int d = 0; d < rank; d++) {
    Value end = is_exactly(sizes[d], 0) ? apply(b, "arith.addi", sizes[d], sizes[d]) : sizes[d];
    out_nest->loops[d] = loop_begin(b, number(b, 0), end, number(b, 1), carried);
    out_nest->coordinates[d] = out_nest->loops[d].i;
  }
}

void nest_end(Builder *b, Nest *nest) {
  for (int d = nest->rank - 1; d >= 0; d--)
    loop_end(b, &nest->loops[d]);
}

void form_assert(const Form *f, Value condition, const char *message) {
  if (is_exactly(condition, 1))
    return;
  Text text = ir_location_text(f->b->location);
  text_append(&text, "%s", message);
  CREATE(f->b, "cf.assert", .operands = {condition},
         .attributes = {{"msg", string_attribute(f->b, text.chars)}});
}

Value form_index(Builder *b, Value native) {
  Element element = element_of_value(native);
  Value stored;
  native_to_parts(b, &element, native, &stored);
  return number_as_index(b, &element, stored, index_type(b));
}

static Value size_of(const Form *f, Role role, int dimension) {
  return build_dim(f->b, f->op.operands[role], dimension);
}

static void check_shapes(const Form *f) {
  Builder *b = f->b;
  const GatherOp *op = &f->op;
  int q = rank_of(op->operands[ROLE_INDICES]);
  for (int d = 0; d < q; d++) {
    Value size = size_of(f, ROLE_INDICES, d);
    if (d < f->axes.batch_dims)
      form_assert(f, compare(b, size, EQUAL, size_of(f, ROLE_DATA, d)),
                  "rule G4: a batch dimension differs in data and indices");
    if (op->addressing == ADDRESS_ELEMENTS && d != f->axes.axis)
      form_assert(f, compare(b, size, AT_MOST, size_of(f, ROLE_DATA, d)),
                  "rule E2: off the axis indices must fit data");
    if (op->addressing == ADDRESS_ND && d == q - 1)
      form_assert(f, compare(b, size, EQUAL, f->axes.tuple),
                  "rule N2: the tuples do not have the length that the types fix");
    if (op_has(op, ROLE_WEIGHTS))
      form_assert(f, compare(b, size, EQUAL, size_of(f, ROLE_WEIGHTS, d)),
                  "rule B3: weights must have the indices' shape");
  }
  if (op_has(op, ROLE_OFFSETS))
    form_assert(f, compare(b, f->sizes[0], AT_LEAST, 0),
                "rule B2: offsets must have at least one entry");
  for (int d = 0; op_has(op, ROLE_GRAD) && d < f->rank; d++)
    form_assert(f, compare(b, f->sizes[d], EQUAL, size_of(f, ROLE_GRAD, d)),
                "rule D1: grad must have the forward result's shape");
}

static Generic all_begin(Builder *b, Value tensor) {
  return generic_begin(b, tensor, NULL, build_splat(b, 0, NULL, truth(b, true)), true);
}

static Value all_end(Builder *b, const Generic *all, Value holds) {
  return build_extract(b, generic_end(b, all, bit_and(b, all->initial, holds)), NULL);
}

Value form_bag_start(const Form *f, Value bag) {
  return form_index(f->b, build_extract(f->b, f->op.operands[ROLE_OFFSETS], &bag));
}

static void check_offsets(const Form *f) {
  Builder *b = f->b;
  Value zero = number(b, 0), count = size_of(f, ROLE_INDICES, 0);
  Generic all = all_begin(b, f->op.operands[ROLE_OFFSETS]);
  Value i = all.coordinates[0], offset = form_index(b, all.input);
  Value previous = form_bag_start(f, maximum(b, add(b, i, -1), zero));
  Value low = choose(b, compare(b, i, EQUAL, f->sizes[0]), count, maximum(b, previous, zero));
  Value fits =
      bit_and(b, compare(b, offset, AT_LEAST, low),
              compare(b, offset, AT_MOST, choose(b, compare(b, i, EQUAL, 0), zero, count)));
  form_assert(f, all_end(b, &all, fits),
              "offsets must start at 0, never fall, and end at the index count");
}

static void check_indices(const Form *f) {
  Builder *b = f->b;
  Value indices = f->op.operands[ROLE_INDICES], sizes[MAX_RANK], are_valid = f->has_slices;
  if (f->op.out_of_range == RANGE_ERROR) {
    Generic all = all_begin(b, indices);
    Value s = size_of(f, ROLE_DATA, f->axes.axis);
    for (int t = 1; t < f->axes.tuple; t++)
      s = choose(b, compare(b, all.coordinates[rank_of(indices) - 1], EQUAL, t),
                 size_of(f, ROLE_DATA, f->axes.axis + t), s);
    are_valid = all_end(b, &all, locate_place(b, &f->op, form_index(b, all.input), s).is_valid);
  }
  Value count = product(b, sizes, 0, build_sizes(b, indices, sizes));
  Value is_needed = bit_and(b, f->has_work, compare(b, count, GREATER, 0));
  form_assert(f, bit_or(b, logical_not(b, is_needed), are_valid), "an index is out of range");
}

void form_check(Form *f) {
  Builder *b = f->b;
  f->rank = sizes_gathered_rank(&f->op, f->axes);
  f->has_work = f->has_slices = truth(b, true);
  for (int d = 0; d < f->rank; d++) {
    f->sizes[d] = sizes_of_gathered(b, &f->op, f->axes, d);
    f->has_work = bit_and(b, f->has_work, compare(b, f->sizes[d], GREATER, 0));
  }
  for (int t = 0; t < f->axes.tuple; t++)
    f->has_slices =
        bit_and(b, f->has_slices, compare(b, size_of(f, ROLE_DATA, f->axes.axis + t), GREATER, 0));
  check_shapes(f);
  if (op_has(&f->op, ROLE_OFFSETS))
    check_offsets(f);
  if (op_reads_elements(&f->op, ROLE_INDICES) && f->axes.tuple > 0 &&
      f->op.out_of_range != RANGE_ZERO)
    check_indices(f);
}

Value form_locate(const Form *f, const Value *gathered, Value index, Value *out_coordinates) {
  Builder *b = f->b;
  const GatherOp *op = &f->op;
  Axes axes = f->axes;
  Value indices = op->operands[ROLE_INDICES], position[MAX_RANK], is_valid = truth(b, true);
  bool is_elements = op->addressing == ADDRESS_ELEMENTS, is_nd = op->addressing == ADDRESS_ND;
  int q = rank_of(indices), added = is_elements ? 1 : q - axes.batch_dims - is_nd;
  for (int d = 0; d < q - is_nd; d++)
    position[d] =
        gathered[is_elements || d < axes.batch_dims ? d : axes.axis + d - axes.batch_dims];
  for (int d = 0; d < rank_of(op->operands[ROLE_DATA]); d++) {
    if (d < axes.axis || d >= axes.axis + axes.tuple) {
      out_coordinates[d] = gathered[d < axes.axis ? d : d - axes.tuple + added];
      continue;
    }
    if (is_nd)
      position[q - 1] = number(b, d - axes.axis);
    Value written = index.ptr ? index : build_extract(b, indices, position);
    Located at = locate_place(b, op, form_index(b, written), size_of(f, ROLE_DATA, d));
    out_coordinates[d] = at.slice;
    if (op->out_of_range == RANGE_ZERO)
      is_valid = bit_and(b, is_valid, at.is_valid);
  }
  return is_valid;
}
