#include "passes/fusion/nests.h"

#include "passes/emit/numbers.h"
#include "passes/fusion/arrange.h"
#include "passes/fusion/read.h"
#include "passes/plan/lengths.h"
#include "passes/plan/locate.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

// Fewer columns would leave most lanes of a vector idle.
enum { FEWEST_COLUMNS = 4 };

static Source *root_of(const Nest *nest) { return ((const Tree *)nest->context)->root; }

static Total total_of(Scalar scalar) { return (Total){{scalar.parts[0], scalar.parts[1]}}; }

static Scalar keep_total(Lowering *l, const Nest *nest, const Point *point, Total total) {
  (void)l, (void)point;
  return (Scalar){.element = nest->result->element, .parts = {total.parts[0], total.parts[1]}};
}

static Total read_root(Lowering *l, const Nest *nest, const Point *point) {
  return total_of(source_read(l, root_of(nest), point->at));
}

static void prefetch_root(Lowering *l, const Nest *nest, const Point *point, Ahead ahead) {
  source_prefetch(l, root_of(nest), point->at, ahead);
}

static const NestBody EACH_ON_ITS_OWN = {
    .start = read_root, .finish = keep_total, .prefetch = prefetch_root};

static Total read_start(Lowering *l, const Nest *nest, const Point *point) {
  Source *root = root_of(nest);
  return total_of(source_read_operand(l, root, root->map.op.inputs, point->at));
}

static Total combine(Lowering *l, const Nest *nest, const Point *point, Total total) {
  Scalar so_far = keep_total(l, nest, point, total);
  return total_of(source_combine(l, root_of(nest), point->at, &so_far));
}

static const NestBody REDUCTION = {
    .start = read_start, .turn = combine, .finish = keep_total, .prefetch = prefetch_root};

static const Plan *plan_of(const Nest *nest) { return root_of(nest)->gather.plan; }

// A bag's turn is the position of an index.
static Point among_slices(const Nest *nest, const Point *point) {
  Point slice = *point;
  slice.at[0] = point->at[nest->result->rank];
  return slice;
}

static void find_bag(Builder *b, const Nest *nest, Point *point) {
  point->first_turn = locate_bag(b, plan_of(nest), point->at[0]);
  point->end_turn = locate_bag(b, plan_of(nest), add(b, point->at[0], 1));
}

static Total start_bag(Lowering *l, const Nest *nest, const Point *point) {
  (void)point;
  Value start = terms_start(l->b, plan_of(nest), 0);
  return (Total){{start, start}};
}

static Total add_term(Lowering *l, const Nest *nest, const Point *point, Total total) {
  Builder *b = l->b;
  const Plan *plan = plan_of(nest);
  Point slice = among_slices(nest, point);
  Total term = read_root(l, nest, &slice);
  int parts = nest->result->element.parts;
  for (int i = 0; i < parts; i++)
    term.parts[i] = terms_widen(b, plan, truth(b, true), term.parts[i]);
  Value is_kept = locate_is_kept(b, &plan->op, locate_read_index(b, plan, slice.at[0]));
  for (int i = 0; i < parts; i++) {
    Value weighed = terms_weigh(b, plan, term.parts[i], term.parts[parts - 1 - i], truth(b, i == 1),
                                slice.at[0]);
    total.parts[i] =
        choose(b, is_kept, terms_combine(b, plan, total.parts[i], weighed), total.parts[i]);
  }
  return total;
}

static Scalar finish_bag(Lowering *l, const Nest *nest, const Point *point, Total total) {
  const Plan *plan = plan_of(nest);
  Value count = plan->lengths.ptr ? as_index(l->b, load(l->b, plan->lengths, point->at[0], 0))
                                  : subtract(l->b, point->end_turn, point->first_turn);
  for (int i = 0; i < nest->result->element.parts; i++)
    total.parts[i] = terms_finish(l->b, plan, total.parts[i], count);
  return keep_total(l, nest, point, total);
}

static void prefetch_bag(Lowering *l, const Nest *nest, const Point *point, Ahead ahead) {
  Point slice = among_slices(nest, point);
  prefetch_root(l, nest, &slice, ahead);
}

static const NestBody BAG = {.start = start_bag,
                             .turn = add_term,
                             .finish = finish_bag,
                             .prefetch = prefetch_bag,
                             .find_turns = find_bag};

static bool has_few_columns(Builder *b, const Nest *nest) {
  int64_t columns;
  return is_known(nest_columns(b, nest), &columns) && columns < FEWEST_COLUMNS;
}

// Whether each operand that follows the result's last dimension has it as its own last.
static bool reads_along_columns(const Source *root, int column) {
  for (int i = 0; i < root->map.op.inputs; i++)
    for (int d = 0; root->operands[i] && d + 1 < root->operands[i]->shape.rank; d++)
      if (root->operands[i]->coordinates[d].follows == column)
        return false;
  return true;
}

static Value run(Lowering *l, Tree *tree, Nest nest, bool skips_compact) {
  Builder *b = l->b;
  Value met_bad_index = truth(b, false);
  bool may_read_rows = nest.turns_read_rows;
  nest.context = tree;
  nest.read_bytes = source_prefetched_bytes(b, tree->root);
  EMIT_FORK(b, compact, skips_compact ? truth(b, false) : tree->is_compact, CARRY(&met_bad_index)) {
    tree_arrange(b, tree, compact.is_true);
    nest.joins = tree->root->joins;
    nest.turns_read_rows = may_read_rows && !has_few_columns(b, &nest);
    met_bad_index = l->target->run_nest(l, &nest);
  }
  return met_bad_index;
}

Value nests_run_tree(Lowering *l, Tree *tree, const Buffer *result, bool skips_compact) {
  Builder *b = l->b;
  const Buffer *shape = &tree->root->shape;
  bool reduces = shape->rank > result->rank;
  Value turns = product(b, shape->sizes, result->rank, shape->rank);
  Nest nest = {.name = reduces ? "reduction" : "elementwise",
               .body = reduces ? &REDUCTION : &EACH_ON_ITS_OWN,
               .result = result,
               .loops = shape->rank,
               .total_type = storage_type(b, &result->element),
               .most_turns = turns,
               .usual_turns = turns,
               .turns_read_rows = reduces && reads_along_columns(tree->root, result->rank - 1)};
  for (int loop = 0; loop < shape->rank; loop++)
    nest.extents[loop] = (loop < result->rank ? result : shape)->sizes[loop];
  return run(l, tree, nest, skips_compact);
}

// The bags must be rows of the nest, so a result of rank 1 gets a second dimension.
Value nests_run_bag(Lowering *l, Tree *tree, const Buffer *result, bool skips_compact) {
  Builder *b = l->b;
  Plan *plan = tree->root->gather.plan;
  if (terms_are_counted(plan))
    plan->lengths = lengths_of_bags(l, plan);
  Buffer rows = *result;
  if (rows.rank == 1)
    rows.sizes[rows.rank++] = number(b, 1);
  Nest nest = {.name = "bag",
               .body = &BAG,
               .result = &rows,
               .loops = rows.rank + 1,
               .total_type = number_sum_type(b, &result->element),
               .most_turns = plan_longest_bag(plan),
               .usual_turns = add(b, divide(b, plan->count, plan->bags), 1),
               .turns_read_rows = true};
  for (int loop = 0; loop < nest.loops; loop++)
    nest.extents[loop] = loop < rows.rank ? rows.sizes[loop] : plan->count;
  return run(l, tree, nest, skips_compact);
}
