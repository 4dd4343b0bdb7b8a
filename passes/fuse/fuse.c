#include "passes/fuse/fuse.h"

#include "dialect/shim.h"
#include "dialect/verify.h"
#include "passes/ops/marks.h"
#include "passes/ops/sizes.h"
#include "reference/number.h"

#include <math.h>

// A bag starts from +0. Any other start would round differently.
static bool is_all_zeros(Value value) {
  MlirOperation producer = ir_producer(value);
  if (ir_is(producer, "linalg.fill") || ir_is(producer, "tensor.splat"))
    return is_all_zeros(ir_operand(producer, 0));
  Tensor constant;
  if (!tensor_of_value(value, &constant) || constant.layout != LAYOUT_SPLAT ||
      !element_is_summable(&constant.element))
    return false;
  Number number = number_at(&constant, 0);
  return number.integer == 0 && number.real == 0 && !signbit(number.real);
}

static bool only_adds(MlirOperation reduce) {
  MlirBlock body = ir_first_block(reduce);
  MlirOperation sum = ir_producer(ir_operand(mlirBlockGetTerminator(body), 0));
  if (!ir_is(sum, "arith.addf") && !ir_is(sum, "arith.addi"))
    return false;
  Value x = mlirBlockGetArgument(body, 0), y = mlirBlockGetArgument(body, 1);
  return (mlirValueEqual(ir_operand(sum, 0), x) && mlirValueEqual(ir_operand(sum, 1), y)) ||
         (mlirValueEqual(ir_operand(sum, 0), y) && mlirValueEqual(ir_operand(sum, 1), x));
}

// A reduction of narrow floats rounds at each step, and a bag only once.
static bool is_fusable(MlirOperation reduce, MlirOperation take, GatherOp *out_op) {
  OpShapes shapes;
  ShapeRule rule;
  if (!ir_is(take, "gather.take") || !op_decode(take, out_op) || !ir_has_one_use(ir_result(take)) ||
      !only_adds(reduce) || !is_all_zeros(ir_operand(reduce, 1)))
    return false;
  Element element = element_of_value(ir_result(take));
  sizes_read(take, out_op, false, &shapes);
  MlirAttribute summed = ir_attribute(reduce, "dimensions");
  intptr_t count = mlirDenseArrayGetNumElements(summed);
  return element_is_summable(&element) && !element_is_narrow_float(&element) &&
         rules_resolve(out_op, &shapes, &rule) && rule.axes.axis == 0 && count > 0 &&
         mlirDenseI64ArrayGetElement(summed, count - 1) < shapes.operands[ROLE_INDICES].rank &&
         verify_shapes_are_proven(out_op, &shapes);
}

static void mark_rearrangements(Builder *b, Value from, Value to) {
  for (; !mlirValueEqual(from, to); to = ir_operand(ir_producer(to), 0))
    mlirOperationSetAttributeByName(ir_producer(to), ir_string(REARRANGES_INDICES),
                                    unit_attribute(b, true));
}

static void fuse(MlirOperation reduce, MlirOperation take, GatherOp op) {
  Builder at_take = builder_before(take), *b = &at_take;
  Value indices = op.operands[ROLE_INDICES], data = op.operands[ROLE_DATA], sizes[MAX_RANK];
  MlirOperation earlier = shim_previous_op(take);
  MlirAttribute summed = ir_attribute(reduce, "dimensions");
  int q = rank_of(indices), kept = q - (int)mlirDenseArrayGetNumElements(summed);
  int64_t order[MAX_RANK];
  for (int d = 0, sums = 0; d < q; d++) {
    bool is_summed = kept + sums < q && mlirDenseI64ArrayGetElement(summed, sums) == d;
    int place = is_summed ? kept + sums++ : d - sums;
    order[place] = d;
    sizes[place] = build_dim(b, indices, d);
  }
  Value bags = build_transpose(b, indices, order);
  if (q != 2 || kept != 1)
    bags = build_reshape(b, bags, 2,
                         (Value[]){product(b, sizes, 0, kept), product(b, sizes, kept, q)});
  mark_rearrangements(b, indices, bags);
  op.kind = op_kind("gather.bag");
  op.axis = op.batch_dims = 0; // they may have counted back from a rank that has changed
  op.operands[ROLE_INDICES] = bags;
  Value sums = ir_result(build_gather_inferred(b, &op, NULL));
  for (int d = 1; d < rank_of(data); d++)
    sizes[kept + d - 1] = build_dim(b, data, d);
  if (kept != 1)
    sums = build_reshape(b, sums, kept + rank_of(data) - 1, sizes);
  mlirValueReplaceAllUsesOfWith(ir_result(reduce), build_cast(b, sums, type_of(ir_result(reduce))));
  MlirOperation start = ir_producer(ir_operand(reduce, 1));
  mlirOperationDestroy(reduce);
  erase_unused_between(earlier, take);
  mlirOperationDestroy(take);
  if (shim_is_dead(start))
    mlirOperationDestroy(start);
}

// Asking a take for a size would count as a second use of it.
static void ask_operands(MlirOperation dim) {
  MlirOperation take = ir_producer(ir_operand(dim, 0));
  GatherOp op;
  OpShapes shapes;
  ShapeRule rule;
  int64_t d;
  if (!ir_is(take, "gather.take") || !op_decode(take, &op) || !is_known(ir_operand(dim, 1), &d))
    return;
  sizes_read(take, &op, false, &shapes);
  if (!rules_resolve(&op, &shapes, &rule) || !verify_shapes_are_proven(&op, &shapes) || d < 0 ||
      d >= rule.gathered.rank)
    return;
  Builder b = builder_before(dim);
  mlirValueReplaceAllUsesOfWith(ir_result(dim),
                                sizes_of_operands(&b, &op, &rule, rule.gathered.at[d]));
  mlirOperationDestroy(dim);
}

void fuse_sums(MlirOperation root) {
  FOR_EACH_BLOCK(block, root)
    FOR_EACH_OP(op, block) {
      GatherOp take;
      fuse_sums(op);
      if (ir_is(op, "tensor.dim"))
        ask_operands(op);
      else if (ir_is(op, "linalg.reduce") && mlirOperationGetNumResults(op) == 1 &&
               is_fusable(op, ir_producer(ir_operand(op, 0)), &take))
        fuse(op, ir_producer(ir_operand(op, 0)), take);
    }
}
