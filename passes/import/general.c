#include "passes/import/general.h"

#include "passes/import/elementwise.h"
#include "passes/ops/assertions.h"

static bool batches_lead(const GeneralGather *g) {
  for (int i = 0; i < g->data_batch.count; i++)
    if (g->data_batch.at[i] != i)
      return false;
  return true;
}

static Orders order_batches(GatherOp *op, const GeneralGather *g, const Dims *free) {
  Orders orders = {.data = g->data_batch};
  op->batch_dims = g->data_batch.count;
  dims_add_all(&orders.indices, &g->index_batch, INDEX_LABEL);
  orders.result = orders.indices;
  dims_add_all(&orders.indices, free, INDEX_LABEL);
  return orders;
}

Orders general_order_for_take(GatherOp *op, const GeneralGather *g, int index_rank, int64_t axis,
                              const Dims *inserted) {
  Dims free = dims_other_than(index_rank, &g->index_batch, &(Dims){0});
  Orders orders = order_batches(op, g, &free);
  op->kind = op_kind("gather.take");
  for (int d = 0; d < rank_of(op->operands[ROLE_DATA]); d++) {
    if (dims_have(&g->data_batch, d))
      continue;
    if (d == axis) {
      op->axis = orders.data.count;
      dims_add_all(&orders.result, &free, INDEX_LABEL);
      dims_add_all(&orders.result, inserted, 0);
    } else if (!dims_have(inserted, d)) {
      dims_add(&orders.result, d);
    }
    dims_add(&orders.data, d);
  }
  return orders;
}

static Orders order_for_elements(GatherOp *op, const GeneralGather *g, int64_t free) {
  Orders orders = {.data = labels_from(0, rank_of(op->operands[ROLE_DATA]))};
  op->kind = op_kind("gather.elements");
  op->axis = g->addressed.at[0];
  for (int d = 0; d < orders.data.count; d++)
    dims_add(&orders.indices,
             INDEX_LABEL +
                 (d == op->axis ? free : g->index_batch.at[dims_find(&g->data_batch, d)]));
  orders.result = orders.indices;
  return orders;
}

// Picks the op that leaves data in place, if there is one.
static Orders choose_op(GatherOp *op, const GeneralGather *g) {
  int r = rank_of(op->operands[ROLE_DATA]), q = rank_of(op->operands[ROLE_INDICES]) - g->has_tuples;
  Dims whole = dims_other_than(r, &g->data_batch, &g->addressed);
  Dims free = dims_other_than(q, &g->index_batch, &(Dims){0});
  if (g->addressed.count == 1)
    return !batches_lead(g) && whole.count == 0 && free.count == 1
               ? order_for_elements(op, g, free.at[0])
               : general_order_for_take(op, g, q, g->addressed.at[0], &(Dims){0});
  Orders orders = order_batches(op, g, &free);
  op->kind = op_kind("gather.nd");
  dims_add_all(&orders.data, &g->addressed, 0);
  dims_add_all(&orders.data, &whole, 0);
  dims_add(&orders.indices, INDEX_LABEL + q);
  dims_add_all(&orders.result, &free, INDEX_LABEL);
  dims_add_all(&orders.result, &whole, 0);
  return orders;
}

// The length of a tuple is known from the attributes, even where the type leaves it open.
static Value with_static_tuple(Builder *b, Value indices, const GeneralGather *g) {
  int last = rank_of(indices) - 1;
  if (!g->has_tuples || !mlirShapedTypeIsDynamicDim(type_of(indices), last))
    return indices;
  Value sizes[MAX_RANK];
  build_sizes(b, indices, sizes);
  sizes[last] = number(b, g->addressed.count);
  return build_cast(b, indices, type_of_sizes(last + 1, sizes, ir_element_type(type_of(indices))));
}

// gather.elements would let the indices be smaller.
static void assert_batches_agree(Builder *b, const GatherOp *op, const GeneralGather *g) {
  for (int i = 0; op_is(op, "gather.elements") && i < g->data_batch.count; i++)
    assert_that(b,
                compare(b, build_dim(b, op->operands[ROLE_DATA], (int)g->data_batch.at[i]), EQUAL,
                        build_dim(b, op->operands[ROLE_INDICES], (int)g->index_batch.at[i])),
                "a batch dimension differs between the operand and its indices");
}

// Only the sizes of a gradient's data count, unless it accumulates.
static Value arrange_data(Builder *b, const GatherOp *op, const Dims *order) {
  Value data = op->operands[ROLE_DATA], sizes[MAX_RANK];
  Dims labels = labels_from(0, order->count);
  bool is_in_order = true;
  for (int d = 0; d < order->count; d++) {
    is_in_order &= order->at[d] == d;
    sizes[d] = build_dim(b, data, (int)order->at[d]);
  }
  return !op_reads_elements(op, ROLE_DATA) && !is_in_order
             ? build_empty(b, order->count, sizes, ir_element_type(type_of(data)))
             : labels_arrange(b, data, &labels, order);
}

bool general_build(Import *import, const GeneralGather *general) {
  Builder *b = &import->b;
  GatherOp *op = &import->op;
  Element element = element_of_value(op->operands[ROLE_DATA]);
  if (element_quantised_dimension(&element) >= 0)
    return FAIL(&import->error, "cannot be imported with a per-axis quantised type");
  Orders orders = choose_op(op, general);
  if (max64(orders.result.count, general->result.count) > MAX_RANK)
    return FAIL(&import->error, "the result's rank is past the limit of %d", MAX_RANK);
  assert_batches_agree(b, op, general);
  Value indices = with_static_tuple(b, op->operands[ROLE_INDICES], general);
  Dims of_data = labels_from(0, orders.data.count),
       of_indices = labels_from(INDEX_LABEL, rank_of(indices));
  op->operands[ROLE_DATA] = arrange_data(b, op, &orders.data);
  op->operands[ROLE_INDICES] = labels_arrange(b, indices, &of_indices, &orders.indices);
  bool is_gradient = op_has(op, ROLE_GRAD);
  if (is_gradient) {
    op->kind = op_kind(op->kind->adjoint);
    op->operands[ROLE_GRAD] =
        labels_arrange(b, op->operands[ROLE_GRAD], &general->result, &orders.result);
  }
  Value made = import_build_op(import);
  if (made.ptr)
    import->results[0] = is_gradient ? labels_arrange(b, made, &orders.data, &of_data)
                                     : labels_arrange(b, made, &orders.result, &general->result);
  return made.ptr;
}

static Value no_tuples(Builder *b, int rank, const Value *sizes) {
  MlirType type = type_of_sizes(rank, sizes, int_type(b, 64));
  return mlirShapedTypeHasStaticShape(type)
             ? constant_of(b, mlirDenseElementsAttrGet(type, 0, NULL))
             : build_empty(b, rank, sizes, int_type(b, 64));
}

bool general_set_indices(Import *import, GeneralGather *general, const Value *columns, int rank,
                         const Value *sizes) {
  Builder *b = &import->b;
  Value *indices = &import->op.operands[ROLE_INDICES], longer[MAX_RANK], parts[MAX_RANK];
  int count = general->addressed.count;
  general->has_tuples = count != 1;
  if (count == 1) {
    *indices = columns[0];
    return true;
  }
  if (rank == MAX_RANK)
    return FAIL(&import->error, "the rank of its tuples is past the limit of %d", MAX_RANK);
  for (int d = 0; d < rank; d++)
    longer[d] = sizes[d];
  longer[rank] = number(b, count > 0);
  bool have_one_type = true;
  for (int t = 1; t < count; t++)
    have_one_type &=
        mlirTypeEqual(ir_element_type(type_of(columns[t])), ir_element_type(type_of(columns[0])));
  for (int t = 0; t < count; t++)
    parts[t] = reshape_by_ones(
        b, have_one_type ? columns[t] : elementwise_convert(b, columns[t], int_type(b, 64)),
        rank + 1, longer);
  *indices = count ? build_concat(b, count, parts, rank) : no_tuples(b, rank + 1, longer);
  return true;
}
