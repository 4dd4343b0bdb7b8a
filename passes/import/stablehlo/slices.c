// A dimension in which every slice starts at the same place is cut from the operand first, which
// costs nothing. So x[ids, 2:6] is a take of x[:, 2:6].
#include "passes/import/stablehlo/slices.h"

#include "passes/import/elementwise.h"
#include "passes/import/stablehlo/indices.h"
#include "passes/import/windows.h"

typedef struct {
  Import *import;
  const Slicing *s;
  const Value *given_starts;
  Value operand, indices;
  Value batch_sizes[MAX_RANK];
  Window part; // of the operand
  bool is_cut;
  GeneralGather general;
  Dims entries; // of start_index_map, one for each addressed dimension
  int64_t window_sizes[MAX_RANK];
} Slices;

static int vector_dimension(const Slicing *s) {
  return s->numbers.index_vector_dim < s->indices.rank ? (int)s->numbers.index_vector_dim
                                                       : EVERYWHERE;
}

static void read_batch(Slices *x) {
  const DimensionNumbers *n = &x->s->numbers;
  for (int d = 0; d < slicing_batch_rank(x->s); d++)
    x->batch_sizes[d] = build_dim(&x->import->b, x->indices, d + (d >= n->index_vector_dim));
  x->general.data_batch = n->operand_batching_dims;
  for (int i = 0; i < n->start_indices_batching_dims.count; i++) {
    int64_t d = n->start_indices_batching_dims.at[i];
    dims_add(&x->general.index_batch, d - (d > n->index_vector_dim));
  }
}

// Null unless every slice starts there, and none is dropped on that account.
static Value common_start(const Slices *x, int entry, int dimension) {
  Builder *b = &x->import->b;
  bool clamps = x->import->op.out_of_range == RANGE_CLAMP;
  Value size = x->s->slice_sizes[dimension];
  if (clamps && is_size_of(size, x->operand, dimension))
    return number(b, 0);
  Known known;
  bool is_found = x->given_starts
                      ? indices_find_known(x->given_starts[entry], EVERYWHERE, 0, &known)
                      : indices_find_known(x->indices, vector_dimension(x->s), entry, &known);
  if (!is_found || known.sized.ptr)
    return (Value){0};
  Value last = subtract(b, x->part.sizes[dimension], size);
  if (clamps)
    return minimum(b, last, known.number);
  return is_exactly(compare(b, last, AT_LEAST, known.number), 1) ? number(b, known.number)
                                                                 : (Value){0};
}

static bool choose_addressed(Slices *x) {
  const DimensionNumbers *n = &x->s->numbers;
  x->part = window_of_whole(&x->import->b, x->operand);
  for (int d = 0; d < x->part.rank; d++) {
    int entry = dims_find(&n->start_index_map, d);
    Value start = entry < 0 ? x->part.offsets[d] : common_start(x, entry, d);
    if (dims_have(&n->operand_batching_dims, d))
      continue;
    if (start.ptr) {
      x->is_cut |= !is_size_of(x->s->slice_sizes[d], x->operand, d);
      x->part.offsets[d] = start;
      x->part.sizes[d] = x->s->slice_sizes[d];
    } else if (is_known(x->s->slice_sizes[d], &x->window_sizes[x->entries.count])) {
      dims_add(&x->general.addressed, d);
      dims_add(&x->entries, entry);
    } else {
      return LEAVE(x->import, "only the run tells the size of its window in dimension %d", d);
    }
  }
  return true;
}

// The starts in one dimension, with the batch's shape or just its order.
static Value read_starts(const Slices *x, int entry) {
  Builder *b = &x->import->b;
  int vector = vector_dimension(x->s);
  if (x->given_starts || x->s->numbers.start_index_map.count == 1)
    return indices_before_reshapes(x->given_starts ? x->given_starts[entry] : x->indices);
  Value part = indices_part(x->indices, vector, entry);
  if (part.ptr)
    return part;
  Window one = window_of_whole(b, x->indices);
  one.offsets[vector] = number(b, entry);
  one.sizes[vector] = number(b, 1);
  return build_extract_slice(b, x->indices, &one, (MlirType){0});
}

// All or none, since an op has one index rule.
static bool remove_wrapping(const Slices *x, Value *starts) {
  Value written[MAX_RANK];
  for (int t = 0; t < x->entries.count; t++) {
    Interval size = x->s->operand.dims[x->general.addressed.at[t]];
    written[t] =
        interval_is_exact(size) ? indices_before_wrapping(starts[t], size.low) : (Value){0};
    if (!written[t].ptr)
      return false;
  }
  for (int t = 0; t < x->entries.count; t++)
    starts[t] = written[t];
  return x->entries.count > 0;
}

// Then the index vectors serve as they are.
static bool keeps_vectors(const Slices *x) {
  bool keeps = !x->given_starts && !x->import->op.wrap_negative && x->entries.count > 1 &&
               x->entries.count == x->s->numbers.start_index_map.count;
  for (int t = 0; t < x->entries.count; t++)
    keeps &= x->entries.at[t] == t;
  return keeps;
}

static bool build_op(Slices *x) {
  Builder *b = &x->import->b;
  int rank = slicing_batch_rank(x->s);
  Value starts[MAX_RANK];
  bool has_windows = false;
  for (int t = 0; t < x->entries.count; t++) {
    starts[t] = read_starts(x, (int)x->entries.at[t]);
    has_windows |= x->window_sizes[t] > 1;
  }
  x->import->op.wrap_negative = !has_windows && remove_wrapping(x, starts);
  for (int t = 0; t < x->entries.count; t++)
    starts[t] = reshape_by_ones(b, starts[t], rank, x->batch_sizes);
  if (has_windows)
    return windows_build(x->import, &x->general, starts, x->window_sizes);
  if (!keeps_vectors(x))
    return general_set_indices(x->import, &x->general, starts, rank, x->batch_sizes) &&
           general_build(x->import, &x->general);
  Dims own = labels_from(0, rank + 1), vector = {1, {vector_dimension(x->s)}};
  Dims wanted = dims_other_than(rank + 1, &vector, &(Dims){0});
  dims_add_all(&wanted, &vector, 0);
  x->import->op.operands[ROLE_INDICES] = labels_arrange(b, x->indices, &own, &wanted);
  x->general.has_tuples = true;
  return general_build(x->import, &x->general);
}

// A slice of nothing gives no element, or, from a collapsed dimension, zeros, as in XLA.
static bool build_without_elements(const Slices *x) {
  Builder *b = &x->import->b;
  const Dims *labels = &x->general.result;
  Element element = element_of_value(x->operand);
  Value sizes[MAX_RANK];
  for (int d = 0; d < labels->count; d++)
    sizes[d] = labels->at[d] < INDEX_LABEL ? x->s->slice_sizes[labels->at[d]]
                                           : x->batch_sizes[labels->at[d] - INDEX_LABEL];
  if (!element_is_summable(&element))
    return LEAVE(x->import, "its slices are empty, and its element type has no zero");
  x->import->results[0] = elementwise_zeros(b, labels->count, sizes, element.type);
  return true;
}

static bool add_updates(Slices *x) {
  Builder *b = &x->import->b;
  Value *data = &x->import->op.operands[ROLE_DATA], *result = &x->import->results[0];
  x->import->op.accumulates = !indices_hold_zeros(x->operand);
  Value start =
      x->is_cut ? build_extract_slice(b, x->operand, &x->part, (MlirType){0}) : x->operand;
  *data = x->import->op.accumulates
              ? start
              : build_empty(b, x->part.rank, x->part.sizes, ir_element_type(type_of(start)));
  if (!build_op(x))
    return false;
  if (x->is_cut)
    *result = build_insert_slice(b, build_cast(b, *result, type_of(start)), x->operand, &x->part);
  return true;
}

static bool has_empty_slices(const Slicing *s) {
  for (int d = 0; d < s->operand.rank; d++)
    if (!dims_have(&s->numbers.operand_batching_dims, d) &&
        (is_exactly(s->slice_sizes[d], 0) || s->operand.dims[d].high == 0))
      return true;
  return false;
}

bool slices_build(Import *import, const Slicing *s, const Value *starts) {
  Slices x = {.import = import,
              .s = s,
              .given_starts = starts,
              .operand = import->op.operands[ROLE_DATA],
              .indices = import->op.operands[ROLE_INDICES],
              .general.result = slicing_result_labels(s)};
  Element element = element_of_value(x.operand);
  if (element_quantised_dimension(&element) >= 0)
    return FAIL(&import->error, "cannot be imported with a per-axis quantised type");
  read_batch(&x);
  if (has_empty_slices(s))
    return s->is_scatter ? import_as_identity(import) : build_without_elements(&x);
  if (!choose_addressed(&x))
    return false;
  if (s->is_scatter)
    return add_updates(&x);
  if (x.is_cut)
    import->op.operands[ROLE_DATA] =
        build_extract_slice(&import->b, x.operand, &x.part, (MlirType){0});
  return build_op(&x);
}
