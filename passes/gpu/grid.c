#include "passes/gpu/grid.h"

#include "passes/target/buffers.h"

Value view_lanes(Builder *b, const Buffer *buffer, int64_t width) {
  if (width == 1)
    return buffer_view(b, buffer);
  return view(b, buffer->bytes, vector_type(width, storage_type(b, &buffer->element)),
              divide(b, multiply(b, buffer_count(b, buffer), buffer->element.parts), width));
}

Spacing spacing_of(Builder *b, const Plan *plan, int64_t unit_bytes) {
  return (Spacing){
      .origin = divide(b, multiply(b, plan->origin, plan->gathered.element.bytes), unit_bytes),
      .pitch = divide(b, plan_pitch_bytes(b, plan), unit_bytes)};
}

Value grid_create_flag(Lowering *l) {
  Builder inside = *l->b, *b = l->b;
  *b = l->kernel->outside;
  Value bytes = lowering_call(l, "gather_runtime_flag", memref_type(int_type(b, 8)), 0, NULL);
  Value flag = view(b, bytes, int_type(b, 32), number(b, 1));
  *b = inside;
  return flag;
}

static Value identifier(Builder *b, const char *name, const char *dimension) {
  return BUILD(
      b, name, .type = index_type(b),
      .attributes = {{"dimension", mlirAttributeParseGet(b->context, ir_string(dimension))}});
}

void grid_begin(Lowering *l, const char *name, Grid *grid) {
  Builder *b = l->b, outside = lowering_module_builder(l);
  Value threads = multiply(b, grid->rows, grid->columns);
  MlirAttribute symbol = lowering_new_symbol(l, name);
  int32_t block[] = {THREADS_IN_A_BLOCK, 1, 1};
  lowering_mark_module(l, "gpu.container_module");
  builder_move_to_end(&outside, ir_first_block(CREATE(&outside, "gpu.module", .regions = 1,
                                                      .attributes = {{"sym_name", symbol}})));
  kernel_enter(l, &grid->kernel,
               CREATE(&outside, "gpu.func", .regions = 1,
                      .attributes = {{"sym_name", symbol},
                                     {"gpu.kernel", unit_attribute(b, true)},
                                     {"known_block_size",
                                      mlirDenseI32ArrayGet(b->context, COUNT_OF(block), block)}}));
  Value block_number =
      add(b, multiply(b, identifier(b, "gpu.block_id", "#gpu<dim y>"), BLOCKS_IN_A_ROW),
          identifier(b, "gpu.block_id", "#gpu<dim x>"));
  Value thread = add(b, multiply(b, block_number, THREADS_IN_A_BLOCK),
                     identifier(b, "gpu.thread_id", "#gpu<dim x>"));
  grid->is_in_range = branch_begin(b, compare(b, thread, LESS, threads), NULL);
  grid->row = is_exactly(grid->rows, 1) ? number(b, 0) : divide(b, thread, grid->columns);
  grid->column = is_exactly(grid->columns, 1)
                     ? number(b, 0)
                     : subtract(b, thread, multiply(b, grid->row, grid->columns));
}

// The same value, computed before the launch. Null if it differs between threads.
static Value on_host(Builder *host, const Kernel *kernel, Value value) {
  if (!kernel_defines(kernel, value))
    return value;
  MlirOperation producer = ir_producer(value);
  if (!ir_is(producer, "arith.muli") && !ir_is(producer, "arith.addi") &&
      !ir_is(producer, "arith.maxsi"))
    return (Value){0};
  Value x = on_host(host, kernel, ir_operand(producer, 0)),
        y = on_host(host, kernel, ir_operand(producer, 1));
  return x.ptr && y.ptr ? apply(host, ir_name_text(producer).chars, x, y) : (Value){0};
}

// A GPU has no 64-bit divider, so the host finds a reciprocal. Every dividend here is below 2^63.
static void multiply_by_reciprocal(Lowering *l, MlirOperation division) {
  Builder *b = l->b, inside = *b;
  int64_t known;
  *b = l->kernel->outside;
  Value divisor = is_known(ir_operand(division, 1), &known)
                      ? (Value){0}
                      : on_host(b, l->kernel, ir_operand(division, 1));
  if (divisor.ptr) {
    MlirType i64 = int_type(b, 64), halves[] = {i64, i64};
    Value reciprocal = HOOK(l, "reciprocal", i64, divisor),
          shift = HOOK(l, "log2_up", index_type(b), divisor);
    builder_move_before(b, division);
    Value doubled = resize(b, shift_left(b, ir_operand(division, 0), 1), i64, false);
    MlirOperation wide = CREATE(b, "arith.mului_extended", .operands = {doubled, reciprocal},
                                .types = halves, .type_count = 2);
    mlirValueReplaceAllUsesOfWith(
        ir_result(division),
        apply(b, "arith.shrui", as_index(b, mlirOperationGetResult(wide, 1)), shift));
  }
  *b = inside;
}

static void avoid_divisions(Lowering *l, MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      avoid_divisions(l, op);
      if (ir_is(op, "arith.divui") && mlirTypeIsAIndex(type_of(ir_result(op))))
        multiply_by_reciprocal(l, op);
    }
}

// Every scalar crosses as an index.
static Value pass_scalar(Lowering *l, const Kernel *kernel, Value outer) {
  Builder *b = l->b,
          start = builder_before(mlirBlockGetFirstOperation(ir_first_block(kernel->function)));
  MlirType type = type_of(outer);
  Element element = element_of_type(type);
  Value inner = mlirBlockAddArgument(start.block, index_type(b), b->location), passed = outer;
  if (mlirTypeIsAFloat(type)) {
    passed = convert(b, "arith.bitcast", outer, int_type(b, element.bits));
    inner = convert(&start, "arith.bitcast", resize(&start, inner, type_of(passed), false), type);
  } else {
    inner = resize(&start, inner, type, false);
  }
  kernel_replace(kernel, outer, inner);
  return resize(b, passed, index_type(b), false);
}

static void launch(Builder *b, const Grid *grid, const Captures *arguments) {
  MlirAttribute name = ir_attribute(grid->kernel.function, "sym_name"), nested = reference_to(name);
  Value one = number(b, 1), row = number(b, BLOCKS_IN_A_ROW);
  Value blocks = divide_up(b, multiply(b, grid->rows, grid->columns), THREADS_IN_A_BLOCK);
  CREATE(b, "gpu.launch_func",
         .operands = {minimum(b, blocks, row), divide_up(b, blocks, row), one,
                      number(b, THREADS_IN_A_BLOCK), one, one},
         .more = arguments->outer, .more_count = arguments->count,
         .attributes = {
             {"kernel", mlirSymbolRefAttrGet(b->context, mlirStringAttrGetValue(name), 1, &nested)},
             SEGMENTS(b, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, arguments->count, 0)});
}

void grid_end(Lowering *l, Grid *grid) {
  Builder *b = l->b;
  Kernel *kernel = &grid->kernel;
  branch_end(b, &grid->is_in_range);
  CREATE(b, "gpu.return");
  avoid_divisions(l, kernel->function);
  Captures captures;
  kernel_leave(l, kernel, &captures);
  for (int i = 0; i < captures.count; i++) {
    Value outer = captures.outer[i];
    if (mlirTypeIsAMemRef(type_of(outer)))
      kernel_replace(
          kernel, outer,
          mlirBlockAddArgument(ir_first_block(kernel->function), type_of(outer), b->location));
    else
      captures.outer[i] = pass_scalar(l, kernel, outer);
  }
  kernel_set_type(kernel, VOID);
  launch(b, grid, &captures);
  grid->met_bad_index =
      kernel->flag.ptr
          ? compare(b, lowering_call(l, "gather_runtime_take_flag", int_type(b, 32), 0, NULL),
                    UNEQUAL, 0)
          : truth(b, false);
}
