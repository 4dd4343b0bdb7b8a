#include "passes/import/general.h"

int dims_find(const Dims *dims, int64_t dim) {
  for (int i = 0; i < dims->count; i++)
    if (dims->at[i] == dim)
      return i;
  return -1;
}

static void dims_add_all(Dims *dims, const Dims *more, int64_t offset) {
  for (int i = 0; i < more->count; i++)
    dims_add(dims, more->at[i] + offset);
}

typedef struct {
  Value value;
  Dims labels;
} Labelled;

static Labelled labelled(Value value, int first_label) {
  Labelled made = {value};
  for (int d = 0; d < rank_of(value); d++)
    dims_add(&made.labels, first_label + d);
  return made;
}

// Dimensions that only one of the two lists has are of size 1.
static Value arrange(Builder *b, const Labelled *from, const Dims *wanted) {
  Dims order = {0};
  for (int d = 0; d < wanted->count; d++)
    if (dims_find(&from->labels, wanted->at[d]) >= 0)
      dims_add(&order, dims_find(&from->labels, wanted->at[d]));
  bool keeps_all = order.count == wanted->count && order.count == from->labels.count;
  // Those that are dropped stay where they are.
  int64_t permutation[MAX_RANK] = {0};
  for (int d = 0, next = 0; d < from->labels.count; d++)
    permutation[d] = dims_find(&order, d) < 0 ? d : order.at[next++];
  Value moved = build_transpose(b, from->value, permutation), sizes[MAX_RANK];
  if (keeps_all)
    return moved;
  for (int d = 0; d < wanted->count; d++) {
    int own = dims_find(&from->labels, wanted->at[d]);
    sizes[d] = own < 0 ? number(b, 1) : build_dim(b, from->value, own);
  }
  return build_reshape(b, moved, wanted->count, sizes);
}

typedef struct {
  Dims data, indices, result;
} Orders;

static Dims others(int count, const Dims *first, const Dims *second) {
  Dims rest = {0};
  for (int d = 0; d < count; d++)
    if (dims_find(first, d) < 0 && dims_find(second, d) < 0)
      dims_add(&rest, d);
  return rest;
}

static bool batches_lead(const GeneralGather *g) {
  for (int i = 0; i < g->data_batch.count; i++)
    if (g->data_batch.at[i] != i)
      return false;
  return true;
}

// Picks the op that leaves data in place, if there is one.
static Orders choose_op(GatherOp *op, const GeneralGather *g) {
  int r = rank_of(op->operands[ROLE_DATA]), q = rank_of(op->operands[ROLE_INDICES]);
  Dims whole = others(r, &g->data_batch, &g->addressed);
  Dims free = others(q, &g->index_batch, &(Dims){1, {g->tuple_dimension}});
  Orders orders = {0};
  bool is_single = g->addressed.count == 1;
  if (is_single && !batches_lead(g) && whole.count == 0 && free.count == 1) {
    op->kind = op_kind("gather.elements");
    op->axis = g->addressed.at[0];
    for (int d = 0; d < r; d++) {
      dims_add(&orders.data, d);
      dims_add(&orders.indices,
               INDEX_LABEL +
                   (d == op->axis ? free.at[0] : g->index_batch.at[dims_find(&g->data_batch, d)]));
    }
    orders.result = orders.indices;
    return orders;
  }
  op->batch_dims = g->data_batch.count;
  orders.data = g->data_batch;
  dims_add_all(&orders.indices, &g->index_batch, INDEX_LABEL);
  orders.result = orders.indices;
  int before = 0;
  for (; is_single && before < whole.count && whole.at[before] < g->addressed.at[0]; before++) {
    dims_add(&orders.data, whole.at[before]);
    dims_add(&orders.result, whole.at[before]);
  }
  op->axis = orders.data.count;
  dims_add_all(&orders.data, &g->addressed, 0);
  dims_add_all(&orders.indices, &free, INDEX_LABEL);
  dims_add_all(&orders.result, &free, INDEX_LABEL);
  for (int i = before; i < whole.count; i++) {
    dims_add(&orders.data, whole.at[i]);
    dims_add(&orders.result, whole.at[i]);
  }
  if (!is_single) {
    op->kind = op_kind("gather.nd");
    dims_add(&orders.indices, INDEX_LABEL + g->tuple_dimension);
  }
  return orders;
}

// The length of a tuple is known from the attributes, even where the type leaves it open.
static Value with_static_tuple(Builder *b, Value indices, const GeneralGather *g) {
  if (g->tuple_dimension == rank_of(indices) ||
      !mlirShapedTypeIsDynamicDim(type_of(indices), g->tuple_dimension))
    return indices;
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, indices, sizes);
  sizes[g->tuple_dimension] = number(b, g->addressed.count);
  return build_cast(b, indices, type_of_sizes(rank, sizes, ir_element_type(type_of(indices))));
}

bool general_build(Import *import, const GeneralGather *general) {
  Builder *b = &import->b;
  GatherOp *op = &import->op;
  Element element = element_of_value(op->operands[ROLE_DATA]);
  if (element_quantised_dimension(&element) >= 0)
    return FAIL(&import->error, "cannot be imported with a per-axis quantised type");
  Orders orders = choose_op(op, general);
  Labelled data = labelled(op->operands[ROLE_DATA], 0);
  Labelled indices =
      labelled(with_static_tuple(b, op->operands[ROLE_INDICES], general), INDEX_LABEL);
  op->operands[ROLE_DATA] = arrange(b, &data, &orders.data);
  op->operands[ROLE_INDICES] = arrange(b, &indices, &orders.indices);
  MlirOperation made = build_gather_inferred(b, op, &import->error);
  if (!made.ptr)
    return false;
  import->result = arrange(b, &(Labelled){ir_result(made), orders.result}, &general->result);
  return true;
}

// The op's own verifier has checked it.
bool import_tensor_gather(Import *import) {
  MlirAttribute dims = ir_attribute(import->source, "gather_dims");
  int r = rank_of(import->op.operands[ROLE_DATA]), q = rank_of(import->op.operands[ROLE_INDICES]);
  GeneralGather general = {.tuple_dimension = q - 1};
  for (intptr_t i = 0; i < mlirDenseArrayGetNumElements(dims); i++)
    dims_add(&general.addressed, mlirDenseI64ArrayGetElement(dims, i));
  bool keeps_addressed = rank_of(ir_result(import->source)) == q - 1 + r;
  for (int d = 0; d < q - 1; d++)
    dims_add(&general.result, INDEX_LABEL + d);
  for (int d = 0; d < r; d++)
    if (keeps_addressed || dims_find(&general.addressed, d) < 0)
      dims_add(&general.result, d);
  return general_build(import, &general);
}
