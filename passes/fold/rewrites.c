#include "passes/fold/rewrites.h"

#include "dialect/types.h"
#include "dialect/verify.h"
#include "passes/fold/constants.h"
#include "reference/number.h"
#include "reference/slices.h"

static bool replace_with(Fold *f, const GatherOp *op) {
  MlirOperation made = build_gather_like(&f->b, op, f->operation);
  for (int i = 0; made.ptr && i < op_result_count(op); i++)
    f->results[i] = mlirOperationGetResult(made, i);
  return made.ptr;
}

// Another form would lose the padding, which the take's gradient needs.
static bool is_plain_take(const Fold *f) {
  return op_is(&f->op, "gather.take") && !f->op.has_padding && f->shapes_are_proven &&
         f->rule.axes.batch_dims == 0;
}

bool fold_normalise_axes(Fold *f) {
  GatherOp op = f->op;
  int r = f->shapes.operands[ROLE_DATA].rank, q = f->shapes.operands[ROLE_INDICES].rank;
  Tensor axis;
  bool has_constant_axis =
      f->shapes.axis_is_known && tensor_of_value(op.operands[ROLE_AXIS], &axis) && axis.rank <= 1;
  if (has_constant_axis)
    op_fix_axis(&op, f->shapes.axis);
  if (op.axis < 0 && op.axis >= -r)
    op.axis += r;
  if (op.batch_dims < 0 && q != UNRANKED)
    op.batch_dims += q;
  return (has_constant_axis || op.axis != f->op.axis || op.batch_dims != f->op.batch_dims) &&
         replace_with(f, &op);
}

static bool find_even_step(const Fold *f, int64_t *out_first, int64_t *out_step) {
  Interval s = f->shapes.operands[ROLE_DATA].dims[f->rule.axes.axis];
  int64_t count = tensor_count(&f->indices), place;
  *out_step = 1;
  for (int64_t i = 0; i < count; i++) {
    if (!interval_is_exact(s) || !index_rule_apply(&f->op, &f->indices, i, s.low, &place, NULL) ||
        place == NOWHERE)
      return false;
    if (i == 0)
      *out_first = place;
    if (i == 1)
      *out_step = place - *out_first;
    if (*out_step < 1 || (place - *out_first) / *out_step != i || (place - *out_first) % *out_step)
      return false;
  }
  return count > 0;
}

bool fold_into_slice(Fold *f) {
  Builder *b = &f->b;
  Value data = f->op.operands[ROLE_DATA], sizes[MAX_RANK];
  Element element = element_of_value(data);
  int64_t first = 0, step;
  if (!is_plain_take(f) || !f->has_constant_indices || element_quantised_dimension(&element) >= 0 ||
      !find_even_step(f, &first, &step))
    return false;
  int axis = f->rule.axes.axis, rank = f->rule.gathered.rank;
  int64_t count = tensor_count(&f->indices);
  bool is_whole = count == f->shapes.operands[ROLE_DATA].dims[axis].low;
  f->results[0] = data;
  if (is_whole && f->indices.rank == 1)
    return true;
  Window window = window_of_whole(b, data);
  for (int d = 0; d < rank; d++) {
    Size size = f->rule.gathered.at[d];
    sizes[d] = size.of == ROLE_DATA ? window.sizes[size.dimension]
                                    : number(b, f->indices.sizes[size.dimension]);
  }
  window.offsets[axis] = number(b, first);
  window.sizes[axis] = number(b, count);
  window.strides[axis] = number(b, step);
  if (!is_whole || f->indices.rank == 0)
    f->results[0] = build_extract_slice(
        b, data, &window,
        f->indices.rank > 1 ? (MlirType){0} : type_of_sizes(rank, sizes, element.type));
  if (f->indices.rank > 1)
    f->results[0] = build_reshape(b, f->results[0], rank, sizes);
  return true;
}

// Batched takes, elements and nd, where each slice stays in its place.
bool fold_identity(Fold *f) {
  Evaluation e = {0};
  Slices slices;
  Shape data = f->shapes.operands[ROLE_DATA];
  if (!op_copies(&f->op) || f->op.has_padding || is_plain_take(f) || !f->has_constant_indices ||
      f->indices.layout == LAYOUT_SPLAT || !fold_prepare_evaluation(f, &e) ||
      !shape_meet(&data, &e.results[0]))
    return false;
  // A take does the same at each position between its batch dimensions and its axis.
  for (int d = e.axes.batch_dims; op_is(&f->op, "gather.take") && d < e.axes.axis; d++)
    e.operands[ROLE_DATA].sizes[d] = 1;
  if (!slices_create(&e, &slices, NULL))
    return false;
  int64_t slice = 0;
  while (slice < slices.count && slices_source(&slices, slice) == slice * slices.row)
    slice++;
  slices_destroy(&slices);
  f->results[0] = f->op.operands[ROLE_DATA];
  return slice == slices.count;
}

// An error would name a position in the reshaped indices.
bool fold_nd_into_take(Fold *f) {
  if (!f->op.kind->without_tuples || !f->has_rule || f->rule.axes.tuple != 1 ||
      !fold_no_index_can_fail(f))
    return false;
  GatherOp take = f->op;
  Value sizes[MAX_RANK], *indices = &take.operands[ROLE_INDICES];
  take.kind = op_kind(f->op.kind->without_tuples);
  take.axis = take.batch_dims;
  if (f->has_constant_indices && tensor_count(&f->indices) > 0) {
    Tensor flat = tensor_borrow(&f->indices);
    flat.rank--;
    Shape shape = tensor_shape(&flat);
    *indices = flat.layout == LAYOUT_SPLAT ? constants_build_splat(&f->b, &flat, &shape)
                                           : constants_build(&f->b, &flat, false);
  } else {
    *indices = build_reshape(&f->b, *indices, build_sizes(&f->b, *indices, sizes) - 1, sizes);
  }
  return indices->ptr && replace_with(f, &take);
}

// Composing makes takes of indices. If those were all composed in turn, each link of a chain would
// rebuild the ones before it.
static bool rebuilds_composed_indices(const Fold *f, const Fold *inner) {
  Value result = ir_result(f->operation);
  GatherOp user;
  return ir_is(ir_producer(inner->op.operands[ROLE_INDICES]), "gather.take") &&
         ir_has_one_use(result) &&
         op_decode(mlirOpOperandGetOwner(mlirValueGetFirstUse(result)), &user) &&
         mlirValueEqual(user.operands[ROLE_INDICES], result);
}

// take(take(data, i), j) along a dimension of i is take(data, take(i, j)).
bool fold_composition(Fold *f) {
  Fold inner;
  Value middle = f->op.operands[ROLE_DATA];
  if (!is_plain_take(f) || !ir_has_one_use(middle) ||
      !fold_begin(ir_producer(middle), f->budget, &inner) || !is_plain_take(&inner) ||
      !fold_no_index_can_fail(&inner) || rebuilds_composed_indices(f, &inner) ||
      (f->op.out_of_range == RANGE_ZERO && !fold_indices_are_valid(f)))
    return false;
  const Shape *between = &f->shapes.operands[ROLE_DATA], *i = &inner.shapes.operands[ROLE_INDICES];
  int first = inner.rule.axes.axis, along = f->rule.axes.axis - first;
  if (along < 0 || along >= i->rank)
    return false;
  GatherOp of_indices = f->op, of_data = inner.op;
  of_indices.operands[ROLE_DATA] = inner.op.operands[ROLE_INDICES];
  of_indices.axis = along;
  of_data.batch_dims = 0; // it may have counted back from a rank that changes here
  MlirType type;
  if (!verify_infer(&of_indices, &type, NULL))
    return false;
  // The old pair checks no index if its slices are empty, so a dynamic slice saves nothing certain.
  Shape composed = type_shape(type);
  __int128 before =
      (__int128)shape_product(between, 0, between->rank).low * element_of_value(middle).bytes;
  __int128 after = (__int128)shape_product(&composed, 0, composed.rank).high *
                   element_of_type(ir_element_type(type)).bytes;
  if (after >= before)
    return false;
  of_data.operands[ROLE_INDICES] = ir_result(build_gather(&f->b, &of_indices, &type));
  return replace_with(f, &of_data);
}

bool fold_away_checks(Fold *f) {
  GatherOp op = f->op;
  if (op.out_of_range == RANGE_UNCHECKED || !op_reads_elements(&op, ROLE_INDICES) ||
      !fold_indices_are_valid(f))
    return false;
  op.out_of_range = RANGE_UNCHECKED;
  Fold unwrapped = *f;
  unwrapped.op.wrap_negative = false;
  op.wrap_negative &= !fold_indices_are_valid(&unwrapped);
  return replace_with(f, &op);
}
