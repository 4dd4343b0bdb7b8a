// A thread sums one pack of columns of one bag, with several rows in flight.
//
// Where bags are split, the indices are cut into pieces of 64, and those into pieces of 64 pieces.
// A launch for each size sums the pieces that lie within one bag, and a last launch adds each bag's
// loose rows and then its pieces. That order depends only on the offsets.
#include "passes/gpu/failures.h"
#include "passes/gpu/kernels.h"
#include "passes/gpu/ptx.h"
#include "passes/plan/terms.h"

enum { PIECE_BITS = 6, PIECE = 1 << PIECE_BITS, PIECES_IN_FLIGHT = 4 };
// What a launch sums. A piece of stage s has PIECE^s indices.
enum { SHORT_PIECES = 1, LONG_PIECES, WHOLE_BAGS };

Packs view_to_sum(Builder *b, const Buffer *buffer, int64_t width) {
  int count = (int)width / buffer->element.part_bytes;
  return (width > buffer->element.bytes ? packs_view : packs_view_unaligned)(b, buffer, count);
}

Value widen_to_sum(Lowering *l, const Element *element, Value stored) {
  return l->options->is_ptx && mlirTypeIsAF16(element->part_type)
             ? ptx_widen_half(l->b, stored)
             : number_widen(l->b, element, stored);
}

typedef struct {
  Lowering *l;
  const Plan *plan;
  const Summing *how;
  Packs data, pieces; // the short pieces' sums, and then the long ones'
  Spacing spacing;
  Value columns, column;
  Value totals[MOST_IN_A_PACK];
} Sum;

static Carried carry_totals(Sum *s) {
  Carried carried = {.count = s->data.count};
  for (int i = 0; i < carried.count; i++)
    carried.variables[i] = &s->totals[i];
  return carried;
}

// The items of a range, but for a stretch in its middle that larger pieces cover.
typedef struct {
  Value from, count;
  Value before_gap, gap;
} Loose;

// Turns the range into that of the larger pieces.
static Loose take_loose(Builder *b, Value *from, Value *to, Value has_larger) {
  Value gap_from = minimum(b, bit_and(b, add(b, *from, PIECE - 1), -PIECE), *to);
  gap_from = choose(b, has_larger, gap_from, *to);
  Value gap_to = choose(b, has_larger, maximum(b, bit_and(b, *to, -PIECE), gap_from), *to);
  Loose loose = {.from = *from,
                 .before_gap = subtract(b, gap_from, *from),
                 .gap = is_exactly(has_larger, 0) ? number(b, 0) : subtract(b, gap_to, gap_from)};
  loose.count = subtract(b, subtract(b, *to, *from), loose.gap);
  *from = shift_right(b, gap_from, PIECE_BITS);
  *to = shift_right(b, gap_to, PIECE_BITS);
  return loose;
}

// Past the end it gives the last again, so that loads need no branch.
static Value loose_item(Builder *b, const Loose *loose, Value k) {
  k = minimum(b, k, add(b, loose->count, -1));
  Value skipped = choose(b, compare(b, k, LESS, loose->before_gap), number(b, 0), loose->gap);
  return add(b, add(b, loose->from, k), skipped);
}

static void add_terms(Sum *s, const Value *terms, Value is_wanted) {
  Builder *b = s->l->b;
  for (int i = 0; i < s->data.count; i++)
    s->totals[i] =
        choose(b, is_wanted, terms_combine(b, s->plan, s->totals[i], terms[i]), s->totals[i]);
}

static Located locate_item(Sum *s, const Loose *loose, Value k) {
  Builder *b = s->l->b;
  Line line = locate_line(b, s->plan, number(b, 0));
  return locate_slice(b, s->plan, &line, loose_item(b, loose, k));
}

// Each thread of a team reads and checks one index, and passes on its slice, or else one of these.
enum { OUT_OF_RANGE = -1, PADDING = -2 };

static void locate_in_team(Sum *s, const Loose *loose, Value first, Located *out_rows) {
  Builder *b = s->l->b;
  Located own = locate_item(s, loose, add(b, first, bit_and(b, s->column, s->how->rows - 1)));
  Value other = choose(b, own.is_kept, number(b, OUT_OF_RANGE), number(b, PADDING));
  Value passed = resize(b, choose(b, own.is_valid, own.if_valid, other), int_type(b, 32), true);
  Value thread = grid_thread_in_block(b);
  for (int r = 0; r < s->how->rows; r++) {
    Value slice = ptx_shuffle(b, passed, r, s->how->team, thread);
    bool is_sure = is_exactly(own.is_valid, 1);
    out_rows[r] =
        (Located){.slice = resize(b, is_sure ? slice : maximum(b, slice, 0), index_type(b), false),
                  .is_valid = is_sure ? own.is_valid : compare(b, slice, AT_LEAST, 0)};
    bool skips = op_skips_padding(&s->plan->op);
    out_rows[r].is_kept = skips ? compare(b, slice, UNEQUAL, PADDING) : truth(b, true);
    out_rows[r].is_allowed =
        skips ? compare(b, slice, UNEQUAL, OUT_OF_RANGE) : out_rows[r].is_valid;
  }
}

static void add_row(Sum *s, const Value *stored, Value is_valid, Value item, Value is_wanted) {
  Builder *b = s->l->b;
  const Element *element = &s->plan->gathered.element;
  Value wide[MOST_IN_A_PACK], terms[MOST_IN_A_PACK];
  for (int i = 0; i < s->data.count; i++)
    wide[i] = widen_to_sum(s->l, element, locate_or_zero(b, s->plan, is_valid, stored[i]));
  for (int i = 0; i < s->data.count; i++)
    terms[i] = terms_weigh(b, s->plan, wide[i], wide[i ^ (element->parts - 1)],
                           truth(b, i % element->parts), item);
  add_terms(s, terms, is_wanted);
}

static void add_rows(Sum *s, const Loose *loose) {
  Builder *b = s->l->b;
  int rows = s->how->rows;
  int64_t known;
  bool is_whole = is_known(loose->count, &known) && known % rows == 0;
  Carried carried = carry_totals(s);
  EMIT_CARRYING_LOOP(b, first, number(b, 0), loose->count, number(b, rows), &carried) {
    Located at[MOST_UNITS] = {0};
    Value stored[MOST_UNITS][MOST_IN_A_PACK], are_valid = truth(b, true);
    if (s->how->team > 1)
      locate_in_team(s, loose, first.i, at);
    for (int r = 0; s->how->team == 1 && r < rows; r++)
      at[r] = locate_item(s, loose, add(b, first.i, r));
    for (int r = 0; r < rows; r++)
      packs_load(b, &s->data, add(b, spacing_start(b, s->spacing, at[r].slice), s->column),
                 stored[r]);
    for (int r = 0; r < rows; r++) {
      Value k = add(b, first.i, r);
      Value is_inside = is_whole || r == 0 ? truth(b, true) : compare(b, k, LESS, loose->count);
      add_row(s, stored[r], at[r].is_valid, loose_item(b, loose, k),
              bit_and(b, is_inside, at[r].is_kept));
      are_valid = bit_and(b, are_valid, at[r].is_allowed);
    }
    locate_report(s->l, s->plan, are_valid);
  }
}

static Value piece_position(Builder *b, const Sum *s, Value stage, Value piece) {
  Value first = choose(b, compare(b, stage, EQUAL, SHORT_PIECES), number(b, 0),
                       shift_right(b, s->plan->count, PIECE_BITS));
  return add(b, multiply(b, add(b, first, piece), s->columns), s->column);
}

static void add_pieces(Sum *s, Value stage, const Loose *loose) {
  Builder *b = s->l->b;
  Carried carried = carry_totals(s);
  EMIT_CARRYING_LOOP(b, first, number(b, 0), loose->count, number(b, PIECES_IN_FLIGHT), &carried) {
    Value terms[PIECES_IN_FLIGHT][MOST_IN_A_PACK];
    for (int r = 0; r < PIECES_IN_FLIGHT; r++)
      packs_load(b, &s->pieces,
                 piece_position(b, s, stage, loose_item(b, loose, add(b, first.i, r))), terms[r]);
    for (int r = 0; r < PIECES_IN_FLIGHT; r++)
      add_terms(s, terms[r], compare(b, add(b, first.i, r), LESS, loose->count));
  }
}

// Added to data last, the sum must leave a -0 there as terms that are all -0 would.
static Value start_of(Builder *b, const Plan *plan) {
  Value start = terms_start(b, plan, 0);
  return plan->op.accumulates && mlirTypeIsAFloat(type_of(start))
             ? float_constant(b, type_of(start), -0.0)
             : start;
}

// Sums the indices in [from, to), with the pieces of the stages before this one.
static void sum_range(Sum *s, Value stage, Value from, Value count) {
  Builder *b = s->l->b;
  Value splits = s->how->splits, to = add(b, from, count);
  for (int i = 0; i < s->data.count; i++)
    s->totals[i] = start_of(b, s->plan);
  if (is_exactly(splits, 0)) {
    add_rows(s, &(Loose){.from = from, .count = count, .before_gap = count, .gap = number(b, 0)});
    return;
  }
  Loose rows =
      take_loose(b, &from, &to, bit_and(b, splits, compare(b, stage, GREATER, SHORT_PIECES)));
  add_rows(s, &rows);
  Value long_from = from, long_to = to;
  Loose shorts = take_loose(b, &long_from, &long_to, compare(b, stage, GREATER, LONG_PIECES));
  Loose longs = take_loose(b, &long_from, &long_to, truth(b, false));
  add_pieces(s, number(b, SHORT_PIECES), &shorts);
  add_pieces(s, number(b, LONG_PIECES), &longs);
}

static Value bag_length(Builder *b, const Plan *plan, Value bag, Value from) {
  if (!plan->views[ROLE_OFFSETS].ptr)
    return plan_longest_bag(plan);
  return maximum(b, subtract(b, locate_bag(b, plan, add(b, bag, 1)), from), 0);
}

static void store_bag(Sum *s, const Packs *target, Value bag, Value count) {
  Builder *b = s->l->b;
  const Plan *plan = s->plan;
  Value writes = plan->op.accumulates ? compare(b, count, GREATER, 0) : truth(b, true);
  if (plan->op.accumulates && !is_exactly(plan->is_in_place, 0))
    writes = bit_and(b, writes,
                     logical_not(b, bit_and(b, plan->is_in_place, failures_are_pending(s->l))));
  EMIT_IF(b, writes) {
    Value row = plan->bag_rows.ptr ? load_index(b, plan->bag_rows, bag) : bag;
    Value to = add(b, multiply(b, row, s->columns), s->column), parts[MOST_IN_A_PACK] = {0};
    if (plan->lengths.ptr)
      count = load_index(b, plan->lengths, bag);
    if (plan->op.accumulates)
      packs_load(b, target, to, parts);
    for (int i = 0; i < target->count; i++) {
      Value total = s->totals[i];
      if (plan->op.accumulates)
        total = number_plus(b, widen_to_sum(s->l, &plan->gathered.element, parts[i]), total);
      parts[i] = terms_finish(b, plan, total, count);
    }
    packs_store(b, target, to, parts, truth(b, false));
  }
}

// `which` numbers a piece or a bag.
static void sum_one(Sum *s, const Packs *target, Value stage, Value which) {
  Builder *b = s->l->b;
  const Plan *plan = s->plan;
  Value is_bag = compare(b, stage, EQUAL, WHOLE_BAGS), from = number(b, 0), count = from;
  EMIT_FORK(b, fork, is_bag, CARRY(&from, &count)) {
    if (fork.is_true) {
      from = locate_bag(b, plan, which);
      count = bag_length(b, plan, which, from);
    } else {
      Value length = apply(b, "arith.shli", number(b, 1), multiply(b, stage, PIECE_BITS));
      from = multiply(b, which, length);
      Value end = locate_bag(b, plan, add(b, locate_bag_of(b, plan, from), 1));
      count = choose(b, compare(b, add(b, from, length), AT_MOST, end), length, number(b, 0));
    }
  }
  sum_range(s, stage, from, count);
  EMIT_FORK(b, fork, is_bag, NULL) {
    if (fork.is_true)
      store_bag(s, target, which, count);
    else
      EMIT_IF(b, compare(b, count, GREATER, 0))
        packs_store(b, &s->pieces, piece_position(b, s, stage, which), s->totals, truth(b, false));
  }
}

static Packs allocate_pieces(Lowering *l, const Plan *plan, const Sum *s) {
  Builder *b = l->b;
  Value both =
      add(b, shift_right(b, plan->count, PIECE_BITS), shift_right(b, plan->count, 2 * PIECE_BITS));
  Value sizes[] = {choose(b, s->how->splits, both, number(b, 0)), plan_row_parts(b, plan)};
  Buffer sums =
      buffer_create(l, element_of_type(number_sum_type(b, &plan->gathered.element)), 2, sizes);
  return packs_view(b, &sums, s->data.count);
}

DECLARE_EMITTER(sum_bag_columns) {
  Builder *b = l->b;
  Sum s = {.l = l,
           .plan = plan,
           .how = self->context,
           .data = view_to_sum(b, &plan->operands[ROLE_DATA], self->width),
           .spacing = spacing_of(b, plan, self->width),
           .columns = divide(b, plan_row_bytes(b, plan), self->width)};
  Packs target =
      view_to_sum(b, result, self->width / plan->gathered.element.bytes * result->element.bytes);
  if (!is_exactly(s.how->splits, 0))
    s.pieces = allocate_pieces(l, plan, &s);
  Value first_stage = choose(b, s.how->splits, number(b, SHORT_PIECES), number(b, WHOLE_BAGS));
  Value met_bad_index = truth(b, false);
  EMIT_CARRYING_LOOP(b, stage, first_stage, number(b, WHOLE_BAGS + 1), number(b, 1),
                     CARRY(&met_bad_index)) {
    Value pieces = apply(b, "arith.shrui", plan->count, multiply(b, stage.i, PIECE_BITS));
    Grid grid = {.rows = choose(b, compare(b, stage.i, EQUAL, WHOLE_BAGS), plan->bags, pieces),
                 .columns = s.columns};
    EMIT_GRID(l, "bag", grid) {
      if (l->options->is_ptx)
        ptx_allow_more_registers(b, grid.kernel.function);
      s.column = grid.column;
      sum_one(&s, &target, stage.i, grid.row);
    }
    met_bad_index = bit_or(b, met_bad_index, grid.met_bad_index);
  }
  return met_bad_index;
}
