#include "passes/differentiate/tape.h"

#include "dialect/types.h"

Adjoint *tape_adjoint(const Tape *tape, Value value) {
  return table_find(&tape->adjoints, value.ptr);
}

bool tape_varies(const Tape *tape, Value value) { return tape_adjoint(tape, value) != NULL; }

void tape_add(Tape *tape, Value value, Value gradient) {
  Adjoint *adjoint = tape_adjoint(tape, value);
  if (!adjoint)
    return;
  if (mlirTypeIsATensor(type_of(value)))
    gradient = build_cast(&tape->b, gradient, type_without_bounds(type_of(value)));
  adjoint->dense =
      adjoint->dense.ptr ? apply(&tape->b, "arith.addf", adjoint->dense, gradient) : gradient;
}

static Value concatenate(Builder *b, Value first, Value second) {
  Shape shape = type_shape(type_of(first));
  shape.dims[0] = (Interval){0, UNBOUNDED};
  MlirType type = type_of_shape(&shape, ir_element_type(type_of(first)));
  return BUILD(b, "tensor.concat",
               .operands = {build_cast(b, first, type), build_cast(b, second, type)}, .type = type,
               .attributes = {{"dim", i64_attribute(b, 0)}});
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
  if (!mlirValueIsABlockArgument(value) || (adjoint->rows.ptr && rank_of(values) == UNRANKED)) {
    tape_add(tape, value, tape_densify(tape, value, rows, values));
    return;
  }
  if (adjoint->rows.ptr) {
    MlirOperation joined =
        sum_rows(tape, "gather.sparse_grad", value, concatenate(&tape->b, adjoint->rows, rows),
                 concatenate(&tape->b, adjoint->values, values));
    rows = ir_result(joined);
    values = mlirOperationGetResult(joined, 1);
  }
  adjoint->rows = rows;
  adjoint->values = values;
}
