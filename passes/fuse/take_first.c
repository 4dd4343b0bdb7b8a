#include "passes/fuse/take_first.h"

#include "dialect/dequantize.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/fuse/taken_maps.h"
#include "passes/ops/sizes.h"

// In a round each take moves one step, which may double it.
enum { MOST_ROUNDS = 8 };

// The table's size, asked of the reshape's operand, so that the reshape itself can go.
static Value size_after_reshape(const Taking *t, int d) {
  Value table = ir_result(t->producer), sizes[MAX_RANK];
  int ends[MAX_RANK];
  if (!mlirShapedTypeIsDynamicDim(type_of(table), d))
    return build_dim(t->b, table, d);
  upstream_read_groups(t->producer, ends);
  build_sizes(t->b, ir_operand(t->producer, 0), sizes);
  return product(t->b, sizes, d ? ends[d - 1] : 0, ends[d]);
}

// The table's sizes, with the dimensions that the take adds in place of the axis.
static int taken_sizes(const Taking *t, Value taken, int own_axis, Value *out_sizes) {
  int rank = 0, added = rank_of(taken) - (rank_of(ir_operand(t->producer, 0)) - 1);
  for (int d = 0; d < rank_of(ir_result(t->producer)); d++)
    for (int i = 0; i < (d == t->axis ? added : 1); i++)
      out_sizes[rank++] =
          d == t->axis ? build_dim(t->b, taken, own_axis + i) : size_after_reshape(t, d);
  return rank;
}

// The dimension of a reshape's operand that the axis is, or -1 if it is split or merged.
static int axis_before_reshape(const Taking *t) {
  int ends[MAX_RANK], groups = upstream_read_groups(t->producer, ends);
  bool collapses = ir_is(t->producer, "tensor.collapse_shape");
  for (int group = 0; group < groups; group++) {
    int first = group ? ends[group - 1] : 0;
    if (ends[group] == first + 1 && t->axis == (collapses ? group : first))
      return collapses ? first : group;
  }
  return -1;
}

static Value take_before_reshape(const Taking *t) {
  Value source = ir_operand(t->producer, 0), table = t->op.operands[ROLE_DATA], sizes[MAX_RANK];
  int axis = axis_before_reshape(t);
  // Only a collapse is sure to fit its operand.
  if (axis < 0 || (!ir_is(t->producer, "tensor.collapse_shape") &&
                   !(mlirShapedTypeHasStaticShape(type_of(source)) &&
                     mlirShapedTypeHasStaticShape(type_of(table)))))
    return (Value){0};
  Value taken = taking_apply(t, source, axis, t->op.out_of_range);
  return taken.ptr ? build_reshape(t->b, taken, taken_sizes(t, taken, axis, sizes), sizes) : taken;
}

// A slice costs nothing, so this is only a step towards its own operand's producer.
static Value take_before_slice(const Taking *t) {
  Value source = ir_operand(t->producer, 0);
  Shape whole = type_shape(type_of(source)), sliced = type_shape(type_of(ir_result(t->producer)));
  Slice slice;
  upstream_read_slice(t->producer, &slice);
  if (!taken_maps_knows(ir_producer(source)) || mlirOperationGetNumOperands(t->producer) > 1 ||
      !shape_is_static(&whole) || sliced.rank != whole.rank ||
      shape_product(&sliced, 0, sliced.rank).low == 0 || slice.strides[t->axis].constant != 1 ||
      sliced.dims[t->axis].low != whole.dims[t->axis].low)
    return (Value){0};
  Value taken = taking_apply(t, source, t->axis, t->op.out_of_range);
  if (!taken.ptr)
    return taken;
  Window window = window_of_whole(t->b, taken);
  for (int d = 0; d < whole.rank; d++) {
    int place = d < t->axis ? d : d + window.rank - whole.rank;
    if (d == t->axis)
      continue;
    window.offsets[place] = mixed_value(t->b, slice.offsets[d]);
    window.sizes[place] = mixed_value(t->b, slice.sizes[d]);
    window.strides[place] = mixed_value(t->b, slice.strides[d]);
  }
  return build_extract_slice(t->b, taken, &window, (MlirType){0});
}

static Value take_before_cast(const Taking *t) {
  Shape from = type_shape(type_of(ir_operand(t->producer, 0)));
  Shape to = type_shape(type_of(ir_result(t->producer)));
  return shape_is_within(&from, &to)
             ? taking_apply(t, ir_operand(t->producer, 0), t->axis, t->op.out_of_range)
             : (Value){0};
}

// Static shapes have been checked already. Zero codes, scales and biases give zeros.
static Value take_before_dequantize(const Taking *t) {
  Value table = ir_result(t->producer), taken[QUANTISED_PARTS] = {0}, sizes[MAX_RANK];
  intptr_t count = mlirOperationGetNumOperands(t->producer);
  int last = rank_of(table) - 1;
  for (intptr_t i = 0; i < count; i++)
    if (!mlirShapedTypeHasStaticShape(type_of(ir_operand(t->producer, i))))
      return (Value){0};
  Shape shape = value_shape(table);
  if (t->axis == last || !shape_is_static(&shape) || shape.dims[last].low == 0)
    return (Value){0};
  for (intptr_t i = 0; i < count; i++)
    if (!(taken[i] = taking_apply(t, ir_operand(t->producer, i), t->axis, t->op.out_of_range)).ptr)
      return taken[i];
  int rank = build_sizes(t->b, taken[0], sizes);
  sizes[rank - 1] = number(t->b, shape.dims[last].low);
  return BUILD(
      t->b, "gather.dequantize", .more = taken, .more_count = count,
      .type = type_of_sizes(rank, sizes, ir_element_type(type_of(table))),
      .attributes = {{"bits", ir_attribute(t->producer, "bits")},
                     {"operandSegmentSizes", ir_attribute(t->producer, "operandSegmentSizes")}});
}

// Null, with nothing built, if it cannot be done.
static Value take_before_producer(const Taking *t) {
  if (ir_is(t->producer, "tensor.collapse_shape") || ir_is(t->producer, "tensor.expand_shape"))
    return take_before_reshape(t);
  if (ir_is(t->producer, "tensor.extract_slice"))
    return take_before_slice(t);
  if (ir_is(t->producer, "gather.dequantize"))
    return take_before_dequantize(t);
  if (ir_is(t->producer, "tensor.cast"))
    return take_before_cast(t);
  return taken_maps_knows(t->producer) ? taken_maps_build(t) : (Value){0};
}

// Otherwise all of it is computed anyway. A search of thousands of uses would be made for each.
static bool is_only_a_table(Value table) {
  enum { MOST_USES = 256 };
  int count = 0;
  FOR_EACH_USE(use, table) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    bool reads_rows = ir_is(user, "gather.take") || ir_is(user, "gather.bag");
    if (++count > MOST_USES || mlirOpOperandGetOperandNumber(use) != 0 ||
        (!reads_rows && !ir_is(user, "tensor.dim")))
      return false;
  }
  return true;
}

static bool is_plain(Value value) {
  Element element = element_of_value(value);
  return rank_of(value) != UNRANKED && !mlirRankedTensorTypeGetEncoding(type_of(value)).ptr &&
         element.kind != ELEMENT_QUANTISED;
}

static bool read_taking(MlirOperation operation, Taking *t) {
  OpShapes shapes, inferred;
  ShapeRule rule;
  if ((!ir_is(operation, "gather.take") && !ir_is(operation, "gather.bag")) ||
      !op_decode(operation, &t->op) || t->op.has_padding)
    return false;
  Value table = t->op.operands[ROLE_DATA];
  t->producer = ir_producer(table);
  sizes_read(operation, &t->op, false, &shapes);
  if (!t->producer.ptr || !is_plain(table) || !is_plain(ir_result(operation)) ||
      !is_only_a_table(table) || !rules_resolve(&t->op, &shapes, &rule) || rule.axes.batch_dims > 0)
    return false;
  t->axis = rule.axes.axis;
  // The result's type must ask for nothing that only the op would check.
  inferred = shapes;
  inferred.results[0] = shape_of_rank(UNRANKED);
  return rules_infer(&t->op, &inferred, NULL) &&
         shape_is_within(&inferred.results[0], &shapes.results[0]);
}

static bool takes_more_than_all(const Taking *t) {
  Shape indices = type_shape(type_of(t->op.operands[ROLE_INDICES]));
  return shape_product(&indices, 0, indices.rank).low >
         type_shape(type_of(t->op.operands[ROLE_DATA])).dims[t->axis].high;
}

static bool collapses_a_view(MlirOperation producer) {
  if (!ir_is(producer, "tensor.collapse_shape"))
    return false;
  MlirOperation source = ir_producer(ir_operand(producer, 0));
  return ir_is(source, "tensor.extract_slice") || taken_maps_knows(source);
}

static bool move_up(MlirOperation operation, bool only_collapses) {
  Builder b = builder_before(operation);
  Taking t = {.b = &b, .operation = operation};
  if (!read_taking(operation, &t))
    return false;
  bool is_wanted = only_collapses || op_has_bags(&t.op) ? collapses_a_view(t.producer)
                                                        : !takes_more_than_all(&t);
  MlirOperation earlier = shim_previous_op(operation);
  Value made = is_wanted ? take_before_producer(&t) : (Value){0};
  if (!made.ptr)
    return false;
  mlirValueReplaceAllUsesOfWith(ir_result(operation),
                                build_cast(&b, made, type_of(ir_result(operation))));
  erase_unused_between(earlier, operation);
  mlirOperationDestroy(operation);
  if (!ir_is_used(ir_result(t.producer)))
    mlirOperationDestroy(t.producer);
  return true;
}

static bool move_each(MlirOperation root, bool only_collapses) {
  bool has_moved = false;
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      has_moved |= move_each(op, only_collapses);
      has_moved |= move_up(op, only_collapses);
    }
  return has_moved;
}

static void move_all(MlirOperation root, bool only_collapses) {
  for (int round = 0; round < MOST_ROUNDS && move_each(root, only_collapses);)
    round++;
}

void take_first(MlirOperation root) { move_all(root, false); }
void take_before_collapses(MlirOperation root) { move_all(root, true); }
