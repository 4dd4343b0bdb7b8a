#include "passes/gpu/groups.h"

#include "passes/gpu/block.h"
#include "passes/gpu/grid.h"
#include "passes/gpu/sort.h"
#include "passes/plan/locate.h"

typedef struct {
  const Plan *plan;
  Value nowhere;
} Slices;

static Value destination_at(Lowering *l, const void *context, Value position) {
  const Slices *slices = context;
  Located at = locate_numbered_slice(l->b, slices->plan, position);
  locate_report(l, slices->plan, at.is_allowed);
  return choose(l->b, at.is_valid, at.if_valid, slices->nowhere);
}

// Group g starts with the first key above the one before position g. So it is empty unless a run
// starts at that position.
static Value key_of_group(Builder *b, Value keys, Value count, Value nowhere, Value group) {
  Value before =
      load_index(b, keys, minimum(b, maximum(b, add(b, group, -1), 0), add(b, count, -1)));
  return choose(b, compare(b, group, EQUAL, 0), number(b, 0),
                minimum(b, add(b, before, 1), nowhere));
}

Value groups_of_destinations(Lowering *l, const Plan *plan, const Buffer *result,
                             Groups *out_groups) {
  Builder *b = l->b;
  Value count = plan_slices(b, plan), destinations = divide(b, buffer_count(b, result), plan->row);
  Slices slices = {.plan = plan, .nowhere = destinations};
  Keys keys = {.key_at = destination_at,
               .context = &slices,
               .count = count,
               .limit = destinations,
               .most = count};
  Sorted sorted;
  Value met_bad_index = sort_by_key(l, &keys, &sorted);
  Value groups = plan->op.accumulates ? count : destinations;
  Grid grid = {.rows = number(b, 1), .columns = add(b, groups, 1)};
  *out_groups = (Groups){.count = groups,
                         .order = sorted.order,
                         .starts = buffer_create(l, sorted.order.element, 1, &grid.columns)};
  Value sorted_keys = buffer_view(b, &sorted.keys), starts = buffer_view(b, &out_groups->starts);
  EMIT_GRID(l, "find_runs", grid) {
    Value key = plan->op.accumulates
                    ? key_of_group(b, sorted_keys, count, destinations, grid.column)
                    : grid.column;
    store_index(b, locate_sorted(b, sorted_keys, &sorted.keys.element, number(b, 0), count, key),
                starts, grid.column);
  }
  if (plan->op.accumulates)
    out_groups->rows = sorted_keys;
  return met_bad_index;
}

// The sorted keys, followed by one that is dropped. A run of equal keys starts at a boundary, and
// the last boundary is the start of those that are dropped.
typedef struct {
  Value keys, count, limit;
  Tiles tiles;
  Value counts; // of each tile's boundaries, and then of all
} Runs;

static Value given_key_at(Lowering *l, const void *context, Value position) {
  const Runs *runs = context;
  Value key = load_index(l->b, runs->keys, position);
  return choose(l->b, compare(l->b, key, LESS, 0), runs->limit, key);
}

static Value key_or_limit(Builder *b, const Runs *runs, Value at) {
  Value key = runs->limit;
  EMIT_CARRYING_IF(b, compare(b, at, BELOW, runs->count), CARRY(&key))
    key = load_index(b, runs->keys, at);
  return key;
}

static Value is_boundary(Builder *b, const Runs *runs, Value at) {
  Value differs =
      compare(b, key_or_limit(b, runs, at), UNEQUAL, key_or_limit(b, runs, add(b, at, -1)));
  return bit_or(b, differs, compare(b, at, EQUAL, 0));
}

static void count_boundaries(Lowering *l, const Runs *runs) {
  Builder *b = l->b;
  Grid grid = grid_of_blocks(b, runs->tiles.count);
  EMIT_GRID(l, "count_runs", grid) {
    Value first = multiply(b, grid.row, runs->tiles.length), own = number(b, 0), total;
    EMIT_CARRYING_LOOP(b, at, add(b, first, grid.column), add(b, first, runs->tiles.length),
                       number(b, THREADS_IN_A_BLOCK), CARRY(&own))
      own = choose(b, is_boundary(b, runs, at.i), add(b, own, 1), own);
    block_sum_below(b, block_sums_scratch(l), grid.column, own, &total);
    EMIT_IF(b, compare(b, grid.column, EQUAL, 0))
      store_index(b, total, runs->counts, grid.row);
  }
}

static void list_boundaries(Lowering *l, const Runs *runs, Value out_starts, Value out_keys) {
  Builder *b = l->b;
  Grid grid = grid_of_blocks(b, runs->tiles.count);
  EMIT_GRID(l, "list_runs", grid) {
    Value first = multiply(b, grid.row, runs->tiles.length), listed = number(b, 0);
    Value scratch = block_sums_scratch(l);
    EMIT_CARRYING_LOOP(b, tile, number(b, 0), grid.row, number(b, 1), CARRY(&listed))
      listed = add(b, listed, load_index(b, runs->counts, tile.i));
    EMIT_CARRYING_LOOP(b, round, first, add(b, first, runs->tiles.length),
                       number(b, THREADS_IN_A_BLOCK), CARRY(&listed)) {
      Value at = add(b, round.i, grid.column), is_listed = is_boundary(b, runs, at);
      Value own = choose(b, is_listed, number(b, 1), number(b, 0)), in_round;
      Value place = add(b, listed, block_sum_below(b, scratch, grid.column, own, &in_round));
      EMIT_IF(b, is_listed) {
        Value key = key_or_limit(b, runs, at);
        store_index(b, at, out_starts, place);
        EMIT_FORK(b, is_group, compare(b, key, LESS, runs->limit), NULL)
          if (is_group.is_true)
            store_index(b, key, out_keys, place);
          else
            store_index(b, place, runs->counts, runs->tiles.count);
      }
      listed = add(b, listed, in_round);
    }
  }
}

Groups groups_of_keys(Lowering *l, const Buffer *keys, Value count, Value limit) {
  Builder *b = l->b;
  Value given = buffer_view(b, keys), entries = add(b, count, 1);
  Runs runs = {.keys = given, .count = count, .limit = limit, .tiles = tiles_of(b, entries)};
  Sorted sorted;
  sort_by_key(l,
              &(Keys){.key_at = given_key_at,
                      .context = &runs,
                      .count = count,
                      .limit = limit,
                      .most = keys->sizes[0]},
              &sorted);
  Value tiles_and_all = add(b, runs.tiles.count, 1);
  Buffer counts = buffer_create(l, keys->element, 1, &tiles_and_all);
  runs.keys = buffer_view(b, &sorted.keys);
  runs.counts = buffer_view(b, &counts);
  Groups groups = {.order = sorted.order,
                   .starts = buffer_create(l, sorted.order.element, 1, &entries)};
  count_boundaries(l, &runs);
  list_boundaries(l, &runs, buffer_view(b, &groups.starts), given);
  groups.count = as_index(b, buffer_read(l, &counts, runs.tiles.count));
  return groups;
}
