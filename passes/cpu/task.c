#include "passes/cpu/task.h"

#include "passes/cpu/choices.h"

#include <mlir-c/Dialect/LLVM.h>

// Handing work to another thread costs about as much as moving this much memory.
enum { GRAIN_KIB = 48 };
enum { BEGIN, END, GRAIN, RANGE_ARGUMENTS };

static int grain_bytes(const Lowering *l) {
  return choice_number(l, CHOICE_GRAIN, GRAIN_KIB) << 10;
}

static void enter(Lowering *l, const char *name, Kernel *kernel) {
  Builder *b = l->b, outside = lowering_module_builder(l);
  MlirOperation function =
      CREATE(&outside, "func.func", .regions = 1,
             .attributes = {
                 {"sym_name", lowering_new_symbol(l, name)},
                 {"sym_visibility", string_attribute(b, "private")},
                 {"llvm.linkage", mlirLLVMLinkageAttrGet(b->context, MlirLLVMLinkageInternal)}});
  kernel_enter(l, kernel, function);
  for (int i = 0; i < RANGE_ARGUMENTS; i++)
    mlirBlockAddArgument(b->block, index_type(b), b->location);
}

static Value leave_and_call(Lowering *l, Kernel *kernel, Value items, Value grain, bool rescans) {
  Builder *b = l->b;
  MlirType i32 = int_type(b, 32);
  bool may_fail = kernel->flag.ptr != NULL;
  CREATE(b, "func.return",
         .operands = {may_fail ? load(b, kernel->flag, number(b, 0), 0) : constant(b, i32, 0)});
  Captures captures;
  kernel_leave(l, kernel, &captures);
  for (int i = 0; i < captures.count; i++)
    kernel_replace(kernel, captures.outer[i],
                   mlirBlockAddArgument(ir_first_block(kernel->function),
                                        type_of(captures.outer[i]), b->location));
  kernel_set_type(kernel, i32);
  // The runtime takes no more threads than there are whole grains.
  int threads = choice_number(l, CHOICE_THREADS, BY_SIZE);
  if (threads != BY_SIZE)
    grain = maximum(b, grain, divide(b, items, threads));
  Value flag =
      BUILD(b, "func.call", .operands = {number(b, 0), items, grain}, .more = captures.outer,
            .more_count = captures.count, .type = i32,
            .attributes = {{"callee", reference_to(ir_attribute(kernel->function, "sym_name"))},
                           {PARALLEL, string_attribute(b, rescans ? "rescans" : "chunks")}});
  return may_fail ? compare(b, flag, UNEQUAL, 0) : truth(b, false);
}

static Value range_argument(const Kernel *kernel, int which) {
  return mlirBlockGetArgument(ir_first_block(kernel->function), which);
}

void task_begin(Lowering *l, const char *name, Task *task) {
  enter(l, name, &task->kernel);
  task->begin = range_argument(&task->kernel, BEGIN);
  task->end = range_argument(&task->kernel, END);
}

void task_end(Lowering *l, Task *task) {
  Builder *b = &task->kernel.outside;
  Value grain =
      task->all_bytes.ptr
          ? divide_up(b, task->items, maximum(b, divide(b, task->all_bytes, grain_bytes(l)), 1))
          : divide_up(b, number(b, grain_bytes(l)), maximum(b, task->item_bytes, 1));
  task->met_bad_index = leave_and_call(l, &task->kernel, task->items, grain, task->rescans);
}

static Builder at_kernel_start(const Lowering *l) {
  Builder start = *l->b;
  start.block = ir_first_block(l->kernel->function);
  start.before = mlirBlockGetFirstOperation(start.block);
  return start;
}

Value task_array(Lowering *l, MlirType element, int64_t count) {
  Builder start = at_kernel_start(l);
  return stack_array(&start, element, count);
}

void task_vectorise(Lowering *l) {
  MlirAttribute mark = string_attribute(l->b, HAS_SCALAR_LOOPS);
  mlirOperationSetAttributeByName(l->kernel->function, ir_string("passthrough"),
                                  mlirArrayAttrGet(l->b->context, 1, &mark));
}

Value task_create_flag(Lowering *l) {
  Builder start = at_kernel_start(l);
  Value flag = stack_array(&start, int_type(&start, 32), 1);
  store(&start, constant(&start, int_type(&start, 32), 0), flag, number(&start, 0));
  return flag;
}

Run run_begin(Builder *b, Value begin, Value end, Value rows, Value length) {
  Value zero = number(b, 0), one = number(b, 1);
  if (is_exactly(rows, 1))
    return (Run){
        .loop = loop_begin(b, zero, one, one, NULL), .start = zero, .from = begin, .to = end};
  if (is_exactly(length, 1)) {
    Loop each = loop_begin(b, begin, end, one, NULL);
    return (Run){.loop = each, .start = each.i, .from = zero, .to = one};
  }
  Run run = {loop_begin(b, divide(b, begin, length), divide_up(b, end, length), one, NULL)};
  run.start = multiply(b, run.loop.i, length);
  run.from = maximum(b, subtract(b, begin, run.start), zero);
  run.to = minimum(b, subtract(b, end, run.start), length);
  return run;
}

void prefetch_row(Builder *b, Value memref, Value position, Value bytes, int element_bytes) {
  enum { MOST_UNROLLED = 8 * CACHE_LINE };
  int64_t known, step = max64(CACHE_LINE / element_bytes, 1);
  Value count = divide(b, bytes, element_bytes);
  if (!is_known(bytes, &known) || known > MOST_UNROLLED) {
    EMIT_LOOP(b, line, number(b, 0), count, step)
      prefetch(b, memref, add(b, position, line.i), PREFETCH_FAR);
  } else {
    for (int64_t at = 0; at < known / element_bytes; at += step)
      prefetch(b, memref, add(b, position, at), PREFETCH_FAR);
    if (known <= 8 && (known & (known - 1)) == 0)
      return;
  }
  // A row may end in one more line than its length suggests.
  prefetch(b, memref, add(b, position, add(b, count, -1)), PREFETCH_FAR);
}

void task_grid_begin(Lowering *l, const char *name, Grid *grid) {
  Builder *b = l->b;
  Value length = maximum(b, grid->columns, 1);
  enter(l, name, &grid->kernel);
  task_vectorise(l);
  Run run = run_begin(b, range_argument(&grid->kernel, BEGIN), range_argument(&grid->kernel, END),
                      grid->rows, length);
  grid->lines = run.loop;
  grid->within = loop_begin(b, run.from, run.to, number(b, 1), NULL);
  grid->row = grid->lines.i;
  grid->column = grid->within.i;
}

void task_grid_end(Lowering *l, Grid *grid) {
  enum { TYPICAL_POINT_BYTES = 4 };
  Builder *b = l->b;
  loop_end(b, &grid->within);
  loop_end(b, &grid->lines);
  Value items = multiply(&grid->kernel.outside, grid->rows, grid->columns);
  grid->met_bad_index = leave_and_call(l, &grid->kernel, items,
                                       number(b, grain_bytes(l) / TYPICAL_POINT_BYTES), false);
}
