// The ops that add. Linalg cannot scatter, so gradients are loops on tensors.
#include "passes/emit/numbers.h"
#include "passes/emit/scalars.h"
#include "passes/linalg/form.h"
#include "passes/ops/index_rule.h"

// An element's parts, as sums keep them.
typedef struct {
  int count;
  Value at[2];
} Parts;

static Parts widened(const Form *f, Value native) {
  Parts sum = {f->original.parts};
  Scalar stored = scalar_of_native(f->b, native);
  for (int i = 0; i < sum.count; i++)
    sum.at[i] = number_widen(f->b, &stored.element, stored.parts[i]);
  return sum;
}

static Value narrowed(const Form *f, Parts sum) {
  Scalar stored = {.element = f->original};
  for (int i = 0; i < sum.count; i++)
    stored.parts[i] = number_narrow(f->b, &f->original, sum.at[i]);
  return scalar_to_native(f->b, &stored);
}

static Parts zeros(const Form *f) {
  Value zero = constant(f->b, number_sum_type(f->b, &f->original), 0);
  return (Parts){f->original.parts, {zero, zero}};
}

static Parts weighted(const Form *f, Parts term, const Value *position) {
  if (!op_has(&f->op, ROLE_WEIGHTS))
    return term;
  Parts weight = widened(f, build_extract(f->b, f->op.operands[ROLE_WEIGHTS], position)),
        made = term;
  for (int i = 0; i < term.count; i++)
    made.at[i] = number_times(f->b, term.at[i], term.at[term.count - 1 - i], truth(f->b, i == 1),
                              weight.at[0], term.count == 2 ? weight.at[1] : (Value){0});
  return made;
}

static Parts averaged(const Form *f, Parts sum, Value length) {
  for (int i = 0; f->op.reduction == REDUCE_MEAN && i < sum.count; i++)
    sum.at[i] = number_over(f->b, sum.at[i], maximum(f->b, length, 1));
  return sum;
}

static void find_bag(const Form *f, Value bag, Value *out_from, Value *out_to) {
  bool has_offsets = op_has(&f->op, ROLE_OFFSETS);
  *out_from = has_offsets ? form_bag_start(f, bag) : number(f->b, 0);
  *out_to = has_offsets ? form_bag_start(f, add(f->b, bag, 1))
                        : build_dim(f->b, f->op.operands[ROLE_INDICES], 1);
}

void sums_lower_bag(const Form *f, Value *out_results) {
  Builder *b = f->b;
  bool is_max = f->op.reduction == REDUCE_MAX;
  int q = rank_of(f->op.operands[ROLE_INDICES]);
  Generic each = generic_begin(
      b, (Value){0}, NULL,
      form_output(f, 0, f->rank, f->sizes,
                  f->op.is_wide ? number_sum_type(b, &f->original) : f->original.type),
      false);
  Value from, to, taken[MAX_RANK + 1] = {each.coordinates[0]}, source[MAX_RANK];
  find_bag(f, each.coordinates[0], &from, &to);
  for (int d = 1; d < f->rank; d++)
    taken[q + d - 1] = each.coordinates[d];
  Parts total = zeros(f);
  Value length = number(b, 0), zero = total.at[0];
  if (is_max)
    total.at[0] = number_lowest(b, &f->original, type_of(zero));
  Carried carried = *CARRY_PARTS(total.count, total.at);
  if (f->op.has_padding)
    carried.variables[carried.count++] = &length;
  EMIT_CARRYING_LOOP(b, i, from, to, number(b, 1), &carried) {
    taken[q - 1] = i.i;
    Parts term = zeros(f);
    EMIT_CARRYING_IF(b, form_locate(f, taken, (Value){0}, source), CARRY_PARTS(term.count, term.at))
      term = widened(f, build_extract(b, f->op.operands[ROLE_DATA], source));
    term = weighted(f, term, taken);
    Value is_kept = locate_is_kept(
        b, &f->op, build_index(b, build_extract(b, f->op.operands[ROLE_INDICES], taken)));
    for (int part = 0; part < total.count; part++) {
      Value with = is_max ? number_larger(b, &f->original, total.at[part], term.at[part])
                          : number_plus(b, total.at[part], term.at[part]);
      total.at[part] = choose(b, is_kept, with, total.at[part]);
    }
    if (f->op.has_padding)
      length = choose(b, is_kept, add(b, length, 1), length);
  }
  length = f->op.has_padding ? length : subtract(b, to, from);
  if (is_max)
    total.at[0] = choose(b, compare(b, length, EQUAL, 0), zero, total.at[0]);
  total = averaged(f, total, length);
  out_results[0] = generic_end(b, &each, f->op.is_wide ? total.at[0] : narrowed(f, total));
}

// The last bag that starts at or before an index.
static Value bag_of(const Form *f, Value i) {
  Builder *b = f->b;
  Value low = number(b, 0), high = f->sizes[0];
  Loop search = while_begin(b, CARRY(&low, &high));
  while_test(b, &search, compare(b, add(b, low, 1), LESS, high));
  Value middle = shift_right(b, add(b, low, high), 1);
  Value has_begun = compare(b, form_bag_start(f, middle), AT_MOST, i);
  low = choose(b, has_begun, middle, low);
  high = choose(b, has_begun, high, middle);
  while_end(b, &search);
  return low;
}

void sums_lower_spread(const Form *f, Value *out_results) {
  Builder *b = f->b;
  int q = rank_of(f->op.operands[ROLE_INDICES]);
  Value source[MAX_RANK], from, to;
  Generic each =
      generic_begin(b, (Value){0}, NULL,
                    form_output(f, 0, f->result_rank, f->result_sizes, f->original.type), false);
  source[0] = q == 1 ? bag_of(f, each.coordinates[0]) : each.coordinates[0];
  for (int d = 1; d < f->rank; d++)
    source[d] = each.coordinates[q + d - 1];
  find_bag(f, source[0], &from, &to);
  Parts term = weighted(f, widened(f, build_extract(b, f->op.operands[ROLE_GRAD], source)),
                        each.coordinates);
  out_results[0] = generic_end(b, &each, narrowed(f, averaged(f, term, subtract(b, to, from))));
}

static Value insert(Builder *b, Value element, Value array, const Value *coordinates) {
  bool is_stored = is_memref(array);
  MlirOperation op =
      CREATE(b, is_stored ? "memref.store" : "tensor.insert", .operands = {element, array},
             .more = coordinates, .more_count = rank_of(array),
             .type = is_stored ? (MlirType){0} : type_of(array));
  return is_stored ? array : ir_result(op);
}

// Not a splat, which CSE would share between tensors that are written in place.
static Value filled(Builder *b, Value array, Value scalar) {
  Generic each = generic_begin(b, (Value){0}, NULL, array, false);
  return generic_end(b, &each, scalar);
}

static Value filled_with_data(const Form *f, Value array, int part) {
  Generic each = generic_begin(f->b, (Value){0}, NULL, array, false);
  Parts start = widened(f, build_extract(f->b, f->op.operands[ROLE_DATA], each.coordinates));
  return generic_end(f->b, &each, start.at[part]);
}

// A memref stays the same value, and upstream's deallocation follows it better if no loop carries
// it.
static Carried *if_tensors(const Form *f, Carried *arrays) {
  return f->destinations[0].ptr ? NULL : arrays;
}

// If `renumbering` is not null, row i of data is row renumbering[i] of the result.
static Value add_slices(const Form *f, int rank, const Value *sizes, Value renumbering) {
  Builder *b = f->b;
  Value output = form_output(f, op_result_count(&f->op) - 1, rank, sizes, f->original.type);
  Parts sums = zeros(f);
  bool is_direct = sums.count == 1 && mlirTypeEqual(type_of(sums.at[0]), f->original.type);
  for (int i = 0; i < sums.count; i++) {
    Value array = is_direct ? output : form_scratch(f, rank, sizes, type_of(sums.at[i]));
    sums.at[i] = f->op.accumulates ? filled_with_data(f, array, i) : filled(b, array, sums.at[i]);
  }
  Nest nest;
  Value target[MAX_RANK];
  Carried *carried = if_tensors(f, CARRY_PARTS(sums.count, sums.at));
  nest_begin(b, f->rank, f->sizes, carried, &nest);
  EMIT_CARRYING_IF(b, form_locate(f, nest.coordinates, (Value){0}, target), carried) {
    if (renumbering.ptr)
      target[0] = build_extract(b, renumbering, target);
    Parts term = widened(f, build_extract(b, f->op.operands[ROLE_GRAD], nest.coordinates));
    for (int i = 0; i < sums.count; i++)
      sums.at[i] = insert(b, number_plus(b, build_extract(b, sums.at[i], target), term.at[i]),
                          sums.at[i], target);
  }
  nest_end(b, &nest);
  if (is_direct)
    return sums.at[0];
  Generic each = generic_begin(b, (Value){0}, NULL, output, false);
  Parts sum = {sums.count};
  for (int i = 0; i < sums.count; i++)
    sum.at[i] = build_extract(b, sums.at[i], each.coordinates);
  output = generic_end(b, &each, narrowed(f, sum));
  for (int i = 0; i < sums.count; i++)
    form_release(f, sums.at[i]);
  return output;
}

void sums_lower_gradient(const Form *f, Value *out_results) {
  out_results[0] = add_slices(f, f->result_rank, f->result_sizes, (Value){0});
}

// Upstream has no sort, so this marks the rows of the table, and takes one word for each.
void sums_lower_sparse_gradient(const Form *f, Value *out_results) {
  Builder *b = f->b;
  Value sizes[MAX_RANK], extents[MAX_RANK], target[MAX_RANK];
  Value zero = number(b, 0), one = number(b, 1);
  int rank = build_sizes(b, f->op.operands[ROLE_DATA], sizes),
      q = rank_of(f->op.operands[ROLE_INDICES]);
  Value marks = filled(b, form_scratch(f, 1, sizes, index_type(b)), zero);
  Carried *marked = if_tensors(f, CARRY(&marks));
  Nest nest;
  for (int d = 0; d < f->rank; d++)
    extents[d] = d < q ? f->sizes[d] : minimum(b, f->sizes[d], one);
  nest_begin(b, f->rank, extents, marked, &nest);
  EMIT_CARRYING_IF(b, form_locate(f, nest.coordinates, (Value){0}, target), marked)
    marks = insert(b, one, marks, target);
  nest_end(b, &nest);

  // Each mark becomes its row's number in the result.
  Value most = minimum(b, sizes[0], product(b, f->sizes, 0, q));
  Value rows = form_scratch(f, 1, &most, int_type(b, 64)), count = zero;
  Carried *found = CARRY(&count, &marks, &rows);
  found->count = marked ? found->count : 1;
  EMIT_CARRYING_LOOP(b, row, zero, sizes[0], one, found)
    EMIT_CARRYING_IF(b, compare(b, build_extract(b, marks, &row.i), UNEQUAL, 0), found) {
      marks = insert(b, count, marks, &row.i);
      rows = insert(b, resize(b, row.i, int_type(b, 64), true), rows, &count);
      count = add(b, count, 1);
    }
  sizes[0] = count;
  Generic each =
      generic_begin(b, (Value){0}, NULL, form_output(f, 0, 1, sizes, int_type(b, 64)), false);
  out_results[0] = generic_end(b, &each, build_extract(b, rows, each.coordinates));
  out_results[1] = add_slices(f, rank, sizes, marks);
  form_release(f, rows);
  form_release(f, marks);
}
