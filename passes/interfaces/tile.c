// A tile of a forward op is the same op on slices of its operands.
#include "dialect/types.h"
#include "passes/emit/scalars.h"
#include "passes/interfaces/insertion.h"
#include "passes/ops/assertions.h"

typedef struct {
  Builder *b;
  GatherOp op;
  ShapeRule rule;
  Value offsets[MAX_RANK], sizes[MAX_RANK]; // in the result
  bool is_whole[MAX_RANK];
} Tile;

// `places` gives the dimension of the result that each of the operand's runs along.
static void slice_operand(Tile *t, Role role, const int *places) {
  Value *operand = &t->op.operands[role];
  Window window = window_of_whole(t->b, *operand);
  bool is_whole = true;
  for (int d = 0; d < window.rank; d++) {
    int place = places[d];
    if (place == NO_PLACE || t->is_whole[place])
      continue;
    is_whole &= is_exactly(t->offsets[place], 0) && is_same(t->sizes[place], window.sizes[d]);
    window.offsets[d] = t->offsets[place];
    window.sizes[d] = t->sizes[place];
  }
  if (!is_whole)
    *operand = build_extract_slice(t->b, *operand, &window, (MlirType){0});
}

// A part of each window is a shorter window, of an axis that has as many.
static void shorten_windows(Tile *t, Value first, int64_t size) {
  Value *data = &t->op.operands[ROLE_DATA];
  int axis = t->rule.axes.axis;
  Window part = window_of_whole(t->b, *data);
  part.offsets[axis] = first;
  part.sizes[axis] = subtract(t->b, part.sizes[axis], t->op.window - size);
  *data = build_extract_slice(t->b, *data, &part, (MlirType){0});
  t->op.window = size;
}

// The size of a window is static, so a tile of any other size is cut from whole ones.
static MlirOperation cut_from_whole_windows(Tile *t, MlirOperation operation, int64_t *shape,
                                            MlirType tile_type) {
  int place = t->rule.window_place;
  shape[place] = t->op.window;
  MlirType type = mlirRankedTensorTypeGet(t->rule.gathered.rank, shape, ir_element_type(tile_type),
                                          mlirAttributeGetNull());
  Value whole = ir_result(build_gather_as(t->b, &t->op, &type, operation));
  Window part = window_of_whole(t->b, whole);
  part.offsets[place] = t->offsets[place];
  part.sizes[place] = t->sizes[place];
  Value cut = build_extract_slice(t->b, whole, &part, (MlirType){0});
  return ir_producer(build_cast(t->b, cut, tile_type));
}

static void slice_vector(Tile *t, Role role, Value from, Value count) {
  Window window = {.rank = 1, .offsets = {from}, .sizes = {count}, .strides = {number(t->b, 1)}};
  if (op_has(&t->op, role))
    t->op.operands[role] = build_extract_slice(t->b, t->op.operands[role], &window, (MlirType){0});
}

// Whatever the offsets hold, the tiles' indices cover all and stay inside. So a bad offset is bad
// in some tile too.
static Value first_index_of(Tile *t, Value bag, Value bags, Value count) {
  Builder *b = t->b;
  Value written = build_index(b, build_extract(b, t->op.operands[ROLE_OFFSETS], &bag));
  Value inside = minimum(b, maximum(b, written, 0), count);
  return choose(b, compare(b, bag, EQUAL, 0), number(b, 0),
                choose(b, compare(b, bag, EQUAL, bags), count, inside));
}

static void slice_ragged_bags(Tile *t, Value bags) {
  Builder *b = t->b;
  Value offsets = t->op.operands[ROLE_OFFSETS],
        count = build_dim(b, t->op.operands[ROLE_INDICES], 0);
  // A tile of no bags may start beyond the last.
  Value first_bag = minimum(b, t->offsets[0], bags), entries = add(b, t->sizes[0], 1);
  Value from = first_index_of(t, first_bag, bags, count);
  Value to = maximum(b, first_index_of(t, add(b, first_bag, t->sizes[0]), bags, count), from);
  slice_vector(t, ROLE_INDICES, from, subtract(b, to, from));
  slice_vector(t, ROLE_WEIGHTS, from, subtract(b, to, from));
  int64_t known;
  MlirOperation shifted =
      CREATE(b, "tensor.generate", .operands = {is_known(entries, &known) ? (Value){0} : entries},
             .type = type_of_sizes(1, &entries, int_type(b, 64)), .regions = 1);
  Builder body = *b;
  builder_move_to_end(&body, ir_first_block(shifted));
  Value bag = add(&body, first_bag, mlirBlockAddArgument(body.block, index_type(b), b->location));
  Value offset = subtract(&body, build_index(&body, build_extract(&body, offsets, &bag)), from);
  CREATE(&body, "tensor.yield", .operands = {resize(&body, offset, int_type(b, 64), true)});
  t->op.operands[ROLE_OFFSETS] = ir_result(shifted);
}

static void slice_bag(Tile *t, Value bags) {
  int data_places[MAX_RANK] = {NO_PLACE}, index_places[] = {0, NO_PLACE};
  for (int d = 1; d < MAX_RANK; d++)
    data_places[d] = d;
  slice_operand(t, ROLE_DATA, data_places);
  if (t->is_whole[0])
    return;
  if (op_has(&t->op, ROLE_OFFSETS)) {
    slice_ragged_bags(t, bags);
    return;
  }
  slice_operand(t, ROLE_INDICES, index_places);
  if (op_has(&t->op, ROLE_WEIGHTS))
    slice_operand(t, ROLE_WEIGHTS, index_places);
}

static bool read_op(MlirOperation operation, Tile *t, Error *error) {
  OpShapes shapes;
  op_decode(operation, &t->op);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_has(&t->op, role) && rank_of(t->op.operands[role]) == UNRANKED)
      return FAIL(error, "cannot be tiled with unranked %s; run --gather-infer-shapes, or cast it",
                  role_name(role));
  Value result = ir_result(operation);
  if (rank_of(result) == UNRANKED || mlirRankedTensorTypeGetEncoding(type_of(result)).ptr)
    return FAIL(error, "cannot be tiled unless its result is ranked and has no encoding; run "
                       "--gather-infer-shapes and then --gather-strip-bounds");
  Element element = element_of_value(result);
  if (element_quantised_dimension(&element) >= 0)
    return FAIL(error, "cannot be tiled, since a slice would need other scales in its type");
  sizes_read(operation, &t->op, false, &shapes);
  return rules_resolve_by_rank(&t->op, &shapes, &t->rule) ||
         FAIL(error, "cannot be tiled, since only the run tells its axis");
}

static Value value_of(Builder *b, TileNumber given) {
  return given.value.ptr ? given.value : number(b, given.constant);
}

static bool is_result_size(const Tile *t, Value size, int dimension, Value whole) {
  MlirOperation dim = ir_producer(size);
  Size of = t->rule.gathered.at[dimension];
  return is_same(size, whole) || (ir_is(dim, "tensor.dim") && of.plus == 0 &&
                                  mlirValueEqual(ir_operand(dim, 0), t->op.operands[of.of]) &&
                                  is_exactly(ir_operand(dim, 1), of.dimension));
}

MlirOperation tile_build(MlirOperation operation, intptr_t rank, const TileNumber *offsets,
                         const TileNumber *sizes, InsertionPoint at) {
  Builder b = builder_at(operation, at);
  Tile t = {.b = &b};
  Error error = {0};
  if (!read_op(operation, &t, &error) ||
      (rank != t.rule.gathered.rank && !FAIL(&error, "cannot have a tile of another rank"))) {
    ir_report(operation, &error);
    return (MlirOperation){0};
  }
  // The slices would agree even where the operands do not.
  Value gathered[MAX_RANK], whole[MAX_RANK];
  Shape declared = value_shape(ir_result(operation));
  assert_rule(&b, &t.op, &t.rule, gathered, whole);
  assert_shape(&b, whole, &declared);
  int64_t shape[MAX_RANK];
  for (int d = 0; d < rank; d++) {
    t.offsets[d] = value_of(&b, offsets[d]);
    t.sizes[d] = value_of(&b, sizes[d]);
    t.is_whole[d] = is_exactly(t.offsets[d], 0) && is_result_size(&t, t.sizes[d], d, whole[d]);
    shape[d] = sizes[d].value.ptr ? mlirShapedTypeGetDynamicSize() : sizes[d].constant;
  }
  if (op_has_bags(&t.op)) {
    slice_bag(&t, whole[0]);
  } else {
    slice_operand(&t, ROLE_DATA, t.rule.data_places);
    slice_operand(&t, ROLE_INDICES, t.rule.index_places);
  }
  MlirType type = mlirRankedTensorTypeGet(
      rank, shape, ir_element_type(type_of(ir_result(operation))), mlirAttributeGetNull());
  int place = t.rule.window_place;
  if (place != NO_PLACE && !t.is_whole[place]) {
    if (shape[place] < 1)
      return cut_from_whole_windows(&t, operation, shape, type);
    shorten_windows(&t, t.offsets[place], shape[place]);
  }
  return build_gather_as(&b, &t.op, &type, operation);
}
