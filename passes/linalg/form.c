#include "passes/linalg/form.h"

#include "passes/emit/numbers.h"
#include "passes/emit/scalars.h"
#include "passes/ops/index_rule.h"
#include "passes/ops/scratch.h"

Generic generic_begin(Builder *b, Value input, const int *follows, Value destination,
                      bool reduces) {
  int loops = rank_of(reduces ? input : destination), inputs = input.ptr != NULL;
  GenericInput read = {.tensor = input};
  for (int d = 0; input.ptr && d < rank_of(input); d++)
    read.follows[d] = follows ? follows[d] : d;
  Generic generic = {.op = generic_open(b, inputs, &read, destination, reduces ? loops : 0)};
  generic.input = inputs ? mlirBlockGetArgument(b->block, 0) : (Value){0};
  generic.initial = mlirBlockGetArgument(b->block, inputs);
  for (int d = 0; d < loops; d++)
    generic.coordinates[d] = generic_coordinate(b, d);
  return generic;
}

// Hides a size of 0 from loop_begin, which would not enter the loop, so that a body can be emitted.
void nest_begin(Builder *b, int rank, const Value *sizes, Carried *carried, Nest *out_nest) {
  out_nest->rank = rank;
  for (int d = 0; d < rank; d++) {
    Value end = is_exactly(sizes[d], 0) ? apply(b, "arith.addi", sizes[d], sizes[d]) : sizes[d];
    out_nest->loops[d] = loop_begin(b, number(b, 0), end, number(b, 1), carried);
    out_nest->coordinates[d] = out_nest->loops[d].i;
  }
}

void nest_end(Builder *b, Nest *nest) {
  for (int d = nest->rank - 1; d >= 0; d--)
    loop_end(b, &nest->loops[d]);
}

static Value size_of(const Form *f, Role role, int dimension) {
  return build_dim(f->b, f->op.operands[role], dimension);
}

// How many places an index of that dimension may name.
static Value range_of(const Form *f, int dimension) {
  return subtract(f->b, size_of(f, ROLE_DATA, dimension), op_overhang(&f->op));
}

Value form_output(const Form *f, int which, int rank, const Value *sizes, MlirType element) {
  Builder *b = f->b;
  Value memref = f->destinations[which], room[MAX_RANK];
  if (!memref.ptr)
    return build_empty(b, rank, sizes, element);
  build_sizes(b, memref, room);
  bool is_sparse = f->op.kind->action == ACTION_SPARSE_GRADIENT;
  Value fits = all_equal(b, rank - is_sparse, sizes + is_sparse, room + is_sparse);
  assert_that(b, is_sparse ? bit_and(b, fits, compare(b, sizes[0], AT_MOST, room[0])) : fits,
              "rule G5: the result does not have its destination's shape");
  // The code that follows never runs then, but it must verify.
  if (is_exactly(fits, 0))
    return build_allocation(b, rank, sizes, element);
  return is_sparse ? build_first_rows(b, memref, sizes[0]) : memref;
}

Value form_scratch(const Form *f, int rank, const Value *sizes, MlirType element) {
  return (f->destinations[0].ptr ? build_allocation : build_empty)(f->b, rank, sizes, element);
}

void form_release(const Form *f, Value scratch) {
  if (is_memref(scratch))
    scratch_release(f->b, ir_producer(scratch));
}

// Whether something holds for each element. On memrefs, plain loops need no memory for the answer.
typedef struct {
  Generic generic;
  Nest nest;
  Carried carried;
  Value so_far, element;
  const Value *coordinates;
} All;

static void all_begin(Builder *b, Value array, All *all) {
  *all = (All){.so_far = truth(b, true), .carried = *CARRY(&all->so_far)};
  if (is_memref(array)) {
    Value sizes[MAX_RANK];
    nest_begin(b, build_sizes(b, array, sizes), sizes, &all->carried, &all->nest);
    all->coordinates = all->nest.coordinates;
    all->element = build_extract(b, array, all->coordinates);
    return;
  }
  all->generic = generic_begin(b, array, NULL, build_splat(b, 0, NULL, all->so_far), true);
  all->so_far = all->generic.initial;
  all->coordinates = all->generic.coordinates;
  all->element = all->generic.input;
}

static Value all_end(Builder *b, All *all, Value holds) {
  all->so_far = bit_and(b, all->so_far, holds);
  if (all->generic.op.ptr)
    return build_extract(b, generic_end(b, &all->generic, all->so_far), NULL);
  nest_end(b, &all->nest);
  return all->so_far;
}

Value form_bag_start(const Form *f, Value bag) {
  return build_index(f->b, build_extract(f->b, f->op.operands[ROLE_OFFSETS], &bag));
}

static void check_offsets(const Form *f) {
  Builder *b = f->b;
  Value zero = number(b, 0), count = size_of(f, ROLE_INDICES, 0);
  All all;
  all_begin(b, f->op.operands[ROLE_OFFSETS], &all);
  Value i = all.coordinates[0], offset = build_index(b, all.element);
  Value previous = form_bag_start(f, maximum(b, add(b, i, -1), zero));
  Value low = choose(b, compare(b, i, EQUAL, f->sizes[0]), count, maximum(b, previous, zero));
  Value fits =
      bit_and(b, compare(b, offset, AT_LEAST, low),
              compare(b, offset, AT_MOST, choose(b, compare(b, i, EQUAL, 0), zero, count)));
  assert_that(b, all_end(b, &all, fits),
              "offsets must start at 0, never fall, and end at the index count");
}

static void check_indices(const Form *f) {
  Builder *b = f->b;
  Value indices = f->op.operands[ROLE_INDICES], sizes[MAX_RANK], are_valid = f->has_slices;
  if (f->op.out_of_range == RANGE_ERROR) {
    All all;
    all_begin(b, indices, &all);
    Value s = range_of(f, f->rule.axes.axis);
    for (int t = 1; t < f->rule.axes.tuple; t++)
      s = choose(b, compare(b, all.coordinates[rank_of(indices) - 1], EQUAL, t),
                 range_of(f, f->rule.axes.axis + t), s);
    are_valid =
        all_end(b, &all, locate_place(b, &f->op, build_index(b, all.element), s).is_allowed);
  } else if (op_skips_padding(&f->op)) {
    All all;
    all_begin(b, indices, &all);
    Value is_kept = locate_is_kept(b, &f->op, build_index(b, all.element));
    are_valid = bit_or(b, are_valid, all_end(b, &all, logical_not(b, is_kept)));
  }
  Value count = product(b, sizes, 0, build_sizes(b, indices, sizes));
  Value is_needed = bit_and(b, f->has_work, compare(b, count, GREATER, 0));
  assert_that(b, bit_or(b, logical_not(b, is_needed), are_valid), "an index is out of range");
}

void form_check(Form *f) {
  Builder *b = f->b;
  f->rank = f->rule.gathered.rank;
  f->result_rank = assert_rule(b, &f->op, &f->rule, f->sizes, f->result_sizes);
  f->has_work = f->has_slices = truth(b, true);
  for (int d = 0; d < f->rank; d++)
    f->has_work = bit_and(b, f->has_work, compare(b, f->sizes[d], GREATER, 0));
  for (int t = 0; t < f->rule.axes.tuple; t++)
    f->has_slices =
        bit_and(b, f->has_slices, compare(b, range_of(f, f->rule.axes.axis + t), GREATER, 0));
  if (op_has(&f->op, ROLE_OFFSETS))
    check_offsets(f);
  if (op_reads_elements(&f->op, ROLE_INDICES) && f->rule.axes.tuple > 0 &&
      f->op.out_of_range != RANGE_ZERO)
    check_indices(f);
}

Value form_locate(const Form *f, const Value *taken, Value index, Value *out_coordinates) {
  Builder *b = f->b;
  const GatherOp *op = &f->op;
  const ShapeRule *rule = &f->rule;
  Value indices = op->operands[ROLE_INDICES], position[MAX_RANK], is_valid = truth(b, true);
  for (int d = 0; d < rank_of(op->operands[ROLE_DATA]); d++) {
    if (rule->data_places[d] != NO_PLACE) {
      out_coordinates[d] = taken[rule->data_places[d]];
      continue;
    }
    for (int i = 0; i < rank_of(indices); i++)
      position[i] = rule->index_places[i] == NO_PLACE ? number(b, d - rule->axes.axis)
                                                      : taken[rule->index_places[i]];
    Value written = index.ptr ? index : build_extract(b, indices, position);
    Located at = locate_place(b, op, build_index(b, written), range_of(f, d));
    out_coordinates[d] = op_has_window(op) ? add(b, at.slice, taken[rule->window_place]) : at.slice;
    if (op->out_of_range == RANGE_ZERO)
      is_valid = bit_and(b, is_valid, at.is_valid);
    else
      is_valid = bit_and(b, is_valid, at.is_kept);
  }
  return is_valid;
}
