#include "passes/linalg/to_linalg.h"

#include "dialect/into.h"
#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/emit/numbers.h"
#include "passes/emit/scalars.h"
#include "passes/linalg/dequantize.h"
#include "passes/linalg/form.h"

#include <mlir-c/Dialect/Quant.h>

static Value zero_element(const Form *f, const Value *source) {
  Builder *b = f->b;
  Element stored = element_of_value(f->op.operands[ROLE_DATA]);
  Value zero = constant(b, storage_type(b, &stored), 0), parts[] = {zero, zero};
  int along = element_quantised_dimension(&f->original);
  for (int64_t i = 0;
       f->original.kind == ELEMENT_QUANTISED && i < element_zero_point_count(&f->original); i++)
    parts[0] = choose(b, along < 0 ? truth(b, true) : compare(b, source[along], EQUAL, i),
                      constant_like(b, zero, element_zero_point(&f->original, i)), parts[0]);
  return scalar_to_native(b, &(Scalar){.element = stored, .parts = {parts[0], parts[1]}});
}

// The indices are an input where a map can say how they are read, so that producers can be fused.
static void lower_copy(const Form *f, Value *out_results) {
  Builder *b = f->b;
  Value data = f->op.operands[ROLE_DATA], indices = f->op.operands[ROLE_INDICES], source[MAX_RANK];
  bool has_map = !op_has_tuples(&f->op) && f->rule.axes.batch_dims == 0;
  Generic each =
      generic_begin(b, has_map ? indices : (Value){0}, f->rule.index_places,
                    form_output(f, 0, f->rank, f->sizes, ir_element_type(type_of(data))), false);
  Value is_valid = form_locate(f, each.coordinates, each.input, source);
  Value element = zero_element(f, source);
  if (is_exactly(f->has_slices, 1))
    element = choose(b, is_valid, build_extract(b, data, source), element);
  else
    EMIT_CARRYING_IF(b, is_valid, CARRY(&element))
      element = build_extract(b, data, source);
  out_results[0] = generic_end(b, &each, element);
}

static void lower_with_axes(Form *f, Value *out_results) {
  static void (*const BY_ACTION[])(const Form *, Value *) = {
      [ACTION_COPY] = lower_copy,
      [ACTION_BAG] = sums_lower_bag,
      [ACTION_GRADIENT] = sums_lower_gradient,
      [ACTION_SPARSE_GRADIENT] = sums_lower_sparse_gradient,
      [ACTION_SPREAD] = sums_lower_spread,
  };
  form_check(f);
  BY_ACTION[f->op.kind->action](f, out_results);
}

static Value with_open_sizes(Builder *b, Value tensor) {
  Shape open = shape_of_rank(rank_of(tensor));
  return build_cast(b, tensor, type_of_shape(&open, ir_element_type(type_of(tensor))));
}

// One branch for each axis from f->rule.axes.axis on.
static Value lower_any_axis(Form f, const OpShapes *shapes, Value axis) {
  Builder *b = f.b;
  Form next = f;
  bool is_last = !rules_resolve_axis(&f.op, shapes, f.rule.axes.axis + 1, &next.rule);
  Shape open = shape_of_rank(f.rule.results[0].rank);
  MlirType element = ir_element_type(type_of(f.op.operands[op_source_role(&f.op)]));
  Value zeros[MAX_RANK];
  for (int d = 0; d < open.rank; d++)
    zeros[d] = number(b, 0);
  bool has_result = !f.destinations[0].ptr;
  Value result =
      has_result ? with_open_sizes(b, build_empty(b, open.rank, zeros, element)) : (Value){0};
  EMIT_FORK(b, fork, is_last ? truth(b, true) : compare(b, axis, EQUAL, f.rule.axes.axis),
            has_result ? CARRY(&result) : NULL) {
    if (fork.is_true)
      lower_with_axes(&f, &result);
    if (!fork.is_true)
      result = lower_any_axis(next, shapes, axis);
    else if (has_result)
      result = with_open_sizes(b, result);
  }
  return result;
}

static Value read_axis(const Form *f) {
  Builder *b = f->b;
  Value operand = f->op.operands[ROLE_AXIS], zero = number(b, 0);
  int r = rank_of(f->op.operands[ROLE_DATA]);
  if (rank_of(operand) == 1)
    assert_that(b, compare(b, build_dim(b, operand, 0), EQUAL, 1),
                "rule T3: the axis must be one element");
  Value axis = build_index(b, build_extract(b, operand, &zero));
  axis = choose(b, compare(b, axis, LESS, 0), add(b, axis, r), axis);
  assert_that(
      b,
      bit_and(b, compare(b, axis, BELOW, r), compare(b, axis, AT_LEAST, f->rule.axes.batch_dims)),
      "rules G3 and T2: the axis must be a dimension of data after the batch dimensions");
  return axis;
}

static Value with_element(Builder *b, Value tensor, MlirType element) {
  Shape shape = type_shape(type_of(tensor));
  MlirType type = type_of_shape(&shape, element);
  return mlirTypeEqual(type, type_of(tensor))
             ? tensor
             : BUILD(b, "quant.scast", .operands = {tensor}, .type = type);
}

static void replace_result(const Form *f, Value old, Value made) {
  Builder *b = f->b;
  Shape declared = value_shape(old);
  Element element = element_of_value(old);
  int along = element_quantised_dimension(&element);
  if (along >= 0)
    assert_that(b, compare(b, build_dim(b, made, along), EQUAL, element_zero_point_count(&element)),
                "rule Q3: the quantised dimension must have one entry for each scale");
  Value sizes[MAX_RANK];
  build_sizes(b, made, sizes);
  assert_shape(b, sizes, &declared);
  Shape own = type_shape(type_of(made));
  if (!shape_meet(&own, &declared))
    made = with_open_sizes(b, made);
  mlirValueReplaceAllUsesOfWith(old,
                                build_cast(b, with_element(b, made, element.type), type_of(old)));
}

static bool read_operands(Form *f, Error *error) {
  for (int role = 0; role < ROLE_COUNT; role++) {
    Value *operand = &f->op.operands[role];
    if (!operand->ptr)
      continue;
    *operand = ranked_source(*operand);
    Element element = element_of_value(*operand);
    if (!type_check_rank(type_of(*operand), error))
      return false;
    if (rank_of(*operand) == UNRANKED)
      return FAIL(error, "has unranked %s; run --gather-infer-shapes, or cast it", role_name(role));
    if (element.kind == ELEMENT_OPAQUE)
      return FAIL(error, "has tensors of %s, which cannot be compiled",
                  ir_type_text(element.type).chars);
    *operand = build_without_bounds(f->b, *operand);
  }
  return true;
}

static bool lower(MlirOperation operation, const GatherOp *op, Error *error) {
  Builder b = builder_before(operation);
  Form f = {.b = &b, .op = *op, .original = element_of_value(op->operands[op_source_role(op)])};
  OpShapes shapes;
  bool has_destinations = ir_is(operation, "gather.into");
  for (int i = 0; has_destinations && i < op_result_count(op); i++)
    f.destinations[i] = into_destination(operation, i);
  if (!read_operands(&f, error))
    return false;
  sizes_read(operation, &f.op, false, &shapes);
  OpShapes narrowed = shapes;
  if (!rules_infer(&f.op, &narrowed, error))
    return false;
  bool has_axes = rules_resolve_by_rank(&f.op, &shapes, &f.rule);
  if (!has_axes && !(op_has(op, ROLE_AXIS) && rules_resolve_first_axis(&f.op, &shapes, &f.rule)))
    return FAIL(error, "needs a static length of its tuples, or a ranked result");
  if (f.original.kind == ELEMENT_QUANTISED)
    f.op.operands[ROLE_DATA] = with_element(&b, f.op.operands[ROLE_DATA],
                                            mlirQuantizedTypeGetStorageType(f.original.type));
  Value results[MAX_RESULTS];
  if (has_axes)
    lower_with_axes(&f, results);
  else
    results[0] = lower_any_axis(f, &shapes, read_axis(&f));
  for (int i = 0; i < mlirOperationGetNumResults(operation); i++)
    if (has_destinations)
      mlirValueReplaceAllUsesOfWith(ir_result(operation), build_dim(&b, results[0], 0));
    else
      replace_result(&f, mlirOperationGetResult(operation, i), results[i]);
  mlirOperationDestroy(operation);
  return true;
}

static bool lower_dequantize(MlirOperation operation, Error *error) {
  Builder b = builder_before(operation);
  Value made = dequantize_as_linalg(&b, operation, error);
  if (!made.ptr)
    return false;
  mlirValueReplaceAllUsesOfWith(ir_result(operation), made);
  mlirOperationDestroy(operation);
  return true;
}

bool to_linalg_one(MlirOperation operation) {
  GatherOp op;
  Error error = {0};
  bool ok = into_or_op_decode(operation, &op) ? lower(operation, &op, &error)
                                              : lower_dequantize(operation, &error);
  return ok || ir_report(operation, &error);
}

static bool lower_under(MlirOperation root) {
  bool ok = true, has_lowered = false;
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      bool is_gather = ir_in_dialect(op, "gather");
      has_lowered |= is_gather;
      ok &= is_gather ? to_linalg_one(op) : lower_under(op);
    }
  if (has_lowered)
    erase_dead_ops(root);
  return ok;
}

bool to_linalg(MlirOperation root) {
  if (!lower_under(root))
    return false;
  shim_replace_types(root, type_without_bounds);
  return true;
}
