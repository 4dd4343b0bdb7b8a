#include "passes/emit/control.h"

static int count_of(const Carried *carried) { return carried ? carried->count : 0; }

static void read_all(const Carried *carried, Value *out_values) {
  for (int i = 0; i < count_of(carried); i++)
    out_values[i] = *carried->variables[i];
}

// A loop also takes the carried values as its last operands.
static MlirOperation create_carrying(Builder *b, OpSpec spec, const Carried *carried,
                                     bool is_loop) {
  Value values[MAX_CARRIED];
  MlirType types[MAX_CARRIED];
  read_all(carried, values);
  for (int i = 0; i < count_of(carried); i++)
    types[i] = type_of(values[i]);
  spec.types = types;
  spec.type_count = count_of(carried);
  spec.more = values;
  spec.more_count = is_loop ? count_of(carried) : 0;
  return builder_create(b, &spec);
}

static void enter(Builder *b, MlirOperation op, int region, const Carried *arguments) {
  builder_move_to_end(b, mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region)));
  for (int i = 0; i < count_of(arguments); i++)
    *arguments->variables[i] =
        mlirBlockAddArgument(b->block, type_of(*arguments->variables[i]), b->location);
}

static void terminate(Builder *b, const char *name, Value condition, const Carried *carried) {
  Value values[MAX_CARRIED];
  read_all(carried, values);
  CREATE(b, name, .operands = {condition}, .more = values, .more_count = count_of(carried));
}

static void yield(Builder *b, const Carried *carried) {
  terminate(b, "scf.yield", (Value){0}, carried);
}

static void leave(Builder *b, MlirOperation op, const Carried *carried) {
  builder_move_after(b, op);
  for (int i = 0; i < count_of(carried); i++)
    *carried->variables[i] = mlirOperationGetResult(op, i);
}

// With the values that the variables had before the branch.
static void enter_else(Builder *b, const Branch *branch) {
  enter(b, branch->op, 1, NULL);
  for (int i = 0; i < count_of(branch->carried); i++)
    *branch->carried->variables[i] = branch->before[i];
}

Loop loop_begin(Builder *b, Value from, Value to, Value step, Carried *carried) {
  int64_t first, end, stride;
  if (is_known(from, &first) && is_known(to, &end) && is_known(step, &stride) &&
      end - first <= stride)
    return (Loop){.i = end > first ? from : (Value){0}};
  OpSpec spec = {.name = "scf.for", .operands = {from, to, step}, .regions = 1};
  Loop loop = {.op = create_carrying(b, spec, carried, true), .carried = carried};
  loop.i = mlirBlockAddArgument(ir_first_block(loop.op), type_of(from), b->location);
  enter(b, loop.op, 0, carried);
  return loop;
}

void loop_end(Builder *b, Loop *loop) {
  if (loop->op.ptr) {
    yield(b, loop->carried);
    leave(b, loop->op, loop->carried);
  }
  loop->i.ptr = NULL;
}

Loop while_begin(Builder *b, Carried *carried) {
  OpSpec spec = {.name = "scf.while", .regions = 2};
  Loop loop = {.op = create_carrying(b, spec, carried, true), .carried = carried};
  enter(b, loop.op, 0, carried);
  return loop;
}

void while_test(Builder *b, Loop *loop, Value condition) {
  terminate(b, "scf.condition", condition, loop->carried);
  enter(b, loop->op, 1, loop->carried);
}

void while_end(Builder *b, Loop *loop) { loop_end(b, loop); }

Branch branch_begin(Builder *b, Value condition, Carried *carried) {
  int64_t known;
  if (is_known(condition, &known))
    return (Branch){.is_open = known != 0};
  Branch branch = {.is_open = true, .carried = carried};
  read_all(carried, branch.before);
  branch.op = create_carrying(b, (OpSpec){.name = "scf.if", .operands = {condition}, .regions = 2},
                              carried, false);
  enter(b, branch.op, 0, NULL);
  return branch;
}

void branch_end(Builder *b, Branch *branch) {
  branch->is_open = false;
  if (!branch->op.ptr)
    return;
  yield(b, branch->carried);
  enter_else(b, branch);
  if (count_of(branch->carried))
    yield(b, branch->carried);
  else
    erase_block(b->block);
  leave(b, branch->op, branch->carried);
}

Fork fork_begin(Builder *b, Value condition, Carried *carried) {
  Fork fork = {branch_begin(b, condition, carried), !is_exactly(condition, 0)};
  fork.branch.is_open = true;
  return fork;
}

void fork_next(Builder *b, Fork *fork) {
  Branch *branch = &fork->branch;
  branch->is_open = branch->op.ptr && fork->is_true;
  fork->is_true = false;
  if (!branch->op.ptr)
    return;
  yield(b, branch->carried);
  if (!branch->is_open) {
    leave(b, branch->op, branch->carried);
    return;
  }
  enter_else(b, branch);
}

Value load(Builder *b, Value memref, Value position, int64_t lanes) {
  return BUILD(b, lanes ? "vector.load" : "memref.load", .operands = {memref, position},
               .type = vector_type(lanes, ir_element_type(type_of(memref))));
}

void store(Builder *b, Value value, Value memref, Value position) {
  bool is_element = mlirTypeEqual(type_of(value), ir_element_type(type_of(memref)));
  CREATE(b, is_element ? "memref.store" : "vector.store", .operands = {value, memref, position});
}

Value load_some(Builder *b, Value memref, Value position, int64_t lanes, Value count) {
  MlirType type = vector_type(lanes, ir_element_type(type_of(memref)));
  int64_t known;
  if (is_known(count, &known) && (known <= 0 || known >= lanes))
    return known <= 0 ? constant(b, type, 0) : load(b, memref, position, lanes);
  count = minimum(b, maximum(b, count, number(b, 0)), lanes);
  Value mask = compare(b, lane_numbers(b, vector_type(lanes, int_type(b, 8))), LESS,
                       resize(b, count, int_type(b, 8), true));
  return BUILD(b, "vector.maskedload", .type = type,
               .operands = {memref, position, mask, constant(b, type, 0)});
}

void store_streaming(Builder *b, Value value, Value memref, Value position) {
  MlirType element = ir_element_type(type_of(value));
  int64_t bits =
      mlirTypeIsAFloat(element) ? mlirFloatTypeGetWidth(element) : mlirIntegerTypeGetWidth(element);
  CREATE(b, "vector.store", .operands = {value, memref, position},
         .attributes = {{"nontemporal", mlirBoolAttrGet(b->context, true)},
                        {"alignment", i64_attribute(b, lanes_of(type_of(value)) * bits / 8)}});
}

void prefetch(Builder *b, Value memref, Value position, Prefetch level) {
  CREATE(b, "memref.prefetch", .operands = {memref, position},
         .attributes = {{"isWrite", mlirBoolAttrGet(b->context, false)},
                        {"localityHint", i32_attribute(b, level)},
                        {"isDataCache", mlirBoolAttrGet(b->context, true)}});
}

Value stack_array(Builder *b, MlirType element, int64_t count) {
  enum { ALIGNMENT = 64 };
  return BUILD(b, "memref.alloca",
               .attributes = {SEGMENTS(b, 0, 0), {"alignment", i64_attribute(b, ALIGNMENT)}},
               .type = mlirMemRefTypeContiguousGet(element, 1, &count, mlirAttributeGetNull()));
}

Value address_of(Builder *b, Value memref) {
  return BUILD(b, "memref.extract_aligned_pointer_as_index", .operands = {memref},
               .type = index_type(b));
}

Value view(Builder *b, Value bytes, MlirType element, Value count) {
  if (mlirTypeEqual(element, int_type(b, 8)))
    return bytes;
  return BUILD(b, "memref.view", .operands = {bytes, number(b, 0), count},
               .type = memref_type(element));
}

Value view_from(Builder *b, Value bytes, Value skipped) {
  if (is_exactly(skipped, 0))
    return bytes;
  Value size = BUILD(b, "memref.dim", .operands = {bytes, number(b, 0)}, .type = index_type(b));
  return BUILD(b, "memref.view", .operands = {bytes, skipped, subtract(b, size, skipped)},
               .type = type_of(bytes));
}
