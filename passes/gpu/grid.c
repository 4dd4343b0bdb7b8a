#include "passes/gpu/grid.h"

#include "passes/gpu/divisions.h"
#include "passes/gpu/failures.h"
#include "passes/gpu/identifier.h"

Value grid_thread_in_block(Builder *b) { return identifier(b, "gpu.thread_id", "#gpu<dim x>"); }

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
  Value in_block = grid_thread_in_block(b);
  if (is_exactly(grid->columns, THREADS_IN_A_BLOCK)) {
    // Only whole rows of blocks are launched.
    int64_t blocks;
    bool is_one_row = is_known(grid->rows, &blocks) && blocks <= BLOCKS_IN_A_ROW;
    grid->is_in_range = branch_begin(
        b, is_one_row ? truth(b, true) : compare(b, block_number, LESS, grid->rows), NULL);
    grid->row = block_number;
    grid->column = in_block;
    return;
  }
  Value thread = add(b, multiply(b, block_number, THREADS_IN_A_BLOCK), in_block);
  grid->is_in_range = branch_begin(b, compare(b, thread, LESS, threads), NULL);
  grid->row = is_exactly(grid->rows, 1) ? number(b, 0) : divide(b, thread, grid->columns);
  grid->column = is_exactly(grid->columns, 1)
                     ? number(b, 0)
                     : subtract(b, thread, multiply(b, grid->row, grid->columns));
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
  } else if (element.bits == 1) {
    inner = compare(&start, inner, UNEQUAL, 0);
  } else {
    inner = resize(&start, inner, type, false);
  }
  kernel_replace(kernel, outer, inner);
  return resize(b, passed, index_type(b), false);
}

// Turns what block_shared_array made into arguments of the kind that upstream expects.
static void declare_shared_memory(MlirOperation function) {
  MlirBlock body = ir_first_block(function);
  Builder b = builder_before(function);
  int count = 0;
  FOR_EACH_OP(op, body) {
    if (!ir_is(op, "memref.alloc"))
      continue;
    mlirValueReplaceAllUsesOfWith(ir_result(op),
                                  mlirBlockAddArgument(body, type_of(ir_result(op)), b.location));
    mlirOperationDestroy(op);
    mlirOperationSetAttributeByName(function, ir_string(SHARED_ARRAY_COUNT),
                                    i64_attribute(&b, ++count));
  }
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
  divisions_avoid(l, grid->is_narrow);
  failures_end_kernel(l);
  CREATE(b, "gpu.return");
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
  declare_shared_memory(kernel->function);
  launch(b, grid, &captures);
  grid->met_bad_index = failures_after_launch(l, kernel);
}
