// Takes or sums rows of a quantised table, decoding a span of columns at a time, in registers. A
// span lies within one block. The codes at each place in a byte have a vector of their own, and the
// vectors are interleaved only when they are stored.
#include "passes/cpu/kernels.h"
#include "passes/ops/codes.h"
#include "passes/plan/coded_table.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

enum { MOST_PLACES = 4 };

typedef struct {
  Lowering *l;
  const Plan *plan;
  const CodedTable *table;
  int places;
  int64_t bytes; // of codes in a span
  Value target, distance;
  Value column, block; // of the current span
} Rows;

static Value position_of(const Rows *r, QuantisedPart part, Value row, Value column) {
  return access_position(r->l->b, &r->table->accesses[part], 2, (Value[]){row, column});
}

// The first span asks for all of a row, which the later ones then find in the cache.
static void prefetch_ahead(const Rows *r, Value i) {
  enum { MOST_BYTES = 512 };
  Builder *b = r->l->b;
  Line line = locate_line(b, r->plan, number(b, 0));
  Value zero = number(b, 0), row = locate_roughly(b, r->plan, &line, add(b, i, r->distance));
  prefetch_row(b, r->table->views[CODES], position_of(r, CODES, row, zero),
               minimum(b, divide(b, r->plan->row, r->places), MOST_BYTES), 1);
  for (QuantisedPart part = SCALES; part < QUANTISED_PARTS; part++)
    if (r->table->views[part].ptr)
      prefetch(b, r->table->views[part], position_of(r, part, row, zero), PREFETCH_FAR);
}

// Gives the table's elements, as they would be stored.
static Located decode(const Rows *r, Value i, bool prefetches, Value *out_places) {
  Builder *b = r->l->b;
  const CodedTable *table = r->table;
  Line line = locate_line(b, r->plan, number(b, 0));
  if (prefetches)
    prefetch_ahead(r, i);
  Located at = locate_slice(b, r->plan, &line, i);
  locate_report(r->l, r->plan, at.is_allowed);
  Value stored[QUANTISED_PARTS] = {0};
  for (QuantisedPart part = SCALES; part < QUANTISED_PARTS; part++)
    if (table->views[part].ptr)
      stored[part] = load(b, table->views[part], position_of(r, part, at.slice, r->block), 0);
  Value first =
      add(b, position_of(r, CODES, at.slice, number(b, 0)), divide(b, r->column, r->places));
  Value bytes = load(b, table->views[CODES], first, r->bytes);
  for (int place = 0; place < r->places; place++) {
    Value code = codes_unpack(b, &table->op, bytes, number(b, place));
    out_places[place] = codes_round(b, &r->plan->gathered.element,
                                    codes_to_value(b, &table->op, code, stored, FUSED_BY_LLVM));
  }
  return at;
}

static Value interleave(Builder *b, Value even, Value odd) {
  return BUILD(b, "vector.interleave", .operands = {even, odd},
               .type = vector_type(2 * lanes_of(type_of(even)), ir_element_type(type_of(even))));
}

static void store_span(const Rows *r, Value row, Value *places) {
  Builder *b = r->l->b;
  for (int half = r->places / 2; half > 0; half /= 2)
    for (int i = 0; i < half; i++)
      places[i] = interleave(b, places[i], places[i + half]);
  store(b, places[0], r->target, add(b, multiply(b, row, r->plan->row), r->column));
}

static void take_span(const Rows *r, Value i, bool prefetches) {
  Value places[MOST_PLACES] = {0};
  Located at = decode(r, i, prefetches, places);
  for (int place = 0; place < r->places; place++)
    places[place] = locate_or_zero(r->l->b, r->plan, at.is_valid, places[place]);
  store_span(r, i, places);
}

static void sum_span(const Rows *r, Value bag, bool prefetches) {
  Builder *b = r->l->b;
  const Plan *plan = r->plan;
  Value start = locate_bag(b, plan, bag), end = locate_bag(b, plan, add(b, bag, 1));
  Value totals[MOST_PLACES] = {0}, kept = number(b, 0);
  Carried carried = {.count = r->places + 1, .variables = {&kept}};
  for (int place = 0; place < r->places; place++) {
    totals[place] = terms_start(b, plan, r->bytes);
    carried.variables[place + 1] = &totals[place];
  }
  EMIT_CARRYING_LOOP(b, i, start, end, number(b, 1), &carried) {
    Value places[MOST_PLACES] = {0};
    Located at = decode(r, i.i, prefetches, places);
    for (int place = 0; place < r->places; place++) {
      Value term = terms_widen(b, plan, at.is_valid, places[place]);
      term = terms_weigh(b, plan, term, term, (Value){0}, i.i);
      totals[place] =
          choose(b, at.is_kept, terms_combine(b, plan, totals[place], term), totals[place]);
    }
    kept = terms_count_one(b, kept, at.is_kept);
  }
  for (int place = 0; place < r->places; place++)
    totals[place] = terms_finish(b, plan, totals[place], kept);
  store_span(r, bag, totals);
}

DECLARE_EMITTER(read_coded_rows) {
  Builder *b = l->b;
  bool sums = op_has_bags(&plan->op);
  Rows r = {.l = l, .plan = plan, .table = self->context, .target = buffer_view(b, result)};
  r.places = dequantize_codes_in_a_byte(&r.table->op);
  r.bytes = self->width / r.places;
  r.distance = prefetch_distance(b, divide(b, plan->row, r.places));
  Value rows = sums ? add(b, divide(b, plan->count, plan->bags), 1) : number(b, 1);
  Task task = {.items = sums ? plan->bags : plan->count,
               .item_bytes = multiply(b, rows, plan_row_bytes(b, plan))};
  void (*do_span)(const Rows *, Value, bool) = sums ? sum_span : take_span;
  EMIT_TASK(l, "coded_rows", task)
    EMIT_LOOP(b, item, task.begin, task.end, 1) {
      r.column = r.block = number(b, 0);
      do_span(&r, item.i, true);
      EMIT_LOOP(b, span, number(b, self->width), plan->row, self->width) {
        r.column = span.i;
        r.block = divide(b, span.i, r.table->block);
        do_span(&r, item.i, false);
      }
    }
  return task.met_bad_index;
}
