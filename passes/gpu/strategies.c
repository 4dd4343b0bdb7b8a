// Every choice of how a GPU runs a plan.
#include "passes/gpu/strategies.h"
#include "passes/gpu/grid.h"

enum { WIDEST_BYTES = 16 };

// Whether the rows of both tensors start at multiples of `bytes`.
static Value is_aligned(Builder *b, const Plan *plan, const Buffer *result, int64_t bytes) {
  Value divides = compare(b, bit_and(b, plan_row_bytes(b, plan), bytes - 1), EQUAL, 0);
  if (is_exactly(divides, 0) || bytes <= min64(result->element.part_bytes, sizeof(int64_t)))
    return divides;
  Value addresses = bit_or(b, address_of(b, plan->operands[op_source_role(&plan->op)].bytes),
                           address_of(b, result->bytes));
  Spacing spacing = spacing_of(b, plan, 1);
  addresses = bit_or(b, addresses, bit_or(b, spacing.origin, spacing.pitch));
  return bit_and(b, divides, compare(b, bit_and(b, addresses, bytes - 1), EQUAL, 0));
}

static Value copy(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  int64_t narrowest = min64(result->element.part_bytes, sizeof(int64_t)), row = 0;
  is_known(plan_row_bytes(b, plan), &row);
  Strategy all[5], *next = all;
  // Each kernel costs compile time, so 8 and 2 bytes get one only where they are a row's best.
  for (int64_t width = WIDEST_BYTES; width >= narrowest; width /= 2)
    if (width == WIDEST_BYTES || width == 4 || width == narrowest || width == (row & -row))
      *next++ = (Strategy){.applies = width == narrowest ? truth(b, true)
                                                         : is_aligned(b, plan, result, width),
                           .emit = copy_units,
                           .width = width,
                           .what = "a thread for each aligned unit of a row",
                           .why = "that is the widest alignment"};
  return strategy_run(l, plan, result, all, (int)(next - all));
}

static Strategy four_floats(Builder *b, const Plan *plan, const Buffer *result, Strategy single) {
  bool is_f32 = mlirTypeIsAF32(result->element.type) && plan->op.reduction != REDUCE_MAX;
  single.applies = is_f32 ? is_aligned(b, plan, result, WIDEST_BYTES) : truth(b, false);
  single.width = WIDEST_BYTES / sizeof(float);
  single.why = "rows are aligned floats";
  return single;
}

static Value bag(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  int64_t most = l->options->most_loop_turns;
  Strategy single = {.applies = truth(b, true),
                     .emit = sum_in_order,
                     .width = 1,
                     .what = "a thread for each column of a bag",
                     .why = "that fixes the order of the sums"};
  Strategy all[] = {
      {.applies = most ? compare(b, plan_longest_bag(plan), GREATER, most) : truth(b, false),
       .emit = sum_in_rounds,
       .width = most,
       .what = "a launch for each stretch of a bag",
       .why = "a bag may be longer than the driver lets a loop run"},
      four_floats(b, plan, result, single),
      single};
  return strategy_run(l, plan, result, all, COUNT_OF(all));
}

static Value gradient(Lowering *l, const Plan *plan, const Buffer *result) {
  Sorted sorted;
  Value met_bad_index = sort_slices(l, plan, result, &sorted);
  Strategy single = {.applies = truth(l->b, true),
                     .emit = sum_sorted_runs,
                     .width = 1,
                     .what = "a sort, then sums of runs in pieces",
                     .why = "that fixes the order of the sums",
                     .context = &sorted};
  Strategy all[] = {four_floats(l->b, plan, result, single), single};
  strategy_run(l, plan, result, all, COUNT_OF(all));
  return met_bad_index;
}

static const Target GPU_TARGET = {.has_own_memory = true,
                                  .create_flag = grid_create_flag,
                                  .grid_begin = grid_begin,
                                  .grid_end = grid_end,
                                  .run_nest = nests_run_in_threads,
                                  .copy = copy,
                                  .bag = bag,
                                  .gradient = gradient};

LowerOptions gpu_options(GpuKind kind, bool explains) {
  // Mesa's lavapipe silently ends a thread's loops after 65,535 turns in all.
  enum { MOST_VULKAN_TURNS = 32768 };
  return (LowerOptions){.target = &GPU_TARGET,
                        .backend = kind == GPU_VULKAN ? ON_VULKAN : ON_CUDA,
                        .explains = explains,
                        .most_loop_turns = kind == GPU_VULKAN ? MOST_VULKAN_TURNS : 0};
}
