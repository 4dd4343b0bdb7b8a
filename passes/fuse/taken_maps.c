#include "passes/fuse/taken_maps.h"

#include "dialect/types.h"
#include "passes/ops/assertions.h"
#include "passes/ops/structured.h"

#include <mlir-c/AffineMap.h>

enum { ABSENT_HERE = -1, TWICE = -2 };

typedef struct {
  const Taking *t;
  Structured op;
  int rank, index_rank, axis_loop;
  int places[MAX_RANK]; // the result's dimension for each loop
} Map;

Value taking_apply(const Taking *t, Value table, int axis, OutOfRange out_of_range) {
  GatherOp op = t->op;
  op.operands[ROLE_DATA] = table;
  op.axis = axis;
  op.batch_dims = 0;
  op.out_of_range = out_of_range;
  MlirOperation made = build_gather_inferred(t->b, &op, NULL);
  return made.ptr ? ir_result(made) : (Value){0};
}

bool taken_maps_knows(MlirOperation producer) {
  Structured op;
  if (!producer.ptr || !structured_decode(producer, &op) || !structured_is_elementwise(&op))
    return false;
  FOR_EACH_OP_UNDER(inner, producer)
  if (ir_is(inner, "linalg.index"))
    return false;
  for (int i = 0; i < op.operands; i++) {
    Value operand = ir_operand(producer, i);
    if (structured_has_tensor(&op, i) &&
        (rank_of(operand) == UNRANKED || mlirRankedTensorTypeGetEncoding(type_of(operand)).ptr ||
         element_of_value(operand).kind == ELEMENT_QUANTISED))
      return false;
  }
  return true;
}

static bool is_read(const Map *m, int operand) {
  return structured_has_tensor(&m->op, operand) && structured_reads(&m->op, operand);
}

static int axis_of(const Map *m, int operand) {
  int found = ABSENT_HERE;
  for (int d = 0; is_read(m, operand) && d < rank_of(ir_operand(m->op.op, operand)); d++)
    if (structured_loop_of(&m->op, operand, d) == m->axis_loop)
      found = found == ABSENT_HERE ? d : TWICE;
  return found;
}

static Map read_map(const Taking *t) {
  Map m = {.t = t,
           .rank = rank_of(ir_result(t->producer)),
           .index_rank = rank_of(t->op.operands[ROLE_INDICES])};
  structured_decode(t->producer, &m.op);
  for (int d = 0; d < m.rank; d++)
    m.places[structured_loop_of(&m.op, m.op.inputs, d)] = d;
  m.axis_loop = structured_loop_of(&m.op, m.op.inputs, t->axis);
  return m;
}

static Taking taking_of_operand(const Map *m, int operand) {
  Taking inner = *m->t;
  inner.producer = ir_producer(ir_operand(m->op.op, operand));
  inner.axis = axis_of(m, operand);
  return inner;
}

static bool is_splat(MlirOperation op) {
  MlirAttribute all =
      ir_is(op, "arith.constant") ? ir_attribute(op, "value") : mlirAttributeGetNull();
  MlirType element = all.ptr ? ir_element_type(mlirAttributeGetType(all)) : (MlirType){0};
  return ir_is(op, "tensor.splat") ||
         (all.ptr && mlirAttributeIsADenseElements(all) && mlirDenseElementsAttrIsSplat(all) &&
          (mlirTypeIsAFloat(element) ||
           (mlirTypeIsAInteger(element) && mlirIntegerTypeIsSignless(element))));
}

// Such an operand, as a scale or a bias, is made anew for the taken rows, and needs no take.
static bool is_the_same_in_all_rows(const Map *m, int operand) {
  Taking inner = taking_of_operand(m, operand);
  if (!taken_maps_knows(inner.producer))
    return is_splat(inner.producer);
  Map map = read_map(&inner);
  for (int i = 0; i < map.op.operands; i++)
    if (axis_of(&map, i) != ABSENT_HERE)
      return false;
  return true;
}

// An op checks no index if its result is empty. So a take of this operand checks them just as the
// whole does only if the dimensions that it lacks cannot be empty, nor its own others.
static bool is_empty_with_the_whole(const Map *m, int operand) {
  Value tensor = ir_operand(m->op.op, operand);
  Shape whole = type_shape(type_of(ir_result(m->op.op))), own = type_shape(type_of(tensor));
  for (int d = 0; d < own.rank; d++) {
    int loop = structured_loop_of(&m->op, operand, d);
    if (loop < 0 && own.dims[d].low == 0)
      return false;
    if (loop >= 0)
      whole.dims[m->places[loop]].low = 1;
  }
  return shape_product(&whole, 0, whole.rank).low > 0;
}

static bool keeps_zeros(const Map *m) {
  static const char *const CASTS[] = {"arith.extf",   "arith.truncf", "arith.extsi",
                                      "arith.extui",  "arith.trunci", "arith.sitofp",
                                      "arith.uitofp", "arith.bitcast"};
  Element from = element_of_value(ir_operand(m->op.op, 0)),
          to = element_of_value(ir_result(m->op.op));
  for (int i = 0; i < COUNT_OF(CASTS); i++)
    if (ir_is(m->op.op, CASTS[i]))
      return element_is_summable(&from) && element_is_summable(&to);
  return structured_moved_operand(&m->op) >= 0;
}

static bool keeps_result_and_errors(const Map *m) {
  OutOfRange rule = m->t->op.out_of_range;
  bool one_checks = false;
  for (int i = 0; i < m->op.operands; i++) {
    int axis = axis_of(m, i);
    if (axis == TWICE || (axis >= 0 && rule == RANGE_CLAMP && !is_empty_with_the_whole(m, i)))
      return false;
    one_checks |= axis >= 0 && !is_the_same_in_all_rows(m, i) &&
                  (rule == RANGE_ZERO || is_empty_with_the_whole(m, i));
    if (is_read(m, i) && rank_of(ir_operand(m->op.op, i)) - 1 + m->index_rank > MAX_RANK)
      return false;
  }
  return one_checks && (rule != RANGE_ZERO || keeps_zeros(m));
}

// The takes would hide it if the operands differed. Gives the result's sizes.
static void assert_sizes(const Map *m, Value *out_sizes) {
  Builder *b = m->t->b;
  for (int d = 0; d < m->rank; d++)
    out_sizes[d].ptr = NULL;
  for (int i = 0; i < m->op.operands; i++) {
    Value operand = ir_operand(m->op.op, i);
    for (int d = 0; structured_has_tensor(&m->op, i) && d < rank_of(operand); d++) {
      int loop = structured_loop_of(&m->op, i, d);
      if (loop < 0)
        continue;
      Value size = build_dim(b, operand, d), *first = &out_sizes[m->places[loop]];
      if (first->ptr)
        assert_that(b, compare(b, size, EQUAL, *first),
                    "the operands of the table's op differ in shape");
      else
        *first = size;
    }
  }
}

// Gives the rank.
static int taken_sizes(const Taking *t, int rank, const Value *table_sizes, Value *out_sizes) {
  int count = 0;
  for (int d = 0; d < rank; d++)
    if (d == t->axis)
      count += build_sizes(t->b, t->op.operands[ROLE_INDICES], out_sizes + count);
    else
      out_sizes[count++] = table_sizes[d];
  return count;
}

static Value build_map(const Map *m);

static Value build_anew(const Taking *t) {
  if (!is_splat(t->producer)) {
    Map map = read_map(t);
    return build_map(&map);
  }
  Value table_sizes[MAX_RANK], sizes[MAX_RANK];
  int rank = build_sizes(t->b, ir_result(t->producer), table_sizes);
  Value scalar =
      ir_is(t->producer, "tensor.splat")
          ? ir_operand(t->producer, 0)
          : constant_of(t->b,
                        mlirDenseElementsAttrGetSplatValue(ir_attribute(t->producer, "value")));
  return build_splat(t->b, taken_sizes(t, rank, table_sizes, sizes), sizes, scalar);
}

static Value take_operand(const Map *m, int operand, const Value *earlier) {
  Value table = ir_operand(m->op.op, operand);
  int axis = axis_of(m, operand);
  for (int i = 0; i < operand && axis >= 0; i++)
    if (mlirValueEqual(ir_operand(m->op.op, i), table) && axis_of(m, i) == axis)
      return earlier[i];
  if (axis >= 0 && is_the_same_in_all_rows(m, operand)) {
    Taking inner = taking_of_operand(m, operand);
    return build_anew(&inner);
  }
  return axis < 0 ? table
                  : taking_apply(m->t, table, axis,
                                 is_empty_with_the_whole(m, operand) ? m->t->op.out_of_range
                                                                     : RANGE_ZERO);
}

// The new loops are the new result's dimensions.
static MlirAttribute taken_map(const Map *m, int operand) {
  MlirContext context = m->t->b->context;
  MlirAffineExpr results[MAX_RANK];
  int count = 0, axis = m->t->axis;
  for (int d = 0;
       structured_has_tensor(&m->op, operand) && d < rank_of(ir_operand(m->op.op, operand)); d++) {
    int loop = structured_loop_of(&m->op, operand, d), place = loop < 0 ? 0 : m->places[loop];
    for (int i = 0; i < (loop == m->axis_loop ? m->index_rank : 1); i++)
      results[count++] =
          loop < 0 ? mlirAffineConstantExprGet(context, 0)
                   : mlirAffineDimExprGet(context, place + (place > axis ? m->index_rank - 1 : i));
  }
  return mlirAffineMapAttrGet(
      mlirAffineMapGet(context, m->rank - 1 + m->index_rank, 0, count, results));
}

// An input that is not read is left out.
static Value build_generic(const Map *m, const Value *taken, Value empty) {
  Builder *b = m->t->b;
  Value operands[MAX_STRUCTURED_OPERANDS] = {0};
  MlirAttribute maps[MAX_STRUCTURED_OPERANDS], kinds[MAX_RANK];
  MlirOperation copy = mlirOperationClone(m->op.op);
  MlirBlock body = ir_first_block(copy);
  int count = 0;
  for (int i = 0; i < m->op.operands; i++) {
    if (i < m->op.inputs && !structured_reads(&m->op, i)) {
      mlirBlockEraseArgument(body, count);
      continue;
    }
    operands[count] = i == m->op.inputs && !is_read(m, i) ? empty : taken[i];
    maps[count++] = taken_map(m, i);
  }
  for (int loop = 0; loop < rank_of(empty); loop++)
    kinds[loop] = mlirAttributeParseGet(b->context, ir_string("#linalg.iterator_type<parallel>"));
  MlirOperation generic = CREATE(
      b, "linalg.generic", .more = operands, .more_count = count,
      .type = type_of(is_read(m, m->op.inputs) ? taken[m->op.inputs] : empty), .regions = 1,
      .attributes = {SEGMENTS(b, count - 1, 1),
                     {"indexing_maps", mlirArrayAttrGet(b->context, count, maps)},
                     {"iterator_types", mlirArrayAttrGet(b->context, rank_of(empty), kinds)}});
  mlirRegionTakeBody(mlirOperationGetFirstRegion(generic), mlirOperationGetFirstRegion(copy));
  mlirOperationDestroy(copy);
  return ir_result(generic);
}

static Value build_arithmetic(const Map *m, const Value *taken) {
  MlirOperation copy = mlirOperationClone(m->op.op);
  Shape shape = type_shape(type_of(taken[m->op.operands - 1]));
  for (int i = 0; i < m->op.operands; i++)
    mlirOperationSetOperand(
        copy, i,
        structured_has_tensor(&m->op, i)
            ? build_cast(m->t->b, taken[i],
                         type_of_shape(&shape, ir_element_type(type_of(taken[i]))))
            : taken[i]);
  mlirValueSetType(ir_result(copy),
                   type_of_shape(&shape, ir_element_type(type_of(ir_result(copy)))));
  builder_insert(m->t->b, copy);
  return ir_result(copy);
}

static Value build_map(const Map *m) {
  Value table_sizes[MAX_RANK], sizes[MAX_RANK], taken[MAX_STRUCTURED_OPERANDS] = {0};
  assert_sizes(m, table_sizes);
  for (int i = 0; i < m->op.operands; i++)
    taken[i] = take_operand(m, i, taken);
  if (!m->op.maps.ptr)
    return build_arithmetic(m, taken);
  int rank = taken_sizes(m->t, m->rank, table_sizes, sizes);
  return build_generic(
      m, taken, build_empty(m->t->b, rank, sizes, ir_element_type(type_of(ir_result(m->op.op)))));
}

Value taken_maps_build(const Taking *t) {
  Map m = read_map(t);
  return keeps_result_and_errors(&m) ? build_map(&m) : (Value){0};
}
