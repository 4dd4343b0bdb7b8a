// Neighbouring threads move neighbouring units, so accesses coalesce and short rows share a warp.
#include "passes/gpu/divisions.h"
#include "passes/gpu/kernels.h"

static Value position_up_to(Builder *b, Value position, Value last, bool is_narrow) {
  if (!is_narrow)
    return minimum(b, position, last);
  MlirType i32 = int_type(b, 32);
  Value least = minimum(b, resize(b, position, i32, false), resize(b, last, i32, false));
  return resize(b, least, index_type(b), false);
}

// All of a thread's loads come before its first store, so that they are in flight together. A
// branch would come between them, so a thread past the end moves the last unit again.
DECLARE_EMITTER(copy_units) {
  Builder *b = l->b;
  const Copying *how = self->context;
  Packs source = packs_view_bytes(b, &plan->operands[ROLE_DATA], (int)self->width);
  Packs target = packs_view_bytes(b, result, (int)self->width);
  Spacing spacing = spacing_of(b, plan, self->width);
  Value columns = divide(b, plan_row_bytes(b, plan), self->width);
  Value total = multiply(b, plan_slices(b, plan), columns), last = add(b, total, -1);
  int64_t in_block = (int64_t)how->units * THREADS_IN_A_BLOCK;
  Grid grid = grid_of_blocks(b, divide_up(b, total, in_block));
  grid.is_narrow = how->is_narrow;
  EMIT_GRID(l, "copy", grid) {
    Value to[MOST_UNITS], from[MOST_UNITS], is_valid[MOST_UNITS], units[MOST_UNITS];
    Value first = add(b, multiply(b, grid.row, in_block), grid.column), are_valid = truth(b, true);
    for (int i = 0; i < how->units; i++) {
      to[i] =
          position_up_to(b, add(b, first, (int64_t)i * THREADS_IN_A_BLOCK), last, how->is_narrow);
      Value row = divide(b, to[i], columns), column = subtract(b, to[i], multiply(b, row, columns));
      Located at = locate_numbered_slice(b, plan, row);
      from[i] = add(b, spacing_start(b, spacing, at.slice),
                    how->is_narrow ? narrowed(b, column) : column);
      is_valid[i] = at.is_valid;
      are_valid = bit_and(b, are_valid, at.is_valid);
    }
    for (int i = 0; i < how->units; i++) {
      packs_load(b, &source, from[i], &units[i]);
      units[i] =
          locate_or_zero(b, plan, broadcast(b, is_valid[i], lanes_of(source.part)), units[i]);
    }
    EMIT_FORK(b, streams, how->streams, NULL)
      for (int i = 0; i < how->units; i++)
        packs_store(b, &target, to[i], &units[i], truth(b, streams.is_true));
    locate_report(l, plan, are_valid);
  }
  return grid.met_bad_index;
}

// Rows of one element, a pack of them at a time.
typedef struct {
  Packs indices, target;
  Value source; // a memref of single elements
  Spacing spacing;
  Value streams;
} Elements;

// A complex number moves as one integer.
static Buffer as_integers(Builder *b, const Buffer *buffer) {
  Buffer integers = *buffer;
  integers.element = element_of_type(int_type(b, 8 * buffer->element.bytes));
  return integers;
}

static Elements view_elements(Builder *b, const Plan *plan, const Buffer *result,
                              const Strategy *self) {
  int count = elements_in_a_pack(self->width);
  Buffer source = as_integers(b, &plan->operands[ROLE_DATA]), target = as_integers(b, result);
  return (Elements){.indices = packs_view(b, &plan->operands[ROLE_INDICES], count),
                    .target = packs_view(b, &target, count),
                    .source = buffer_view(b, &source),
                    .spacing = spacing_of(b, plan, self->width),
                    .streams = ((const Copying *)self->context)->streams};
}

// Fills the result's pack number `to`, which starts at slice j of its line.
static void copy_pack(Lowering *l, const Plan *plan, const Elements *e, const Line *line, Value j,
                      Value to) {
  Builder *b = l->b;
  Value parts[MOST_IN_A_PACK], are_valid = truth(b, true);
  packs_load(b, &e->indices, divide(b, add(b, line->first_tuple, j), e->indices.count), parts);
  for (int i = 0; i < e->indices.count; i++) {
    Value index =
        number_as_index(b, &plan->operands[ROLE_INDICES].element, parts[i], index_type(b));
    Located place = locate_place(b, &plan->op, index, plan->sizes[0]);
    Value slice = add(b, add(b, line->first_slice, multiply(b, add(b, j, i), plan->step)),
                      multiply(b, place.slice, plan->strides[0]));
    parts[i] = locate_or_zero(b, plan, place.is_valid,
                              load(b, e->source, spacing_start(b, e->spacing, slice), 0));
    are_valid = bit_and(b, are_valid, place.is_valid);
  }
  packs_store(b, &e->target, to, parts, e->streams);
  locate_report(l, plan, are_valid);
}

DECLARE_EMITTER(copy_elements) {
  Builder *b = l->b;
  Elements e = view_elements(b, plan, result, self);
  Grid grid = {.rows = plan->lines,
               .columns = divide(b, plan->count, e.target.count),
               .is_narrow = ((const Copying *)self->context)->is_narrow};
  EMIT_GRID(l, "copy_elements", grid) {
    Line line = locate_line(b, plan, grid.row);
    copy_pack(l, plan, &e, &line, multiply(b, grid.column, e.target.count),
              add(b, multiply(b, grid.row, grid.columns), grid.column));
  }
  return grid.met_bad_index;
}

// A block takes a stretch of one line, long enough to repay the copy.
DECLARE_EMITTER(copy_staged_elements) {
  enum { READS_OF_EACH = 4 };
  Builder *b = l->b;
  Elements e = view_elements(b, plan, result, self);
  int64_t room = SHARED_BYTES / self->width, known;
  room = is_known(plan->span, &known) ? known : room;
  Value packs = divide(b, plan->count, e.target.count), threads = number(b, THREADS_IN_A_BLOCK);
  Value turns =
      divide_up(b, multiply(b, plan->span, READS_OF_EACH), multiply(b, threads, e.target.count));
  Value length = multiply(b, turns, threads), stretches = divide_up(b, packs, length);
  Grid grid = grid_of_blocks(b, multiply(b, plan->lines, stretches));
  grid.is_narrow = ((const Copying *)self->context)->is_narrow;
  EMIT_GRID(l, "copy_staged", grid) {
    Value line_number = divide(b, grid.row, stretches);
    Value from = multiply(b, subtract(b, grid.row, multiply(b, line_number, stretches)), length);
    Line line = locate_line(b, plan, line_number);
    Elements staged = e;
    staged.source = block_shared_array(l, e.target.part, room);
    staged.spacing = (Spacing){.origin = number(b, 0), .pitch = number(b, 1)};
    EMIT_LOOP(b, each, grid.column, plan->span, THREADS_IN_A_BLOCK) {
      Value at = spacing_start(b, e.spacing, add(b, line.first_slice, each.i));
      store(b, load(b, e.source, at, 0), staged.source, each.i);
    }
    block_barrier(b);
    line.first_slice = number(b, 0);
    EMIT_LOOP(b, pack, add(b, from, grid.column), minimum(b, add(b, from, length), packs),
              THREADS_IN_A_BLOCK)
      copy_pack(l, plan, &staged, &line, multiply(b, pack.i, e.target.count),
                add(b, multiply(b, line_number, packs), pack.i));
  }
  return grid.met_bad_index;
}
