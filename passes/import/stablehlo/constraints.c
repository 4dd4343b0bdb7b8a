#include "passes/import/stablehlo/constraints.h"

#include "passes/ops/assertions.h"

typedef struct {
  bool holds;
  const char *labels[2]; // of a gather's constraints, and of a scatter's
  const char *rule;
} Constraint;

static bool require_all(Import *import, const Slicing *s, const Constraint *all, int count) {
  for (; count > 0; all++, count--) {
    if (all->holds)
      continue;
    error_set(&import->error, "(%s) %s", all->labels[s->is_scatter], all->rule);
    import_reword(import, s->is_scatter ? DIMENSION_LISTS : 0, DIMENSION_LIST_NAMES);
    return false;
  }
  return true;
}

// Each is below `limit`, and occurs once in both lists together.
static bool are_distinct(const Dims *dims, const Dims *more, int limit, bool must_be_sorted) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] >= limit || dims_find(dims, dims->at[i]) != i || dims_have(more, dims->at[i]) ||
        (must_be_sorted && i > 0 && dims->at[i] < dims->at[i - 1]))
      return false;
  return true;
}

static bool batches_agree(const Slicing *s) {
  const DimensionNumbers *n = &s->numbers;
  for (int i = 0; i < n->operand_batching_dims.count; i++) {
    Interval size = s->operand.dims[n->operand_batching_dims.at[i]];
    if (!interval_meet(&size, s->indices.dims[n->start_indices_batching_dims.at[i]]))
      return false;
  }
  return true;
}

bool constraints_check_numbers(Import *import, const Slicing *s) {
  const DimensionNumbers *n = &s->numbers;
  const Dims *batching = &n->operand_batching_dims, none = {0}, vector = {1, {n->index_vector_dim}};
  int r = s->operand.rank, q = s->indices.rank,
      result = n->offset_dims.count + slicing_batch_rank(s);
  Interval tuple =
      n->index_vector_dim < q ? s->indices.dims[n->index_vector_dim] : interval_exactly(1);
  if (result > MAX_RANK)
    return FAIL(&import->error, "the result's rank is past the limit of %d", MAX_RANK);
  const Constraint all[] = {
      {r == n->offset_dims.count + n->collapsed_slice_dims.count + batching->count,
       {"C1", "C2"},
       "offset_dims, collapsed_slice_dims and operand_batching_dims must add up to the operand's "
       "rank"},
      {n->index_vector_dim <= q,
       {"C2", "C22"},
       "index_vector_dim must not exceed the rank of the indices"},
      {interval_meet(&tuple, interval_exactly(n->start_index_map.count)),
       {"C3", "C19"},
       "start_index_map must be as long as an index vector"},
      {are_distinct(&n->offset_dims, &none, result, true),
       {"C4, C5", "C7, C8"},
       "offset_dims must be sorted, distinct dimensions of the slices together"},
      {are_distinct(&n->collapsed_slice_dims, batching, r, true) &&
           are_distinct(batching, &none, r, true),
       {"C6 to C11", "C9 to C13"},
       "collapsed_slice_dims and operand_batching_dims must be sorted, distinct dimensions of the "
       "operand"},
      {are_distinct(&n->start_indices_batching_dims, &vector, q, false) &&
           n->start_indices_batching_dims.count == batching->count,
       {"C13 to C16", "C14 to C17"},
       "start_indices_batching_dims must be distinct dimensions of the indices, one for each of "
       "operand_batching_dims"},
      {are_distinct(&n->start_index_map, batching, r, false),
       {"C18, C19", "C20, C21"},
       "start_index_map must list distinct dimensions of the operand that are not batched"},
  };
  return require_all(import, s, all, COUNT_OF(all)) &&
         require_all(import, s,
                     &(Constraint){
                         batches_agree(s),
                         {"C17", "C18"},
                         "a batching dimension must have one size in the operand and the indices"},
                     1);
}

bool constraints_check_sizes(Import *import, const Slicing *s) {
  Builder *b = &import->b;
  Value operand = import->op.operands[ROLE_DATA];
  for (int d = 0; d < s->operand.rank; d++) {
    int64_t size;
    if (!is_known(s->slice_sizes[d], &size))
      continue;
    Text unfit = {0};
    text_append(&unfit, "a slice of %lld does not fit dimension %d of the operand", (long long)size,
                d);
    const Constraint all[] = {
        {size <= 1 || !slicing_drops(s, d),
         {"C9, C12", "C4"},
         "a collapsed or batching dimension must have a slice size of at most 1"},
        {size >= 0 && size <= s->operand.dims[d].high, {"C21", "C4"}, unfit.chars},
    };
    // A scatter's dropped dimensions have no size of their own.
    if (s->is_scatter && slicing_drops(s, d))
      continue;
    if (!require_all(import, s, all, COUNT_OF(all)))
      return false;
    if (size > 1)
      assert_that(b, compare(b, build_dim(b, operand, d), AT_LEAST, size), unfit.chars);
  }
  return true;
}

Dims slicing_result_labels(const Slicing *s) {
  const Dims *offsets = &s->numbers.offset_dims;
  Dims labels = {0};
  for (int d = 0, of_operand = 0, of_indices = 0; d < offsets->count + slicing_batch_rank(s); d++) {
    while (slicing_drops(s, of_operand))
      of_operand++;
    dims_add(&labels, dims_have(offsets, d) ? of_operand++ : INDEX_LABEL + of_indices++);
  }
  return labels;
}
