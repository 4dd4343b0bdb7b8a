#include "passes/differentiate/tape.h"

#include "dialect/types.h"

Adjoint *tape_adjoint(const Tape *tape, Value value) {
  return table_find(&tape->adjoints, value.ptr);
}

bool tape_varies(const Tape *tape, Value value) { return tape_adjoint(tape, value) != NULL; }

Value tape_convert(Builder *b, Value value, MlirType element) {
  MlirType own = ir_element_type(type_of(value));
  if (mlirTypeEqual(own, element))
    return value;
  if (mlirFloatTypeGetWidth(own) == mlirFloatTypeGetWidth(element))
    return tape_convert(b, tape_convert(b, value, mlirF32TypeGet(b->context)), element);
  const char *name =
      mlirFloatTypeGetWidth(own) < mlirFloatTypeGetWidth(element) ? "arith.extf" : "arith.truncf";
  if (!mlirTypeIsATensor(type_of(value)))
    return convert(b, name, value, element);
  Shape shape = type_shape(type_of(value));
  return BUILD(b, name, .operands = {build_without_bounds(b, value)},
               .type = type_of_shape(&shape, element));
}

void tape_add(Tape *tape, Value value, Value gradient) {
  Adjoint *adjoint = tape_adjoint(tape, value);
  if (!adjoint)
    return;
  gradient = tape_convert(&tape->b, gradient, ir_element_type(type_of(value)));
  if (mlirTypeIsATensor(type_of(value)))
    gradient = build_cast(&tape->b, gradient, type_without_bounds(type_of(value)));
  adjoint->dense =
      adjoint->dense.ptr ? apply(&tape->b, "arith.addf", adjoint->dense, gradient) : gradient;
}

void tape_add_reshaped(Tape *tape, Value value, Value gradient) {
  Builder *b = &tape->b;
  Value sizes[MAX_RANK];
  if (rank_of(value) != UNRANKED) {
    tape_add(tape, value, build_reshape(b, gradient, build_sizes(b, value, sizes), sizes));
    return;
  }
  Shape vector = shape_of_rank(1);
  Value shape = BUILD(b, "shape.shape_of", .operands = {value},
                      .type = type_of_shape(&vector, index_type(b)));
  tape_add(tape, value,
           BUILD(b, "tensor.reshape", .operands = {gradient, shape}, .type = type_of(value)));
}

Value tape_concatenate(Tape *tape, Value first, Value second, int along) {
  Builder *b = &tape->b;
  Shape shape = type_shape(type_of(first));
  shape.dims[along] = (Interval){0, UNBOUNDED};
  MlirType type = type_of_shape(&shape, ir_element_type(type_of(first)));
  return BUILD(b, "tensor.concat",
               .operands = {build_cast(b, first, type), build_cast(b, second, type)}, .type = type,
               .attributes = {{"dim", i64_attribute(b, along)}});
}

// As the gradient of a take that reads entry 0 every time.
Value tape_sum_along(Tape *tape, Value tensor, int along) {
  Builder *b = &tape->b;
  Value sizes[MAX_RANK];
  int rank = build_sizes(b, tensor, sizes);
  Value zeros = build_splat(b, 1, &sizes[along], constant(b, int_type(b, 32), 0));
  sizes[along] = number(b, 1);
  Value like = build_empty(b, rank, sizes, ir_element_type(type_of(tensor)));
  GatherOp op = {.kind = op_kind("gather.take_grad"),
                 .axis = along,
                 .out_of_range = RANGE_UNCHECKED,
                 .operands = {[ROLE_GRAD] = tensor, [ROLE_DATA] = like, [ROLE_INDICES] = zeros}};
  MlirOperation made = build_gather_inferred(b, &op, &tape->error);
  return made.ptr ? ir_result(made) : (Value){0};
}

static MlirOperation sum_rows(Tape *tape, const char *name, Value data, Value rows, Value values) {
  GatherOp op = {.kind = op_kind(name),
                 .out_of_range = RANGE_UNCHECKED,
                 .operands = {[ROLE_GRAD] = values, [ROLE_DATA] = data, [ROLE_INDICES] = rows}};
  return build_gather_inferred(&tape->b, &op, NULL);
}

Value tape_densify(Tape *tape, Value data, Value rows, Value values) {
  return ir_result(sum_rows(tape, "gather.take_grad", data, rows, values));
}

// Sparse parts cannot be joined without a rank, and are of use only to the caller.
void tape_add_sparse(Tape *tape, Value value, Value rows, Value values) {
  Adjoint *adjoint = tape_adjoint(tape, value);
  if (!adjoint)
    return;
  values = tape_convert(&tape->b, values, ir_element_type(type_of(value)));
  if (!mlirValueIsABlockArgument(value) || (adjoint->rows.ptr && rank_of(values) == UNRANKED)) {
    tape_add(tape, value, tape_densify(tape, value, rows, values));
    return;
  }
  if (adjoint->rows.ptr) {
    MlirOperation joined =
        sum_rows(tape, "gather.sparse_grad", value, tape_concatenate(tape, adjoint->rows, rows, 0),
                 tape_concatenate(tape, adjoint->values, values, 0));
    rows = ir_result(joined);
    values = mlirOperationGetResult(joined, 1);
  }
  adjoint->rows = rows;
  adjoint->values = values;
}
