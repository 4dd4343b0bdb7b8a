#include "passes/differentiate/bags.h"

#include "passes/emit/generic.h"
#include "passes/emit/scalars.h"
#include "passes/ops/index_rule.h"

static Value build_op(Tape *tape, const GatherOp *op) {
  MlirOperation made = build_gather_inferred(&tape->b, op, &tape->error);
  return made.ptr ? ir_result(made) : (Value){0};
}

static bool check_ranks(Tape *tape, const GatherOp *bag, Value gradient) {
  return (rank_of(gradient) != UNRANKED && rank_of(bag->operands[ROLE_DATA]) != UNRANKED &&
          rank_of(bag->operands[ROLE_INDICES]) != UNRANKED) ||
         FAIL(&tape->error, "needs ranked data, indices and result for this gradient; run "
                            "--gather-infer-shapes, or cast them");
}

// A copy of a bag's row for each of its indices.
static Value repeat(Tape *tape, const GatherOp *bag, Value rows) {
  GatherOp op = {.kind = op_kind("gather.bag_spread"),
                 .operands = {[ROLE_GRAD] = rows,
                              [ROLE_DATA] = bag->operands[ROLE_DATA],
                              [ROLE_INDICES] = bag->operands[ROLE_INDICES],
                              [ROLE_OFFSETS] = bag->operands[ROLE_OFFSETS]}};
  return build_op(tape, &op);
}

// Padding may be out of range, and any other index that is fails in the gradient of data.
static Value take_rows(Tape *tape, const GatherOp *bag) {
  GatherOp op = {.kind = op_kind("gather.take"),
                 .wrap_negative = bag->wrap_negative,
                 .out_of_range = bag->has_padding && bag->out_of_range != RANGE_CLAMP
                                     ? RANGE_ZERO
                                     : bag->out_of_range,
                 .operands = {[ROLE_DATA] = bag->operands[ROLE_DATA],
                              [ROLE_INDICES] = bag->operands[ROLE_INDICES]}};
  return build_op(tape, &op);
}

enum { MOST_MAPPED = 3 };

// An elementwise op with the first input's shape, whose inputs follow its first dimensions.
typedef struct {
  MlirOperation op;
  Value elements[MOST_MAPPED];
} Map;

static Map map_begin(Builder *b, int count, const Value *tensors, MlirType element) {
  GenericInput inputs[MOST_MAPPED] = {0};
  Value sizes[MAX_RANK];
  for (int i = 0; i < count; i++) {
    inputs[i].tensor = build_without_bounds(b, tensors[i]);
    for (int d = 0; d < MAX_RANK; d++)
      inputs[i].follows[d] = d;
  }
  Value empty = build_empty(b, build_sizes(b, inputs[0].tensor, sizes), sizes, element);
  Map map = {.op = generic_open(b, count, inputs, empty, 0)};
  for (int i = 0; i < count; i++)
    map.elements[i] = mlirBlockGetArgument(b->block, i);
  return map;
}

static Value is_kept(Builder *b, const GatherOp *bag, Value index) {
  return bag->has_padding ? locate_is_kept(b, bag, build_index(b, index)) : truth(b, true);
}

static MlirType sum_type_of(Builder *b, Value value) {
  Element element = element_of_value(value);
  return element_is_narrow_float(&element) ? mlirF32TypeGet(b->context) : element.type;
}

static Value sum_trailing(Builder *b, Value tensor, int kept) {
  Value sizes[MAX_RANK];
  int64_t summed[MAX_RANK];
  int count = build_sizes(b, tensor, sizes) - kept;
  if (count == 0)
    return tensor;
  for (int i = 0; i < count; i++)
    summed[i] = kept + i;
  MlirType element = ir_element_type(type_of(tensor));
  Value start = build_splat(b, kept, sizes, constant(b, element, 0));
  MlirOperation sum =
      CREATE(b, "linalg.reduce", .operands = {tensor, start}, .type = type_of(start), .regions = 1,
             .attributes = {{"dimensions", mlirDenseI64ArrayGet(b->context, count, summed)}});
  builder_move_to_end(b, ir_first_block(sum));
  Value term = mlirBlockAddArgument(b->block, element, b->location);
  return generic_close(
      b, sum, apply(b, "arith.addf", mlirBlockAddArgument(b->block, element, b->location), term));
}

bool bags_pass_to_weights(Tape *tape, const GatherOp *bag, Value gradient) {
  Builder *b = &tape->b;
  Value weights = bag->operands[ROLE_WEIGHTS], indices = bag->operands[ROLE_INDICES];
  if (!weights.ptr || !tape_varies(tape, weights))
    return true;
  if (!mlirTypeIsAFloat(ir_element_type(type_of(weights))))
    return FAIL(
        &tape->error,
        "has complex weights that depend on a data argument, and only real ones have a gradient");
  if (!check_ranks(tape, bag, gradient))
    return false;
  Value rows = take_rows(tape, bag), spread = rows.ptr ? repeat(tape, bag, gradient) : rows;
  if (!spread.ptr)
    return false;
  MlirType wide = sum_type_of(b, gradient);
  Map map = map_begin(b, 2 + bag->has_padding, (Value[]){spread, rows, indices}, wide);
  Value product = apply(b, "arith.mulf", tape_convert(b, map.elements[0], wide),
                        tape_convert(b, map.elements[1], wide));
  product = generic_close(
      b, map.op, choose(b, is_kept(b, bag, map.elements[2]), product, constant(b, wide, 0)));
  tape_adjoint(tape, weights)->is_of_weights = true;
  tape_add(tape, weights, sum_trailing(b, product, rank_of(indices)));
  return true;
}

// The gradient over each bag's count of what is not padding.
static Value divide_by_lengths(Tape *tape, const GatherOp *bag, Value gradient) {
  Builder *b = &tape->b;
  GatherOp count = *bag;
  count.reduction = REDUCE_SUM;
  count.out_of_range = RANGE_CLAMP;
  count.is_wide = false;
  count.operands[ROLE_DATA] =
      build_splat(b, 1, (Value[]){number(b, 1)}, constant(b, int_type(b, 64), 1));
  Value lengths = build_op(tape, &count);
  if (!lengths.ptr)
    return lengths;
  MlirType own = ir_element_type(type_of(gradient)), wide = sum_type_of(b, gradient);
  Map map = map_begin(b, 2, (Value[]){gradient, lengths}, own);
  Value length = convert(b, "arith.sitofp", maximum(b, map.elements[1], 1), wide);
  return generic_close(
      b, map.op,
      tape_convert(b, apply(b, "arith.divf", tape_convert(b, map.elements[0], wide), length), own));
}

static Value compare_floats(Builder *b, int predicate, Value x, Value y) {
  return BUILD(b, "arith.cmpf", .operands = {x, y}, .type = int_type(b, 1),
               .attributes = {{"predicate", i64_attribute(b, predicate)}});
}

// For an entry that holds its column's maximum, a number that is higher the earlier it is. Else 0.
static Value rank_holders(Builder *b, const GatherOp *bag, Value rows, Value maxima) {
  enum { ORDERED_EQUAL = 1, UNORDERED = 14 };
  Value indices = bag->operands[ROLE_INDICES];
  MlirType i64 = int_type(b, 64), wide = sum_type_of(b, maxima);
  Map map = map_begin(b, 2 + bag->has_padding, (Value[]){maxima, rows, indices}, i64);
  Value best = tape_convert(b, map.elements[0], wide), own = tape_convert(b, map.elements[1], wide);
  // A NaN is the maximum of any column that has one.
  Value holds = bit_or(b, compare_floats(b, ORDERED_EQUAL, own, best),
                       compare_floats(b, UNORDERED, own, own));
  Value rank = subtract(b, constant(b, i64, INT64_MAX),
                        resize(b, generic_coordinate(b, rank_of(indices) - 1), i64, true));
  return generic_close(
      b, map.op,
      choose(b, bit_and(b, holds, is_kept(b, bag, map.elements[2])), rank, constant(b, i64, 0)));
}

// A bag of each entry's own row of `ranks`.
static Value highest_in_each_bag(Tape *tape, const GatherOp *bag, Value ranks) {
  Builder *b = &tape->b;
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, ranks, sizes), q = rank_of(bag->operands[ROLE_INDICES]);
  MlirOperation each = generic_open(b, 0, NULL, build_empty(b, q, sizes, int_type(b, 64)), 0);
  Value position = generic_coordinate(b, 0);
  if (q == 2)
    position = add(b, multiply(b, position, sizes[1]), generic_coordinate(b, 1));
  Value positions = generic_close(b, each, resize(b, position, int_type(b, 64), true));
  sizes[q - 1] = product(b, sizes, 0, q);
  GatherOp op = {
      .kind = bag->kind,
      .reduction = REDUCE_MAX,
      .out_of_range = RANGE_UNCHECKED,
      .operands = {[ROLE_DATA] = q == 1 ? ranks : build_reshape(b, ranks, rank - 1, sizes + 1),
                   [ROLE_INDICES] = positions,
                   [ROLE_OFFSETS] = bag->operands[ROLE_OFFSETS]}};
  return build_op(tape, &op);
}

static Value give_to_first_holders(Tape *tape, const GatherOp *bag, Value gradient) {
  Builder *b = &tape->b;
  Value rows = take_rows(tape, bag),
        maxima = rows.ptr ? repeat(tape, bag, ir_result(tape->op)) : rows;
  if (!maxima.ptr)
    return maxima;
  Value ranks = rank_holders(b, bag, rows, maxima), highest = highest_in_each_bag(tape, bag, ranks);
  highest = highest.ptr ? repeat(tape, bag, highest) : highest;
  Value spread = highest.ptr ? repeat(tape, bag, gradient) : highest;
  if (!spread.ptr)
    return spread;
  MlirType element = ir_element_type(type_of(gradient));
  Map map = map_begin(b, 3, (Value[]){spread, ranks, highest}, element);
  Value is_first = compare(b, map.elements[1], EQUAL, map.elements[2]);
  return generic_close(b, map.op, choose(b, is_first, map.elements[0], constant(b, element, 0)));
}

Value bags_spread(Tape *tape, const GatherOp *bag, Value gradient) {
  bool counts = bag->has_padding && bag->reduction == REDUCE_MEAN;
  if ((counts || bag->reduction == REDUCE_MAX) && !check_ranks(tape, bag, gradient))
    return (Value){0};
  if (bag->reduction == REDUCE_MAX)
    return give_to_first_holders(tape, bag, gradient);
  if (counts) {
    gradient = divide_by_lengths(tape, bag, gradient);
    return gradient.ptr ? repeat(tape, bag, gradient) : gradient;
  }
  GatherOp op = *bag;
  op.kind = op_kind("gather.bag_spread");
  op.has_padding = op.is_wide = false;
  op.operands[ROLE_GRAD] = gradient;
  if (op_has(&op, ROLE_WEIGHTS))
    op.operands[ROLE_WEIGHTS] =
        tape_convert(&tape->b, op.operands[ROLE_WEIGHTS], ir_element_type(type_of(gradient)));
  return build_op(tape, &op);
}
