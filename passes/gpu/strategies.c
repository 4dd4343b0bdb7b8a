// Every choice of how a GPU runs a plan. The sizes follow from an H100's: 132 multiprocessors of
// 2,048 threads, and 50 MB of L2 cache. None has been measured.
#include "passes/gpu/strategies.h"

#include "passes/gpu/failures.h"
#include "passes/gpu/groups.h"
#include "passes/gpu/kernels.h"
#include "passes/gpu/ptx.h"
#include "passes/plan/create.h"
#include "passes/plan/lengths.h"
#include "passes/plan/terms.h"

enum { BUSY_THREADS = 1 << 18, STREAMED_BYTES = 32 << 20, SECTOR_BYTES = 32 };

static Value chosen(Builder *b, int choice, Value by_size) {
  return choice == BY_SIZE ? by_size : truth(b, choice);
}

static Value is_multiple(Builder *b, Value x, int64_t power_of_two) {
  return compare(b, bit_and(b, x, power_of_two - 1), EQUAL, 0);
}

static Value starts_aligned(Builder *b, const Buffer *first, const Buffer *second, int64_t bytes) {
  return is_multiple(b, bit_or(b, address_of(b, first->bytes), address_of(b, second->bytes)),
                     bytes);
}

// Whether the rows of both tensors start at multiples of `bytes`.
static Value is_aligned(Builder *b, const Plan *plan, const Buffer *result, int64_t bytes) {
  Value divides = is_multiple(b, plan_row_bytes(b, plan), bytes);
  if (is_exactly(divides, 0) || bytes <= min64(plan->gathered.element.part_bytes, sizeof(int64_t)))
    return divides;
  if (plan->op.is_wide)
    divides = bit_and(b, divides, starts_aligned(b, result, result, WIDEST_BYTES));
  Spacing spacing = spacing_of(b, plan, 1);
  divides = bit_and(b, divides, is_multiple(b, bit_or(b, spacing.origin, spacing.pitch), bytes));
  return bit_and(b, divides,
                 starts_aligned(b, &plan->operands[op_source_role(&plan->op)], result, bytes));
}

// Each kernel costs compile time, so widths between these two get one only where they are a row's
// best, or if `wants_words`, 4. Ends with the narrowest, which always applies.
static int list_widths(Builder *b, const Plan *plan, const Buffer *result, Strategy like,
                       bool wants_words, Strategy *out_all) {
  int64_t row = 0, narrowest = like.width;
  is_known(plan_row_bytes(b, plan), &row);
  int count = 0;
  for (int64_t width = WIDEST_BYTES; width >= narrowest; width /= 2) {
    if (width != WIDEST_BYTES && width != narrowest && width != (row & -row) &&
        !(wants_words && width == 4))
      continue;
    out_all[count] = like;
    out_all[count].width = width;
    if (width != narrowest)
      out_all[count].applies = bit_and(b, like.applies, is_aligned(b, plan, result, width));
    count++;
  }
  return count;
}

enum { MOST_WIDTHS = 5 };

static Value fits_32_bits(Lowering *l, Value count) {
  // A block's last threads count past the end.
  enum { MOST = INT32_MAX - MOST_UNITS * THREADS_IN_A_BLOCK };
  return bit_and(l->b, truth(l->b, l->options->choices.narrow != 0),
                 compare(l->b, count, LESS, MOST));
}

// Where the size is not known, it is taken to be large.
static int units_for(const Lowering *l, const Buffer *result) {
  enum { USUAL_UNITS = 4 };
  int64_t bytes;
  if (l->options->choices.units != BY_SIZE)
    return l->options->choices.units;
  bool is_small =
      is_known(buffer_size_in_bytes(l->b, result), &bytes) && bytes <= (int64_t)BUSY_THREADS * 4;
  return is_small ? 1 : USUAL_UNITS;
}

static Value takes_packs_of_elements(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  const Buffer *indices = &plan->operands[ROLE_INDICES];
  int bytes = result->element.bytes;
  if (!is_exactly(plan->row, 1) || plan->axes.tuple != 1 || bytes > 8 || bytes & (bytes - 1))
    return truth(b, false);
  Value is_large = compare(b, plan_slices(b, plan), AT_LEAST, BUSY_THREADS / 4);
  Value takes = bit_and(b, chosen(b, l->options->choices.vectors, is_large),
                        is_multiple(b, plan->count, elements_in_a_pack(bytes)));
  takes = bit_and(b, takes, fits_32_bits(l, plan_slices(b, plan)));
  takes = bit_and(b, takes, is_aligned(b, plan, result, bytes));
  return bit_and(b, takes, starts_aligned(b, indices, result, WIDEST_BYTES));
}

static Value stages_lines(Lowering *l, const Plan *plan, int64_t bytes) {
  Builder *b = l->b;
  Value fits = bit_and(b, truth(b, is_exactly(plan->step, 0)),
                       compare(b, plan->span, AT_MOST, SHARED_BYTES / bytes));
  // Without it each index costs a sector. A short line would leave most of its block idle.
  Value repays = bit_and(b,
                         compare(b, multiply(b, plan->count, SECTOR_BYTES / bytes), AT_LEAST,
                                 multiply(b, plan->span, 2)),
                         compare(b, plan->count, AT_LEAST,
                                 (int64_t)elements_in_a_pack(bytes) * THREADS_IN_A_BLOCK / 2));
  return bit_and(b, fits, chosen(b, l->options->choices.stage, repays));
}

static Value copy(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  int64_t bytes = result->element.bytes;
  Value size = buffer_size_in_bytes(b, result);
  Value streams = chosen(b, l->options->choices.stream, compare(b, size, AT_LEAST, STREAMED_BYTES));
  Copying narrow = {.units = units_for(l, result),
                    .is_narrow = true,
                    .streams = bit_and(b, streams, truth(b, l->options->is_ptx))};
  Copying wide = narrow;
  wide.is_narrow = false;
  Value packs = takes_packs_of_elements(l, plan, result);
  Strategy all[MOST_WIDTHS + 3] = {
      {.applies = is_exactly(packs, 0) ? packs : bit_and(b, packs, stages_lines(l, plan, bytes)),
       .emit = copy_staged_elements,
       .width = bytes,
       .context = &narrow,
       .what = "packs of elements from a copy of data in shared memory",
       .why = "rows are single elements of a small line, which is read densely"},
      {.applies = packs,
       .emit = copy_elements,
       .width = bytes,
       .context = &narrow,
       .what = "packs of indices and of elements",
       .why = "rows are single elements"}};
  Strategy units = {.applies = truth(b, true),
                    .emit = copy_units,
                    .width = min64(result->element.part_bytes, sizeof(int64_t)),
                    .context = &narrow,
                    .what = "aligned units of rows, several to a thread",
                    .why = "that is the widest alignment"};
  int count = 2 + list_widths(b, plan, result, units, true, all + 2);
  for (Strategy *each = all + 2; each < all + count; each++) {
    Value fits = fits_32_bits(l, divide(b, size, each->width));
    if (is_exactly(fits, 0))
      each->context = &wide;
    else
      each->applies = bit_and(b, each->applies, fits);
  }
  all[count] = units;
  all[count].context = &wide;
  all[count].why = "there are too many to count in 32 bits";
  return strategy_run(l, plan, result, all, count + 1);
}

// Each row in flight holds registers, and one past a bag's end is loaded for nothing.
static int rows_for(const Lowering *l, const Plan *plan, int64_t width) {
  enum { USUAL_ROWS = 8, MOST_NUMBERS = 64 };
  int64_t rows =
              min64(USUAL_ROWS, (int64_t)MOST_NUMBERS * plan->gathered.element.part_bytes / width),
          count, bags;
  if (l->options->choices.rows != BY_SIZE)
    return l->options->choices.rows;
  if (is_known(plan->count, &count) && is_known(plan->bags, &bags))
    while (rows > 2 && rows / 2 * bags >= count)
      rows /= 2;
  return (int)rows;
}

// The threads of a team must have one bag, and a slice must fit a register.
static int team_for(const Lowering *l, const Plan *plan, int64_t width, int rows) {
  int64_t row_bytes, span;
  if (!l->options->is_ptx || l->options->choices.shuffle == 0 || rows == 1 ||
      !is_known(plan_row_bytes(l->b, plan), &row_bytes) || !is_known(plan->span, &span) ||
      span > INT32_MAX)
    return 1;
  int64_t columns = row_bytes / width, team = min64(columns & -columns, WARP);
  return team >= rows ? (int)team : 1;
}

// Only the sizes decide, since the order of the additions follows.
static Value splits_bags(Lowering *l, const Plan *plan) {
  enum { LONG_BAG = 256, MANY_INDICES = 1024 };
  Builder *b = l->b;
  int64_t most = l->options->most_loop_turns;
  Value longest = plan_longest_bag(plan);
  Value threads = divide(b, multiply(b, plan->bags, plan_row_bytes(b, plan)), WIDEST_BYTES);
  Value by_size = plan->views[ROLE_OFFSETS].ptr
                      ? compare(b, longest, GREATER, MANY_INDICES)
                      : bit_and(b, compare(b, longest, AT_LEAST, LONG_BAG),
                                compare(b, threads, LESS, BUSY_THREADS / 2));
  Value splits = chosen(b, l->options->choices.split, by_size);
  return most ? bit_or(b, splits, compare(b, longest, GREATER, most)) : splits;
}

static Value bag(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  Value splits = splits_bags(l, plan);
  if (terms_are_counted(plan) && !plan->lengths.ptr) {
    Plan counted = *plan;
    counted.lengths = lengths_of_bags(l, plan);
    return bag(l, &counted, result);
  }
  Strategy all[MOST_WIDTHS];
  Summing ways[MOST_WIDTHS];
  Strategy sums = {
      .applies = truth(b, true),
      .emit = sum_bag_columns,
      .width = plan->gathered.element.bytes,
      .what = is_exactly(splits, 0)
                  ? "a thread for each aligned unit of a bag's sum"
                  : "a thread for each aligned unit of a bag's sum, with long bags in pieces",
      .why = "that is the widest alignment"};
  int count = list_widths(b, plan, result, sums, false, all);
  for (int i = 0; i < count; i++) {
    int rows = rows_for(l, plan, all[i].width);
    ways[i] =
        (Summing){.rows = rows, .team = team_for(l, plan, all[i].width, rows), .splits = splits};
    all[i].context = &ways[i];
  }
  return strategy_run(l, plan, result, all, count);
}

static DECLARE_EMITTER(sum_by_sorting) {
  (void)self;
  Groups groups;
  Plan sum;
  Value met_bad_index = groups_of_destinations(l, plan, result, &groups);
  plan_create_sum(l->b, plan, &groups, &sum);
  bag(l, &sum, result);
  return met_bad_index;
}

static Value gradient(Lowering *l, const Plan *plan, const Buffer *result) {
  enum { SMALL_RESULT_BYTES = 16 << 20 };
  Builder *b = l->b;
  Value slices = plan_slices(b, plan);
  // Every block reads all the indices, and an update must not need a block for every row.
  Value repays = bit_or(b, compare(b, slices, AT_MOST, THREADS_IN_A_BLOCK),
                        compare(b, buffer_size_in_bytes(b, result), AT_MOST, SMALL_RESULT_BYTES));
  Strategy all[MOST_WIDTHS + 1];
  Strategy scan = {
      .applies = bit_and(
          b, plan->op.accumulates ? truth(b, false) : compare(b, slices, AT_MOST, MOST_SCANNED),
          chosen(b, l->options->choices.scan, repays)),
      .emit = sum_by_scanning,
      .width = result->element.bytes,
      .what = "one launch, in which each block finds its own slices",
      .why = "there are few"};
  int count = list_widths(b, plan, result, scan, false, all);
  all[count] = (Strategy){.applies = truth(b, true),
                          .emit = sum_by_sorting,
                          .what = "a radix sort, then a bag for each destination",
                          .why = "that fixes the order of the sums"};
  return strategy_run(l, plan, result, all, count + 1);
}

static const Target GPU_TARGET = {.has_own_memory = true,
                                  .create_flag = failures_create_flag,
                                  .grid_begin = grid_begin,
                                  .grid_end = grid_end,
                                  .run_nest = nests_run_in_threads,
                                  .copy = copy,
                                  .bag = bag,
                                  .gradient = gradient,
                                  .group = groups_of_keys};

bool gpu_options(GpuKind kind, bool explains, LowerOptions *out_options, Error *error) {
  // Mesa's lavapipe silently ends a thread's loops after 65,535 turns in all.
  enum { MOST_VULKAN_TURNS = 32768 };
  *out_options = (LowerOptions){.target = &GPU_TARGET,
                                .backend = kind == GPU_VULKAN ? ON_VULKAN : ON_CUDA,
                                .explains = explains,
                                .most_loop_turns = kind == GPU_VULKAN ? MOST_VULKAN_TURNS : 0,
                                .is_ptx = kind == GPU_CUDA};
  return choices_read(&out_options->choices, error);
}
