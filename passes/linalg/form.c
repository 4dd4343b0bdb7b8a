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
  Scalar index = scalar_of_native(b, native);
  return number_as_index(b, &index.element, index.parts[0], index_type(b));
}

static Value size_of(const Form *f, Role role, int dimension) {
  return build_dim(f->b, f->op.operands[role], dimension);
}

// An assertion's message is fixed, so it shows only the sizes that are known now.
static Text side_text(int count, const Value *sizes) {
  Shape shape = shape_of_values(count == UNRANKED ? 1 : count, sizes);
  return count == UNRANKED ? interval_text(shape.dims[0]) : shape_text(&shape);
}

static void require(void *form, Value holds, const char *message, int count, const Value *left,
                    const Value *right) {
  form_assert(
      form, holds,
      shape_rule_message(message, 0, side_text(count, left).chars, side_text(count, right).chars)
          .chars);
}

static void apply_rule(Form *f) {
  Value sizes[ROLE_COUNT][MAX_RANK];
  Sizing sizing = {.b = f->b,
                   .rule = &f->rule,
                   .sizes[OF_GATHERED] = f->sizes,
                   .require = require,
                   .context = f};
  for (int role = 0; role < ROLE_COUNT; role++) {
    sizing.sizes[role] = sizes[role];
    if (op_has(&f->op, role))
      build_sizes(f->b, f->op.operands[role], sizes[role]);
  }
  sizing_check_bounds(&sizing);
  f->rank = sizing_evaluate(&sizing, &f->rule.gathered, f->sizes);
  sizing_check_matches(&sizing);
  f->result_rank =
      sizing_evaluate(&sizing, &f->rule.results[op_result_count(&f->op) - 1], f->result_sizes);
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
    Value s = size_of(f, ROLE_DATA, f->rule.axes.axis);
    for (int t = 1; t < f->rule.axes.tuple; t++)
      s = choose(b, compare(b, all.coordinates[rank_of(indices) - 1], EQUAL, t),
                 size_of(f, ROLE_DATA, f->rule.axes.axis + t), s);
    are_valid = all_end(b, &all, locate_place(b, &f->op, form_index(b, all.input), s).is_valid);
  }
  Value count = product(b, sizes, 0, build_sizes(b, indices, sizes));
  Value is_needed = bit_and(b, f->has_work, compare(b, count, GREATER, 0));
  form_assert(f, bit_or(b, logical_not(b, is_needed), are_valid), "an index is out of range");
}

void form_check(Form *f) {
  Builder *b = f->b;
  apply_rule(f);
  f->has_work = f->has_slices = truth(b, true);
  for (int d = 0; d < f->rank; d++)
    f->has_work = bit_and(b, f->has_work, compare(b, f->sizes[d], GREATER, 0));
  for (int t = 0; t < f->rule.axes.tuple; t++)
    f->has_slices = bit_and(b, f->has_slices,
                            compare(b, size_of(f, ROLE_DATA, f->rule.axes.axis + t), GREATER, 0));
  if (op_has(&f->op, ROLE_OFFSETS))
    check_offsets(f);
  if (op_reads_elements(&f->op, ROLE_INDICES) && f->rule.axes.tuple > 0 &&
      f->op.out_of_range != RANGE_ZERO)
    check_indices(f);
}

Value form_locate(const Form *f, const Value *taken, Value index, Value *out_coordinates) {
  Builder *b = f->b;
  const GatherOp *op = &f->op;
  const ShapeRule *rule = &f->rule;
  Value indices = op->operands[ROLE_INDICES], position[MAX_RANK], is_valid = truth(b, true);
  for (int d = 0; d < rank_of(op->operands[ROLE_DATA]); d++) {
    if (rule->data_places[d] != NO_PLACE) {
      out_coordinates[d] = taken[rule->data_places[d]];
      continue;
    }
    for (int i = 0; i < rank_of(indices); i++)
      position[i] = rule->index_places[i] == NO_PLACE ? number(b, d - rule->axes.axis)
                                                      : taken[rule->index_places[i]];
    Value written = index.ptr ? index : build_extract(b, indices, position);
    Located at = locate_place(b, op, form_index(b, written), size_of(f, ROLE_DATA, d));
    out_coordinates[d] = at.slice;
    if (op->out_of_range == RANGE_ZERO)
      is_valid = bit_and(b, is_valid, at.is_valid);
  }
  return is_valid;
}
