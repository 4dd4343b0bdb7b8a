// The dimensions from the first addressed one to the last become one axis. Each run of a window
// that is contiguous along it gets an index of its own.
#include "passes/import/windows.h"

#include "passes/import/maps.h"

typedef struct {
  Import *import;
  const GeneralGather *general;
  const Value *starts;
  const int64_t *window_sizes;
  Dims spanned; // data's dimensions that make the axis
  Orders orders;
} Windows;

static Value window_of(const Windows *w, int64_t dimension) {
  Builder *b = &w->import->b;
  int t = dims_find(&w->general->addressed, dimension);
  return t < 0 ? build_dim(b, w->import->op.operands[ROLE_DATA], (int)dimension)
               : number(b, w->window_sizes[t]);
}

// For each window and each coordinate in the first `counted` of its dimensions, the place on the
// axis. It is -1 in a window that is dropped.
static Value place_runs(const Windows *w, int counted) {
  Builder *b = &w->import->b;
  const Dims *addressed = &w->general->addressed, *order = &w->orders.indices;
  Value sizes[MAX_RANK], extents[MAX_RANK], last_starts[MAX_RANK];
  GenericInput inputs[MAX_RANK];
  for (int d = 0; d < order->count; d++) {
    sizes[d] = build_dim(b, w->starts[0], (int)order->at[d] - INDEX_LABEL);
    for (int t = 0; t < addressed->count; t++) {
      inputs[t].tensor = w->starts[t];
      inputs[t].follows[order->at[d] - INDEX_LABEL] = d;
    }
  }
  for (int t = 0; t < addressed->count; t++)
    inputs[t].tensor = w->starts[t];
  for (int i = 0; i < w->spanned.count; i++) {
    Value window = window_of(w, w->spanned.at[i]);
    extents[i] = build_dim(b, w->import->op.operands[ROLE_DATA], (int)w->spanned.at[i]);
    last_starts[i] = subtract(b, extents[i], window);
    if (i < counted)
      sizes[order->count + i] = window;
  }
  Map map = map_begin(b, order->count + counted, sizes, int_type(b, 64), addressed->count, inputs);
  Value place = number(b, 0), fits = truth(b, true);
  for (int i = 0; i < w->spanned.count; i++) {
    int t = dims_find(addressed, w->spanned.at[i]);
    Value start = number(b, 0);
    if (t >= 0) {
      bool is_signed = element_of_value(w->starts[t]).kind == ELEMENT_SIGNED;
      start = resize(b, map.elements[t], index_type(b), is_signed);
      if (w->import->op.out_of_range == RANGE_CLAMP)
        start = apply(b, "arith.minui", is_signed ? maximum(b, start, 0) : start, last_starts[i]);
      else
        fits = bit_and(b, fits, compare(b, start, BELOW, add(b, last_starts[i], 1)));
    }
    if (i < counted)
      start = add(b, start, generic_coordinate(b, order->count + i));
    place = add(b, multiply(b, place, extents[i]), start);
  }
  return map_end(b, &map, resize(b, choose(b, fits, place, number(b, -1)), int_type(b, 64), true));
}

// Gives the rank of data in the op's order, with the spanned dimensions apart or as one.
static int data_sizes(const Windows *w, bool are_joined, Value *out_sizes) {
  Builder *b = &w->import->b;
  int rank = 0;
  for (int d = 0; d < w->orders.data.count; d++) {
    Value size = build_dim(b, w->import->op.operands[ROLE_DATA], (int)w->orders.data.at[d]);
    if (are_joined && rank > 0 && dims_find(&w->spanned, w->orders.data.at[d]) > 0)
      out_sizes[rank - 1] = multiply(b, out_sizes[rank - 1], size);
    else
      out_sizes[rank++] = size;
  }
  return rank;
}

static Value join_spanned(const Windows *w, Value data) {
  int ends[MAX_RANK], joined = w->spanned.count - 1, rank = rank_of(data) - joined;
  for (int d = 0; d < rank; d++)
    ends[d] = d + 1 + (d >= w->import->op.axis ? joined : 0);
  return build_collapse(&w->import->b, data, rank, ends);
}

static bool build_copy(const Windows *w) {
  Builder *b = &w->import->b;
  GatherOp *op = &w->import->op;
  Dims of_data = labels_from(0, w->orders.data.count),
       of_starts = labels_from(INDEX_LABEL, rank_of(w->starts[0]));
  Value data = labels_arrange(b, op->operands[ROLE_DATA], &of_data, &w->orders.data);
  bool is_one_run = w->spanned.count == 1;
  op->kind = op_kind("gather.windows");
  op->window =
      w->window_sizes[dims_find(&w->general->addressed, w->spanned.at[w->spanned.count - 1])];
  op->operands[ROLE_INDICES] = is_one_run
                                   ? labels_arrange(b, w->starts[0], &of_starts, &w->orders.indices)
                                   : place_runs(w, w->spanned.count - 1);
  op->operands[ROLE_DATA] = join_spanned(w, data);
  Value made = import_build_op(w->import);
  if (made.ptr)
    w->import->results[0] = labels_arrange(b, made, &w->orders.result, &w->general->result);
  return made.ptr;
}

// Windows may overlap, so each of their slices is added by itself.
static bool build_gradient(const Windows *w) {
  Builder *b = &w->import->b;
  GatherOp *op = &w->import->op;
  Value apart[MAX_RANK], joined[MAX_RANK], *grad = &op->operands[ROLE_GRAD];
  Dims of_data = labels_from(0, data_sizes(w, false, apart));
  op->kind = op_kind("gather.take_grad");
  op->operands[ROLE_INDICES] = place_runs(w, w->spanned.count);
  *grad = labels_arrange(b, *grad, &w->general->result, &w->orders.result);
  op->operands[ROLE_DATA] =
      op->accumulates
          ? join_spanned(w, labels_arrange(b, op->operands[ROLE_DATA], &of_data, &w->orders.data))
          : build_empty(b, data_sizes(w, true, joined), joined, ir_element_type(type_of(*grad)));
  Value made = import_build_op(w->import);
  if (made.ptr)
    w->import->results[0] = labels_arrange(
        b, w->spanned.count == 1 ? made : build_reshape(b, made, of_data.count, apart),
        &w->orders.data, &of_data);
  return made.ptr;
}

bool windows_build(Import *import, const GeneralGather *general, const Value *starts,
                   const int64_t *window_sizes) {
  Windows w = {
      .import = import, .general = general, .starts = starts, .window_sizes = window_sizes};
  int64_t first = MAX_RANK, last = 0;
  for (int t = 0; t < general->addressed.count; t++) {
    first = min64(first, general->addressed.at[t]);
    last = max64(last, general->addressed.at[t]);
  }
  for (int64_t d = first; d <= last; d++)
    if (!dims_have(&general->data_batch, d))
      dims_add(&w.spanned, d);
  w.orders = general_order_for_take(&import->op, general, rank_of(starts[0]), first, &w.spanned);
  if (w.orders.result.count > MAX_RANK)
    return FAIL(&import->error, "its windows need a rank past the limit of %d", MAX_RANK);
  return op_has(&import->op, ROLE_GRAD) ? build_gradient(&w) : build_copy(&w);
}
