// Takes or sums rows of a quantised table, decoding a span of columns at a time, in registers. A
// span lies within one block, and is decoded a group of bytes after another, so that nothing is
// spilt. The codes at each place in a group's bytes have a vector of their own, and the vectors are
// interleaved only when they are stored.
#include "passes/cpu/bag_loop.h"
#include "passes/cpu/choices.h"
#include "passes/cpu/kernels.h"
#include "passes/ops/codes.h"
#include "passes/plan/coded_table.h"
#include "passes/plan/terms.h"
#include "passes/target/buffers.h"

enum { MOST_VECTORS = MAX_CARRIED - 1, BESIDE_BYTES = 8 };

typedef struct {
  Lowering *l;
  const Plan *plan;
  const CodedTable *table;
  int places, groups;
  int64_t lanes; // of a vector, and so the bytes in a group
  Value target, distance;
  bool is_in_rows;     // a row's scales, and the rest, lie beside its codes
  Value column, block; // of the current span
} Rows;

static Value position_of(const Rows *r, QuantisedPart part, Value row, Value column) {
  return access_position(r->l->b, &r->table->accesses[part], 2, (Value[]){row, column});
}

// The first span asks for all of a row, which the later ones then find in the cache.
static void prefetch_parts(const Rows *r, Value row) {
  enum { MOST_BYTES = 512 };
  Builder *b = r->l->b;
  const Value *views = r->table->views;
  Value zero = number(b, 0), first = position_of(r, CODES, row, zero);
  Value bytes = minimum(b, divide(b, r->plan->row, r->places), MOST_BYTES);
  if (r->is_in_rows) {
    prefetch_row(b, views[CODES], first, add(b, bytes, BESIDE_BYTES), 1);
    return;
  }
  prefetch_row(b, views[CODES], first, bytes, 1);
  for (QuantisedPart part = SCALES; part < QUANTISED_PARTS; part++)
    if (views[part].ptr)
      prefetch(b, views[part], position_of(r, part, row, zero), PREFETCH_FAR);
}

typedef struct {
  Value stored[QUANTISED_PARTS];
  Value first; // of the span's codes
} Span;

static Span open_span(const Rows *r, Value row) {
  Builder *b = r->l->b;
  Span span = {
      .first = add(b, position_of(r, CODES, row, number(b, 0)), divide(b, r->column, r->places))};
  for (QuantisedPart part = SCALES; part < QUANTISED_PARTS; part++)
    if (r->table->views[part].ptr)
      span.stored[part] = load(b, r->table->views[part], position_of(r, part, row, r->block), 0);
  return span;
}

// The table's elements, as they would be stored. The vectors of a group are numbered together.
static Value decode(const Rows *r, const Span *span, int vector) {
  Builder *b = r->l->b;
  const Dequantize *op = &r->table->op;
  Value bytes =
      load(b, r->table->views[CODES], add(b, span->first, vector / r->places * r->lanes), r->lanes);
  Value code = codes_unpack(b, op, bytes, number(b, vector % r->places));
  return codes_round(b, &r->plan->gathered.element,
                     codes_to_value(b, op, code, span->stored, FUSED_BY_LLVM));
}

static Value interleave(Builder *b, Value even, Value odd) {
  return BUILD(b, "vector.interleave", .operands = {even, odd},
               .type = vector_type(2 * lanes_of(type_of(even)), ir_element_type(type_of(even))));
}

static void store_span(const Rows *r, Value row, Value *vectors) {
  Builder *b = r->l->b;
  Value to = add(b, multiply(b, row, r->plan->row), r->column);
  for (int group = 0; group < r->groups; group++, vectors += r->places) {
    for (int half = r->places / 2; half > 0; half /= 2)
      for (int i = 0; i < half; i++)
        vectors[i] = interleave(b, vectors[i], vectors[i + half]);
    store(b, vectors[0], r->target, add(b, to, group * r->lanes * r->places));
  }
}

static void take_span(const Rows *r, Value i, bool prefetches) {
  Builder *b = r->l->b;
  Line line = locate_line(b, r->plan, number(b, 0));
  if (prefetches)
    prefetch_parts(r, locate_roughly(b, r->plan, &line, add(b, i, r->distance)));
  Located at = locate_slice(b, r->plan, &line, i);
  locate_report(r->l, r->plan, at.is_valid);
  Span span = open_span(r, at.slice);
  Value vectors[MOST_VECTORS] = {0};
  for (int v = 0; v < r->groups * r->places; v++)
    vectors[v] = locate_or_zero(b, r->plan, at.is_valid, decode(r, &span, v));
  store_span(r, i, vectors);
}

static void sum_span(const Rows *r, Value bag, bool prefetches) {
  Builder *b = r->l->b;
  const Plan *plan = r->plan;
  BagRange range = bag_range(b, plan, bag, r->distance);
  int count = r->groups * r->places;
  Value totals[MOST_VECTORS] = {0}, kept = number(b, 0);
  Carried carried = {.count = count + 1, .variables = {&kept}};
  for (int v = 0; v < count; v++) {
    totals[v] = terms_start(b, plan, r->lanes);
    carried.variables[v + 1] = &totals[v];
  }
  EMIT_CARRYING_LOOP(b, i, range.start, range.end, number(b, 1), &carried) {
    if (prefetches)
      prefetch_parts(r, bag_row_ahead(b, plan, &range, i.i));
    BagRow at = bag_row_begin(r->l, plan, i.i, &carried);
    Span span = open_span(r, at.slice);
    for (int v = 0; v < count; v++) {
      Value term = terms_widen(b, plan, at.is_valid, decode(r, &span, v));
      totals[v] =
          terms_combine(b, plan, totals[v], terms_weigh(b, plan, term, term, (Value){0}, i.i));
    }
    kept = add(b, kept, 1);
    bag_row_end(r->l, &at);
  }
  for (int v = 0; v < count; v++)
    totals[v] = terms_finish(b, plan, totals[v], kept);
  store_span(r, bag, totals);
}

// As PyTorch keeps them: all within a few bytes after each row's codes.
static Value lies_in_rows(const Rows *r) {
  Builder *b = r->l->b;
  const CodedTable *table = r->table;
  Value end = add(b, add(b, address_of(b, table->views[CODES]), table->accesses[CODES].offset),
                  divide(b, r->plan->row, r->places));
  Value holds = compare(b, table->block, EQUAL, r->plan->row);
  for (QuantisedPart part = SCALES; part < QUANTISED_PARTS; part++) {
    if (!table->views[part].ptr)
      continue;
    int bytes = element_of_value(table->op.operands[part]).bytes;
    Value start =
        add(b, address_of(b, table->views[part]), multiply(b, table->accesses[part].offset, bytes));
    holds = bit_and(b, holds, compare(b, subtract(b, start, end), BELOW, BESIDE_BYTES));
    holds = bit_and(b, holds,
                    compare(b, multiply(b, table->accesses[part].strides[0], bytes), EQUAL,
                            table->accesses[CODES].strides[0]));
  }
  return holds;
}

DECLARE_EMITTER(read_coded_rows) {
  Builder *b = l->b;
  bool sums = op_has_bags(&plan->op);
  Rows r = {.l = l, .plan = plan, .table = self->context, .target = buffer_view(b, result)};
  r.places = dequantize_codes_in_a_byte(&r.table->op);
  int64_t bytes = self->width / r.places,
          in_a_register = choice_vector_bytes(l) / (int64_t)sizeof(float);
  r.lanes = bytes % in_a_register ? bytes : in_a_register;
  r.groups = (int)(bytes / r.lanes);
  r.distance = bag_prefetch_distance(l, add(b, divide(b, plan->row, r.places), CACHE_LINE));
  Value rows = sums ? add(b, divide(b, plan->count, plan->bags), 1) : number(b, 1),
        is_in_rows = lies_in_rows(&r);
  Task task = {.items = sums ? plan->bags : plan->count,
               .item_bytes = multiply(b, rows, plan_row_bytes(b, plan))};
  void (*do_span)(const Rows *, Value, bool) = sums ? sum_span : take_span;
  EMIT_TASK(l, "coded_rows", task)
    EMIT_LOOP(b, item, task.begin, task.end, 1) {
      r.column = r.block = number(b, 0);
      EMIT_FORK(b, in_rows, is_in_rows, NULL) {
        r.is_in_rows = in_rows.is_true;
        do_span(&r, item.i, true);
      }
      EMIT_LOOP(b, span, number(b, self->width), plan->row, self->width) {
        r.column = span.i;
        r.block = divide(b, span.i, r.table->block);
        do_span(&r, item.i, false);
      }
    }
  return task.met_bad_index;
}
