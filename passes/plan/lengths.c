#include "passes/plan/lengths.h"

#include "passes/plan/locate.h"
#include "passes/target/buffers.h"

// The nest has a row for each bag, one column, and a turn for each index.
enum { BAG, COLUMN, INDEX, LOOPS };

static Total start(Lowering *l, const Nest *nest, const Point *point) {
  (void)point;
  return (Total){{constant(l->b, nest->total_type, 0)}};
}

static Total count_one(Lowering *l, const Nest *nest, const Point *point, Total total) {
  Builder *b = l->b;
  const Plan *plan = nest->context;
  Value is_kept = locate_is_kept(b, &plan->op, locate_read_index(b, plan, point->at[INDEX]));
  return (Total){{choose(b, is_kept, add(b, total.parts[0], 1), total.parts[0])}};
}

static Scalar finish(Lowering *l, const Nest *nest, const Point *point, Total total) {
  (void)l, (void)point;
  return (Scalar){.element = nest->result->element, .parts = {total.parts[0]}};
}

static void find_bag(Builder *b, const Nest *nest, Point *point) {
  point->first_turn = locate_bag(b, nest->context, point->at[BAG]);
  point->end_turn = locate_bag(b, nest->context, add(b, point->at[BAG], 1));
}

Value lengths_of_bags(Lowering *l, const Plan *plan) {
  static const NestBody COUNTING = {
      .start = start, .turn = count_one, .finish = finish, .find_turns = find_bag};
  Builder *b = l->b;
  Nest nest = {.name = "lengths",
               .body = &COUNTING,
               .context = plan,
               .loops = LOOPS,
               .extents = {[BAG] = plan->bags, [COLUMN] = number(b, 1), [INDEX] = plan->count},
               .total_type = int_type(b, 64),
               .most_turns = plan_longest_bag(plan),
               .usual_turns = add(b, divide(b, plan->count, plan->bags), 1)};
  Buffer lengths = buffer_create(l, element_of_type(nest.total_type), INDEX, nest.extents);
  nest.result = &lengths;
  l->target->run_nest(l, &nest);
  return buffer_view(b, &lengths);
}
