// The labels in messages are the constraints' in StableHLO's specification of gather.
#include "passes/import/stablehlo.h"

#include "dialect/types.h"
#include "passes/import/dimension_numbers.h"

#include <inttypes.h>

typedef struct {
  DimensionNumbers numbers;
  Shape operand, indices;
  int64_t slice_sizes[MAX_RANK];
} Stablehlo;

static bool read_attributes(Import *import, Stablehlo *s) {
  MlirAttribute numbers = ir_attribute(import->source, "dimension_numbers");
  MlirAttribute sizes = ir_attribute(import->source, "slice_sizes");
  if (!numbers.ptr || !sizes.ptr || !mlirAttributeIsADenseI64Array(sizes))
    return FAIL(&import->error, "needs dimension_numbers, and slice_sizes as an array<i64>");
  if (mlirDenseArrayGetNumElements(sizes) != s->operand.rank)
    return FAIL(&import->error,
                "(C20) slice_sizes must have one entry for each of the operand's %d dimensions",
                s->operand.rank);
  for (int d = 0; d < s->operand.rank; d++) {
    s->slice_sizes[d] = mlirDenseI64ArrayGetElement(sizes, d);
    if (s->slice_sizes[d] < 0 || s->slice_sizes[d] > s->operand.dims[d].high)
      return FAIL(&import->error,
                  "(C21) slice size %" PRId64 " does not fit dimension %d of the operand",
                  s->slice_sizes[d], d);
  }
  Text text = {0};
  mlirAttributePrint(numbers, ir_append_to_text, &text);
  return dimension_numbers_parse(text.chars, &s->numbers, &import->error);
}

// Each is below `limit`, and occurs once in both lists together.
static bool are_distinct(const Dims *dims, const Dims *more, int limit, bool must_be_sorted) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] >= limit || dims_find(dims, dims->at[i]) != i ||
        dims_find(more, dims->at[i]) >= 0 ||
        (must_be_sorted && i > 0 && dims->at[i] < dims->at[i - 1]))
      return false;
  return true;
}

static bool is_dropped(const DimensionNumbers *n, int d) {
  return dims_find(&n->collapsed_slice_dims, d) >= 0 ||
         dims_find(&n->operand_batching_dims, d) >= 0;
}

static int result_rank(const Stablehlo *s) {
  return s->numbers.offset_dims.count + s->indices.rank -
         (s->numbers.index_vector_dim < s->indices.rank);
}

static bool check_numbers(const Stablehlo *s, Error *error) {
  const DimensionNumbers *n = &s->numbers;
  const Dims *batching = &n->operand_batching_dims, none = {0}, vector = {1, {n->index_vector_dim}};
  int r = s->operand.rank, q = s->indices.rank;
  Interval tuple =
      n->index_vector_dim < q ? s->indices.dims[n->index_vector_dim] : interval_exactly(1);
  bool dropped_fit = true;
  for (int d = 0; d < r; d++)
    dropped_fit &= !is_dropped(n, d) || s->slice_sizes[d] <= 1;
  const struct {
    bool holds;
    const char *rule;
  } rules[] = {
      {r == n->offset_dims.count + n->collapsed_slice_dims.count + batching->count,
       "(C1) offset_dims, collapsed_slice_dims and operand_batching_dims must add up to the "
       "operand's rank"},
      {n->index_vector_dim <= q, "(C2) index_vector_dim must not exceed the rank of start_indices"},
      {interval_meet(&tuple, interval_exactly(n->start_index_map.count)),
       "(C3) start_index_map must be as long as an index vector"},
      {result_rank(s) <= MAX_RANK, "the result's rank is past the limit"},
      {are_distinct(&n->offset_dims, &none, result_rank(s), true),
       "(C4, C5) offset_dims must be sorted, distinct dimensions of the result"},
      {are_distinct(&n->collapsed_slice_dims, batching, r, true) &&
           are_distinct(batching, &none, r, true),
       "(C6 to C11) collapsed_slice_dims and operand_batching_dims must be sorted, distinct "
       "dimensions of the operand"},
      {dropped_fit,
       "(C9, C12) a collapsed or batching dimension must have a slice size of at most 1"},
      {are_distinct(&n->start_indices_batching_dims, &vector, q, false) &&
           n->start_indices_batching_dims.count == batching->count,
       "(C13 to C16) start_indices_batching_dims must be distinct dimensions of start_indices, one "
       "for each of operand_batching_dims"},
      {are_distinct(&n->start_index_map, batching, r, false),
       "(C18, C19) start_index_map must list distinct dimensions of the operand that are not "
       "batched"},
  };
  for (int i = 0; i < COUNT_OF(rules); i++)
    if (!rules[i].holds)
      return FAIL(error, "%s", rules[i].rule);
  return true;
}

// A dynamic dimension is cut to its slice size, which is all of it if the op is one of ours.
static bool fits_a_gather_op(Import *import, const Stablehlo *s) {
  bool needs_cut[MAX_RANK] = {0}, is_cut = false;
  for (int d = 0; d < s->operand.rank; d++) {
    bool is_addressed = dims_find(&s->numbers.start_index_map, d) >= 0;
    if (dims_find(&s->numbers.operand_batching_dims, d) >= 0)
      continue;
    needs_cut[d] = !is_addressed && !interval_is_exact(s->operand.dims[d]);
    is_cut |= needs_cut[d];
    if ((!needs_cut[d] && s->slice_sizes[d] != (is_addressed ? 1 : s->operand.dims[d].low)) ||
        (s->slice_sizes[d] == 0 && is_dropped(&s->numbers, d)))
      return FAIL(&import->error, "it takes a window of %" PRId64 " from dimension %d",
                  s->slice_sizes[d], d);
  }
  if (is_cut) {
    Value *operand = &import->op.operands[ROLE_DATA];
    Window window = window_of_whole(&import->b, *operand);
    for (int d = 0; d < window.rank; d++)
      if (needs_cut[d])
        window.sizes[d] = number(&import->b, s->slice_sizes[d]);
    *operand = build_extract_slice(&import->b, *operand, &window, (MlirType){0});
  }
  return true;
}

bool import_stablehlo_gather(Import *import) {
  Stablehlo s = {.operand = type_shape(type_of(import->op.operands[ROLE_DATA])),
                 .indices = type_shape(type_of(import->op.operands[ROLE_INDICES]))};
  const DimensionNumbers *n = &s.numbers;
  if (s.operand.rank == UNRANKED || s.indices.rank == UNRANKED)
    return FAIL(&import->error, "its operands must be ranked");
  if (!read_attributes(import, &s) || !check_numbers(&s, &import->error))
    return false;
  import->is_left = !fits_a_gather_op(import, &s);
  if (import->is_left)
    return true;
  GeneralGather general = {.addressed = n->start_index_map,
                           .data_batch = n->operand_batching_dims,
                           .index_batch = n->start_indices_batching_dims,
                           .tuple_dimension = (int)n->index_vector_dim};
  for (int d = 0, of_operand = 0, of_indices = 0; d < result_rank(&s); d++) {
    while (is_dropped(n, of_operand))
      of_operand++;
    of_indices += of_indices == n->index_vector_dim;
    dims_add(&general.result,
             dims_find(&n->offset_dims, d) >= 0 ? of_operand++ : INDEX_LABEL + of_indices++);
  }
  return general_build(import, &general);
}
