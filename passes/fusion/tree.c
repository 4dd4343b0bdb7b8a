#include "passes/fusion/tree.h"

#include "dialect/shim.h"
#include "passes/fusion/choose.h"
#include "passes/ops/joined_bytes.h"
#include "passes/plan/create.h"
#include "passes/target/buffers.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"

#include <stdlib.h>

// Each of these gives null on failure.
static Source *grow(Lowering *l, Tree *tree, Value value, bool is_in_table);

// Its operands must have been added.
static Source *add_source(Lowering *l, Tree *tree, const Source *made) {
  Source *source = malloc(sizeof *source);
  if (!source) {
    (void)FAIL_FOR_MEMORY(&l->error);
    return NULL;
  }
  *source = *made;
  *(tree->root ? &tree->root->next : &tree->first) = source;
  return tree->root = source;
}

static Coordinate along(Builder *b, int dimension) {
  return (Coordinate){
      .follows = dimension, .first = number(b, 0), .step = number(b, 1), .is_whole = true};
}

static Source *add_memory(Lowering *l, Tree *tree, const Buffer *shape, const Placement *placement,
                          bool has_strides) {
  Builder *b = l->b;
  Buffer placed = *shape;
  placed.bytes = placement->bytes;
  if (has_strides)
    tree->is_compact = bit_and(b, tree->is_compact,
                               access_is_compact(b, &placement->access, shape->rank, shape->sizes));
  return add_source(l, tree,
                    &(Source){.kind = SOURCE_MEMORY,
                              .shape = *shape,
                              .memory = {.placement = *placement,
                                         .has_strides = has_strides,
                                         .view = buffer_view(b, &placed)}});
}

static Source *add_buffer(Lowering *l, Tree *tree, const Buffer *buffer) {
  Placement compact = {.bytes = buffer->bytes,
                       .access = access_compact(l->b, buffer->rank, buffer->sizes)};
  return add_memory(l, tree, buffer, &compact, false);
}

// Null unless the value is a splat of numbers that a kernel can hold as a constant.
static MlirAttribute repeated_number(Value value, const Element *element) {
  MlirAttribute all = ir_constant_value(value);
  bool fits = all.ptr && mlirAttributeIsADenseElements(all) && mlirDenseElementsAttrIsSplat(all) &&
              element->parts == 1 && element_is_summable(element);
  return fits ? mlirDenseElementsAttrGetSplatValue(all) : mlirAttributeGetNull();
}

static Source *add_splat(Lowering *l, Tree *tree, Value value, Scalar element) {
  Source splat = {.kind = SOURCE_SPLAT, .splat = element};
  return values_get_shape(l, value, &splat.shape) ? add_source(l, tree, &splat) : NULL;
}

static Source *add_stored(Lowering *l, Tree *tree, Value value, bool is_in_table) {
  Buffer buffer;
  Placement placement;
  if (!values_get_shape(l, value, &buffer))
    return NULL;
  if (is_in_table && l->frame->place_tensor(l, value, &buffer, &placement))
    return add_memory(l, tree, &buffer, &placement, true);
  MlirAttribute repeated = repeated_number(value, &buffer.element);
  if (repeated.ptr)
    return add_splat(l, tree, value, scalar_of_constant(l->b, buffer.element.type, repeated));
  return values_get(l, value, &buffer) ? add_buffer(l, tree, &buffer) : NULL;
}

static void follow_slice(Builder *b, MlirOperation op, Source *operand) {
  Slice slice;
  upstream_read_slice(op, &slice);
  for (int d = 0, kept = 0; d < slice.rank; d++) {
    Coordinate *c = &operand->coordinates[d];
    *c = (Coordinate){.follows = slice.is_kept[d] ? kept++ : NO_PLACE,
                      .first = mixed_value(b, slice.offsets[d]),
                      .step = mixed_value(b, slice.strides[d])};
    c->is_whole = is_exactly(c->first, 0) && is_exactly(c->step, 1) &&
                  is_same(mixed_value(b, slice.sizes[d]), operand->shape.sizes[d]);
  }
}

static Source *add_view(Lowering *l, Tree *tree, MlirOperation op, bool is_in_table) {
  Source view = {.kind = ir_is(op, "tensor.extract_slice") ? SOURCE_MOVE : SOURCE_RESHAPE,
                 .operands = {grow(l, tree, ir_operand(op, 0), is_in_table)}};
  if (!view.operands[0] || ir_is(op, "tensor.cast"))
    return view.operands[0];
  if (!values_get_shape(l, ir_result(op), &view.shape))
    return NULL;
  if (view.kind == SOURCE_MOVE)
    follow_slice(l->b, op, view.operands[0]);
  else
    view.cuts = cuts_find(&view.shape, &view.operands[0]->shape);
  return add_source(l, tree, &view);
}

// The result's dimensions come first, and then the other loops, in their order.
static void place_loops(const Structured *op, int result_rank, int *out_places) {
  for (int loop = 0; loop < op->loops; loop++)
    out_places[loop] = NO_PLACE;
  for (int d = 0; d < result_rank; d++)
    out_places[structured_loop_of(op, op->inputs, d)] = d;
  for (int loop = 0, next = result_rank; loop < op->loops; loop++)
    if (out_places[loop] == NO_PLACE)
      out_places[loop] = next++;
}

// `extents` may be null for an elementwise op.
static Source *add_structured(Lowering *l, Tree *tree, Structured op, const Value *extents,
                              bool is_in_table) {
  Source made = {.kind = SOURCE_MAP};
  if (!values_get_shape(l, ir_result(op.op), &made.shape))
    return NULL;
  int *places = made.map.places, result_rank = made.shape.rank;
  op.loops = op.maps.ptr ? op.loops : result_rank;
  place_loops(&op, result_rank, places);
  for (int loop = 0; extents && loop < op.loops; loop++)
    if (places[loop] >= result_rank)
      made.shape.sizes[made.shape.rank++] = extents[loop];
  for (int i = 0; i < op.operands; i++) {
    if (!structured_has_tensor(&op, i) || !structured_reads(&op, i))
      continue;
    Source *operand = made.operands[i] = grow(l, tree, ir_operand(op.op, i), is_in_table);
    if (!operand)
      return NULL;
    for (int d = 0; d < operand->shape.rank; d++) {
      int loop = structured_loop_of(&op, i, d);
      operand->coordinates[d] = along(l->b, loop >= 0 ? places[loop] : NO_PLACE);
    }
  }
  int moved = op.loops == result_rank ? structured_moved_operand(&op) : -1;
  if (moved >= 0 && made.operands[moved]) {
    tree->rearranges = true;
    return add_source(
        l, tree,
        &(Source){.kind = SOURCE_MOVE, .shape = made.shape, .operands = {made.operands[moved]}});
  }
  lowering_mark_module(l, HAS_SCALAR_OPS);
  made.map.op = op;
  Source *source = add_source(l, tree, &made);
  if (source)
    source->map.body = body_create(l, &source->map.op);
  return source;
}

static Source *add_codes(Lowering *l, Tree *tree, MlirOperation op, bool is_in_table) {
  Builder *b = l->b;
  Source made = {.kind = SOURCE_CODES};
  if (!dequantize_decode(op, &made.codes.op) || !values_get_shape(l, ir_result(op), &made.shape))
    return NULL;
  int last = made.shape.rank - 1;
  for (int part = 0; part < QUANTISED_PARTS; part++) {
    Value given = made.codes.op.operands[part];
    Source *operand = made.operands[part] = given.ptr ? grow(l, tree, given, is_in_table) : NULL;
    if (given.ptr && !operand)
      return NULL;
    for (int d = 0; operand && d <= last; d++)
      operand->coordinates[d] = along(b, d < last ? d : NO_PLACE);
    if (operand && part == SCALES)
      made.codes.block = maximum(
          b, divide(b, made.shape.sizes[last], maximum(b, operand->shape.sizes[last], 1)), 1);
  }
  return add_source(l, tree, &made);
}

// A transposed row costs a cache line for each element, so storing pays sooner.
Value tree_stores_table(Lowering *l, const Plan *plan) {
  enum { TIMES_OVER = 4 };
  Builder *b = l->b;
  const Deferral *table = lowering_deferral(l, ir_producer(plan->op.operands[ROLE_DATA]));
  if (!table)
    return truth(b, false);
  Value read = multiply(b, plan_slices(b, plan), plan->row);
  return compare(b, divide(b, read, table->transposes ? 1 : TIMES_OVER), AT_LEAST,
                 buffer_count(b, &plan->operands[ROLE_DATA]));
}

static Source *add_table(Lowering *l, Tree *tree, const Plan *plan) {
  Value data = plan->op.operands[ROLE_DATA];
  const Deferral *deferral = lowering_deferral(l, ir_producer(data));
  if (deferral && tree->weight + deferral->weight > MOST_WEIGHT)
    return add_stored(l, tree, data, true);
  tree->weight += deferral ? deferral->weight : 0;
  return grow(l, tree, data, true);
}

// A bag's indices count as one dimension.
static void follow_plan(Builder *b, const Plan *plan, Source *gather) {
  Source *data = gather->operands[0], *indices = gather->operands[1];
  bool is_bag = op_has_bags(&plan->op);
  for (int d = 0; d < data->shape.rank; d++) {
    int place = is_bag && d > 0 ? d : plan->data_places[d];
    data->coordinates[d] = along(b, place);
    // `elements` may read less than all of a dimension.
    data->coordinates[d].is_whole =
        place != NO_PLACE &&
        (plan->digit_count == 0 || is_same(data->shape.sizes[d], gather->shape.sizes[place]));
  }
  if (op_has_window(&plan->op))
    data->coordinates[plan->axes.axis].follows = plan->window_place;
  for (int d = 0; d < indices->shape.rank; d++)
    indices->coordinates[d] = along(b, plan->index_places[d]);
}

static Value rows_ahead(Builder *b, const Plan *plan) {
  enum { AHEAD_BYTES = 8192, FARTHEST = 32 };
  return minimum(b, divide_up(b, number(b, AHEAD_BYTES), maximum(b, plan_row_bytes(b, plan), 1)),
                 FARTHEST);
}

static Source *add_gather(Lowering *l, Tree *tree, const Plan *plan, Source *data, int64_t order) {
  Buffer indices = plan->operands[ROLE_INDICES], taken = plan->gathered;
  if (op_has_bags(&plan->op)) {
    indices.rank = 1;
    indices.sizes[0] = taken.sizes[0] = plan->count;
  }
  Source made = {
      .kind = SOURCE_GATHER,
      .shape = taken,
      .operands = {data, data ? add_buffer(l, tree, &indices) : NULL},
      .gather = {.location = l->b->location, .order = order, .rows_ahead = rows_ahead(l->b, plan)}};
  Source *gather = made.operands[1] ? add_source(l, tree, &made) : NULL;
  if (!gather)
    return NULL;
  gather->gather.plan = malloc(sizeof *plan);
  if (!gather->gather.plan) {
    (void)FAIL_FOR_MEMORY(&l->error);
    return NULL;
  }
  *gather->gather.plan = *plan;
  follow_plan(l->b, plan, gather);
  return gather;
}

static Source *add_deferred_gather(Lowering *l, Tree *tree, MlirOperation op, int64_t order) {
  MlirOperation reader = l->op;
  MlirLocation location = l->b->location;
  Plan plan;
  l->op = op;
  l->b->location = mlirOperationGetLocation(op);
  if (!plan_create(l, PLAN_READS, &plan))
    return NULL;
  Value table = plan.op.operands[ROLE_DATA];
  bool stores = is_exactly(tree_stores_table(l, &plan), 1);
  Source *data = stores ? add_stored(l, tree, table, true) : add_table(l, tree, &plan);
  Source *gather = add_gather(l, tree, &plan, data, order);
  if (gather && l->options->explains) {
    Text text = {0};
    text_append(&text, "%s: read through by %s, because that is its only use",
                ir_name_text(op).chars, ir_name_text(reader).chars);
    shim_emit_remark(l->b->location, text.chars);
  }
  l->op = gather ? reader : op;
  l->b->location = location;
  return gather;
}

// Whether they can be read as the floats that they are. A GPU would need the matrix aligned.
static bool lie_as_floats(const Lowering *l, const JoinedBytes *joined) {
  MlirType type = type_of(joined->matrix);
  return !l->target->has_own_memory && !lowering_deferral(l, ir_producer(joined->matrix)) &&
         !mlirShapedTypeIsDynamicDim(type, 1) &&
         mlirShapedTypeGetDimSize(type, 1) % joined->count == 0 &&
         joined->column % joined->count == 0;
}

static Source *add_joined_bytes(Lowering *l, Tree *tree, Value floats, const JoinedBytes *joined) {
  Builder *b = l->b;
  Buffer matrix, shape;
  if (!values_get(l, joined->matrix, &matrix) || !values_get_shape(l, floats, &shape))
    return NULL;
  Placement placement = {
      .bytes = matrix.bytes,
      .access = {.offset = number(b, joined->column / joined->count),
                 .strides = {divide(b, matrix.sizes[1], joined->count), number(b, 1)}}};
  return add_memory(l, tree, &shape, &placement, true);
}

static Source *grow(Lowering *l, Tree *tree, Value value, bool is_in_table) {
  MlirOperation op = ir_producer(value);
  const Deferral *deferral = lowering_deferral(l, op);
  const Buffer *known = table_find(&l->buffers, value.ptr);
  Structured structured;
  if (!deferral || (known && known->bytes.ptr))
    return add_stored(l, tree, value, is_in_table);
  tree->weight += deferral->is_in_table ? 0 : deferral->weight;
  if (ir_is(op, "gather.dequantize"))
    return add_codes(l, tree, op, is_in_table);
  JoinedBytes joined;
  if (is_in_table && joined_bytes_decode(op, &joined) && lie_as_floats(l, &joined))
    return add_joined_bytes(l, tree, value, &joined);
  if (ir_in_dialect(op, "gather"))
    return add_deferred_gather(l, tree, op, deferral->order);
  if (ir_is(op, "tensor.splat"))
    return add_splat(l, tree, value, scalar_of_native(l->b, ir_operand(op, 0)));
  return structured_decode(op, &structured) ? add_structured(l, tree, structured, NULL, is_in_table)
                                            : add_view(l, tree, op, is_in_table);
}

bool tree_of_structured(Lowering *l, const Structured *op, const Value *extents, Tree *out_tree) {
  *out_tree = (Tree){.weight = choose_weight_of(op->op), .is_compact = truth(l->b, true)};
  return add_structured(l, out_tree, *op, extents, false);
}

bool tree_of_codes(Lowering *l, Tree *out_tree) {
  *out_tree = (Tree){.weight = choose_weight_of(l->op), .is_compact = truth(l->b, true)};
  return add_codes(l, out_tree, l->op, false);
}

bool tree_of_value(Lowering *l, Value value, Tree *out_tree) {
  *out_tree = (Tree){.is_compact = truth(l->b, true)};
  return grow(l, out_tree, value, true);
}

bool tree_of_plan(Lowering *l, const Plan *plan, Tree *out_tree) {
  *out_tree = (Tree){.is_compact = truth(l->b, true)};
  return add_gather(l, out_tree, plan, add_table(l, out_tree, plan), 0);
}

void tree_destroy(Tree *tree) {
  for (Source *source = tree->first, *next; source; source = next) {
    next = source->next;
    if (source->kind == SOURCE_MAP)
      body_destroy(&source->map.body);
    if (source->kind == SOURCE_GATHER)
      free(source->gather.plan);
    free(source);
  }
  *tree = (Tree){0};
}
