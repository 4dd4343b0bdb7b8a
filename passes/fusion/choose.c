// Each block is read backwards, so that an op's readers are settled before it.
#include "passes/fusion/choose.h"

#include "dialect/shim.h"
#include "passes/emit/tensors.h"
#include "passes/ops/joined_bytes.h"
#include "passes/ops/scaling.h"
#include "passes/ops/sizes.h"
#include "passes/ops/structured.h"
#include "passes/target/target.h"

// An op whose kernel may compute its operands.
typedef struct Reader {
  int64_t order;
  struct Reader *root; // whose kernel it is in
  int weight;          // of a root's whole kernel
  bool repeats;        // the kernel computes an element of it more than once
  bool skips;          // or some not at all
} Reader;

typedef struct {
  Lowering *l;
  Table readers; // by op
  int64_t next_order;
} Choosing;

// Wider numbers move word by word.
static bool fits_a_register(Value value) {
  Element element = element_of_value(value);
  return element.kind != ELEMENT_OPAQUE && element.part_bytes <= (int)sizeof(int64_t);
}

bool nests_can_read(const GatherOp *op) {
  return !op_has(op, ROLE_GRAD) && !op_has(op, ROLE_AXIS) &&
         fits_a_register(op->operands[ROLE_DATA]);
}

static bool is_view(MlirOperation op) {
  return ir_is(op, "tensor.cast") || ir_is(op, "tensor.reshape") ||
         ir_is(op, "tensor.expand_shape") || ir_is(op, "tensor.collapse_shape") ||
         ir_is(op, "tensor.extract_slice");
}

static bool is_map(MlirOperation op) {
  Structured structured;
  return ir_is(op, "gather.dequantize") ||
         (structured_decode(op, &structured) && structured_is_elementwise(&structured));
}

static bool is_plain_copy(MlirOperation op) {
  GatherOp gather;
  return op_decode(op, &gather) && nests_can_read(&gather) && op_copies(&gather) &&
         element_of_value(ir_result(op)).kind != ELEMENT_QUANTISED;
}

// A Vulkan device may bind few buffers to a kernel, so each further tensor weighs more.
int choose_weight_of(MlirOperation op) {
  enum { FURTHER_TENSOR = 10 };
  Structured structured;
  bool is_structured = structured_decode(op, &structured);
  int weight = 0, tensors = 0;
  for (int i = 0; i < mlirOperationGetNumOperands(op); i++) {
    Value operand = ir_operand(op, i);
    int rank = rank_of(operand) == UNRANKED ? MAX_RANK : rank_of(operand);
    if (!mlirTypeIsATensor(type_of(operand)))
      weight++;
    else if (!is_structured || structured_reads(&structured, i))
      weight += rank + 2 + (tensors++ ? FURTHER_TENSOR : 0);
  }
  FOR_EACH_OP_UNDER(inner, op)
  weight++;
  return weight;
}

static bool reads_only_the_shape(MlirOpOperand use) {
  MlirOperation user = mlirOpOperandGetOwner(use);
  int operand = (int)mlirOpOperandGetOperandNumber(use);
  GatherOp gather;
  Structured structured;
  if (op_decode(user, &gather))
    return op_has(&gather, ROLE_GRAD) && operand == ROLE_DATA && !gather.accumulates;
  if (structured_decode(user, &structured) && structured_is_nest(&structured))
    return !structured_reads(&structured, operand);
  return ir_is(user, "tensor.dim") || ir_is(user, "tensor.rank") || ir_is(user, "shape.shape_of");
}

static bool is_table_use(const Lowering *l, MlirOpOperand use) {
  MlirOperation user = mlirOpOperandGetOwner(use);
  const Deferral *deferral = lowering_deferral(l, user);
  bool is_first = mlirOpOperandGetOperandNumber(use) == 0;
  if (deferral && deferral->is_in_table)
    return (is_first || !is_view(user)) && !reads_only_the_shape(use);
  GatherOp gather;
  return is_first && op_decode(user, &gather) && nests_can_read(&gather);
}

bool is_read_as_table(const Lowering *l, Value value) {
  FOR_EACH_USE(use, value)
    if (is_table_use(l, use))
      return true;
  return false;
}

static bool is_only_read_as_table(const Lowering *l, Value value) {
  FOR_EACH_USE(use, value)
    if (!is_table_use(l, use) && !reads_only_the_shape(use))
      return false;
  return is_read_as_table(l, value);
}

// Null unless there is exactly one.
static MlirOpOperand only_reading_use(Value value) {
  MlirOpOperand found = {0};
  FOR_EACH_USE(use, value) {
    if (reads_only_the_shape(use))
      continue;
    if (found.ptr)
      return (MlirOpOperand){0};
    found = use;
  }
  return found;
}

// The loop of the result's last dimension, or -1.
static int column_loop(const Structured *op) {
  int rank = structured_result_rank(op);
  return rank > 0 ? structured_loop_of(op, op->inputs, rank - 1) : -1;
}

// Whether an operand follows that loop with another dimension than its own last.
static bool transposes(MlirOperation operation) {
  Structured op;
  if (!structured_decode(operation, &op) || !op.maps.ptr || column_loop(&op) < 0)
    return false;
  for (int i = 0; i < op.inputs; i++)
    for (int d = 0; d + 1 < rank_of(ir_operand(operation, i)); d++)
      if (structured_loop_of(&op, i, d) == column_loop(&op))
        return true;
  return false;
}

static void note_how_it_reads(MlirOperation user, int operand, Reader *reader) {
  Structured op;
  reader->skips |= ir_is(user, "tensor.extract_slice");
  if (!structured_decode(user, &op) || !op.maps.ptr)
    return;
  MlirType type = type_of(ir_operand(user, operand));
  uint64_t followed = 0;
  for (int d = 0; d < mlirShapedTypeGetRank(type); d++) {
    int loop = structured_loop_of(&op, operand, d);
    reader->skips |= loop < 0 ? mlirShapedTypeGetDimSize(type, d) != 1 : followed >> loop & 1;
    followed |= loop < 0 ? 0 : (uint64_t)1 << loop;
  }
  // What is the same in all columns is computed once for them, if theirs is the innermost loop.
  if (column_loop(&op) >= 0 && !transposes(user))
    followed |= (uint64_t)1 << column_loop(&op);
  // A reduction reads its start once.
  reader->repeats |= operand < op.inputs && __builtin_popcountll(followed) < op.loops;
}

static bool only_moves_rows(MlirOperation op) {
  Structured map;
  return is_view(op) || ir_is(op, "tensor.splat") ||
         (structured_decode(op, &map) && structured_moved_operand(&map) >= 0 && !transposes(op));
}

// Then reading its result again costs no more than reading a stored copy.
static bool takes_stored_rows(MlirOperation operation) {
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  op_decode(operation, &op);
  sizes_read(operation, &op, false, &shapes);
  MlirOperation table = ir_producer(op.operands[ROLE_DATA]);
  for (int steps = 0; is_view(table) && steps < LONGEST_LOOK_BACK; steps++)
    table = ir_producer(ir_operand(table, 0));
  return !(table.ptr && is_map(table)) && rules_resolve(&op, &shapes, &rule) &&
         rule.gathered.rank > 0 && rule.gathered.at[rule.gathered.rank - 1].of == ROLE_DATA;
}

// Then its reader's innermost loop would divide, or jump through memory.
static bool changes_the_last_dimension(MlirOperation op) {
  int ends[MAX_RANK];
  if (ir_is(op, "tensor.collapse_shape")) {
    int rank = upstream_read_groups(op, ends);
    return rank > 0 && ends[rank - 1] - (rank > 1 ? ends[rank - 2] : 0) > 1;
  }
  return ir_is(op, "tensor.reshape");
}

static bool is_worth_fusing(MlirOperation op, const Reader *place) {
  if (is_view(op))
    return !changes_the_last_dimension(op);
  // A gather must meet each of its indices.
  if (is_plain_copy(op))
    return !place->skips && (!place->repeats || takes_stored_rows(op));
  return !place->repeats || only_moves_rows(op);
}

static bool can_fail_on_elements(MlirOperation op) {
  GatherOp gather;
  if (op_decode(op, &gather))
    return gather.out_of_range != RANGE_ZERO || op_has(&gather, ROLE_OFFSETS);
  Structured structured;
  return ir_is(op, "cf.assert") ||
         (ir_first_block(op).ptr &&
          !(structured_decode(op, &structured) && structured_is_nest(&structured)));
}

// A bad index is found when the root runs. Errors keep their order only if no later op that can
// fail runs before that.
static bool find_place(Choosing *c, MlirOperation op, int64_t first_failure, Reader *out_place) {
  MlirOpOperand use = only_reading_use(ir_result(op));
  MlirOperation user = use.ptr ? mlirOpOperandGetOwner(use) : (MlirOperation){0};
  const Reader *reader = user.ptr ? table_find(&c->readers, user.ptr) : NULL;
  int operand = use.ptr ? (int)mlirOpOperandGetOperandNumber(use) : 0;
  if (!reader || !mlirBlockEqual(mlirOperationGetBlock(user), mlirOperationGetBlock(op)) ||
      (is_view(user) && operand > 0))
    return false;
  *out_place = *reader;
  note_how_it_reads(user, operand, out_place);
  return is_worth_fusing(op, out_place) &&
         reader->root->weight + choose_weight_of(op) <= MOST_WEIGHT &&
         (!can_fail_on_elements(op) || reader->root->order <= first_failure);
}

static void defer(Choosing *c, MlirOperation op, bool is_in_table, int64_t order) {
  *(Deferral *)lowering_record(c->l, &c->l->deferred, op.ptr) =
      (Deferral){.is_active = true, .is_in_table = is_in_table, .order = order};
}

static bool adds_slices(MlirOperation operation) {
  GatherOp op;
  return op_decode(operation, &op) &&
         (op.kind->action == ACTION_GRADIENT || op.kind->action == ACTION_SPARSE_GRADIENT);
}

// The gradient's own kernel multiplies.
static bool scales_a_gradient(MlirOperation op) {
  Scaling scaling;
  MlirOpOperand use =
      scaling_decode(op, &scaling) ? only_reading_use(ir_result(op)) : (MlirOpOperand){0};
  return use.ptr && mlirOpOperandGetOperandNumber(use) == ROLE_GRAD &&
         adds_slices(mlirOpOperandGetOwner(use));
}

static bool is_the_factor_of_a_gradient(MlirOperation op) {
  Scaling scaling;
  if (!ir_is(op, "tensor.splat"))
    return false;
  MlirOpOperand use = only_reading_use(ir_result(op));
  return use.ptr && scales_a_gradient(mlirOpOperandGetOwner(use)) &&
         scaling_decode(mlirOpOperandGetOwner(use), &scaling) &&
         mlirValueEqual(scaling.splat, ir_result(op));
}

// A weighted term must be rounded as a stored one would be, which only these types' products are.
static bool spreads_into_a_gradient(const Lowering *l, MlirOperation operation) {
  GatherOp spread, gradient;
  if (l->target->has_own_memory || !op_decode(operation, &spread) ||
      spread.kind->action != ACTION_SPREAD)
    return false;
  MlirType element = ir_element_type(type_of(ir_result(operation)));
  MlirOpOperand use = only_reading_use(ir_result(operation));
  if (use.ptr && scales_a_gradient(mlirOpOperandGetOwner(use)))
    use = only_reading_use(ir_result(mlirOpOperandGetOwner(use)));
  MlirOperation user = use.ptr ? mlirOpOperandGetOwner(use) : (MlirOperation){0};
  return (ir_is(user, "gather.take_grad") || ir_is(user, "gather.sparse_grad")) &&
         mlirOpOperandGetOperandNumber(use) == ROLE_GRAD && op_decode(user, &gradient) &&
         gradient.axis == 0 && gradient.batch_dims == 0 &&
         mlirValueEqual(gradient.operands[ROLE_INDICES], spread.operands[ROLE_INDICES]) &&
         mlirBlockEqual(mlirOperationGetBlock(user), mlirOperationGetBlock(operation)) &&
         (!op_has(&spread, ROLE_WEIGHTS) || mlirTypeIsAF32(element) || mlirTypeIsAF64(element));
}

// Gives the order of the op whose kernel computes this one.
static int64_t settle(Choosing *c, MlirOperation op, int64_t first_failure) {
  int64_t order = c->next_order--;
  bool is_gather = is_plain_copy(op);
  bool may_wait = is_gather || ((is_view(op) || is_map(op) || ir_is(op, "tensor.splat")) &&
                                fits_a_register(ir_result(op)));
  Structured structured;
  Reader place;
  if (scales_a_gradient(op) || is_the_factor_of_a_gradient(op) ||
      spreads_into_a_gradient(c->l, op)) {
    defer(c, op, false, order);
  } else if (may_wait && !is_gather && is_only_read_as_table(c->l, ir_result(op))) {
    defer(c, op, true, order);
  } else if (may_wait && find_place(c, op, first_failure, &place)) {
    defer(c, op, false, order);
    place.root->weight += choose_weight_of(op);
    if (!is_gather)
      *(Reader *)lowering_record(c->l, &c->readers, op.ptr) = place;
    return place.root->order;
  } else if (is_map(op) ||
             (structured_decode(op, &structured) && structured_is_nest(&structured))) {
    Reader *root = lowering_record(c->l, &c->readers, op.ptr);
    *root = (Reader){.order = order, .root = root, .weight = choose_weight_of(op)};
  }
  return order;
}

static void choose_under(Choosing *c, MlirOperation root) {
  FOR_EACH_BLOCK(block, root) {
    int64_t first_failure = INT64_MAX;
    for (MlirOperation op = shim_last_op(block); op.ptr; op = shim_previous_op(op)) {
      if (!ir_in_dialect(op, "linalg"))
        choose_under(c, op);
      int64_t runs_at = settle(c, op, first_failure);
      if (can_fail_on_elements(op))
        first_failure = min64(first_failure, runs_at);
    }
  }
}

// A table's op is emitted once for each way that leads to it, so a heavy one is stored after all.
static void weigh_tables(Lowering *l) {
  FOR_EACH_OP_UNDER(op, l->function) {
    Deferral *deferral = lowering_deferral(l, op);
    if (!deferral)
      continue;
    deferral->weight = choose_weight_of(op);
    deferral->transposes = transposes(op);
    // All of its bytes come from one tensor.
    JoinedBytes joined;
    if (joined_bytes_decode(op, &joined) && !lowering_deferral(l, ir_producer(joined.matrix))) {
      deferral->weight = choose_weight_of(ir_producer(ir_operand(op, 0)));
      continue;
    }
    for (intptr_t i = 0; deferral->is_in_table && i < mlirOperationGetNumOperands(op); i++) {
      const Deferral *operand = lowering_deferral(l, ir_producer(ir_operand(op, i)));
      deferral->weight += operand ? operand->weight : 0;
      deferral->transposes |= operand && operand->transposes;
    }
    deferral->is_active = !deferral->is_in_table || deferral->weight <= MOST_WEIGHT / 2;
  }
}

void choose_deferred_ops(Lowering *l) {
  Choosing c = {.l = l, .readers = TABLE_OF(Reader)};
  choose_under(&c, l->function);
  table_destroy(&c.readers, NULL);
  weigh_tables(l);
}
