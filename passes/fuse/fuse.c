#include "passes/fuse/fuse.h"

#include "dialect/shim.h"
#include "dialect/verify.h"
#include "passes/fuse/start.h"
#include "passes/ops/bodies.h"
#include "passes/ops/marks.h"
#include "passes/ops/shape_checks.h"
#include "passes/ops/sizes.h"

// A take, and the reduction that is its only use.
typedef struct {
  MlirOperation take, reduce;
  GatherOp op;
  Sizes kept; // the sizes of the take's operands that the sums have
} Pair;

// A reduction of narrow floats rounds at each step, and a bag only once.
static bool sums_like_a_bag(MlirOperation reduce) {
  Element element = element_of_value(ir_result(reduce));
  return element_is_summable(&element) && !element_is_narrow_float(&element) &&
         body_only_adds(reduce) && start_is_all_zeros(ir_operand(reduce, 1));
}

// The bag has a rank of indices of 2, and their count as a size.
static bool is_within_limits(const OpShapes *shapes) {
  const Shape *indices = &shapes->operands[ROLE_INDICES];
  int64_t sizes[MAX_RANK], count;
  shape_lowest_sizes(indices, sizes);
  return shapes->operands[ROLE_DATA].rank < MAX_RANK &&
         tensor_size_in_bytes(indices->rank, sizes, 1, &count, NULL);
}

static bool match(MlirOperation reduce, Pair *pair) {
  *pair = (Pair){.take = ir_producer(ir_operand(reduce, 0)), .reduce = reduce};
  if (!ir_is(pair->take, "gather.take") || !op_decode(pair->take, &pair->op) ||
      pair->op.has_padding || !ir_has_one_use(ir_result(pair->take)) || !sums_like_a_bag(reduce))
    return false;
  OpShapes shapes;
  ShapeRule rule;
  sizes_read(pair->take, &pair->op, false, &shapes);
  MlirAttribute summed = ir_attribute(reduce, "dimensions");
  intptr_t count = mlirDenseArrayGetNumElements(summed), passed = 0;
  if (!rules_resolve(&pair->op, &shapes, &rule) || rule.axes.axis != 0 || count == 0 ||
      mlirDenseI64ArrayGetElement(summed, count - 1) >= shapes.operands[ROLE_INDICES].rank ||
      !verify_shapes_are_proven(&pair->op, &shapes) || !is_within_limits(&shapes))
    return false;
  for (int d = 0; d < rule.gathered.rank; d++)
    if (passed < count && mlirDenseI64ArrayGetElement(summed, passed) == d)
      passed++;
    else
      pair->kept.at[pair->kept.rank++] = rule.gathered.at[d];
  return true;
}

static void mark_rearrangements(Builder *b, Value from, Value to) {
  for (; !mlirValueEqual(from, to); to = ir_operand(ir_producer(to), 0))
    mlirOperationSetAttributeByName(ir_producer(to), ir_string(REARRANGES_INDICES),
                                    unit_attribute(b, true));
}

static Value build_sums(Builder *b, const Pair *pair) {
  GatherOp op = pair->op;
  Value indices = op.operands[ROLE_INDICES], data = op.operands[ROLE_DATA], sizes[MAX_RANK];
  MlirAttribute summed = ir_attribute(pair->reduce, "dimensions");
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
  return kept == 1 ? sums : build_reshape(b, sums, pair->kept.rank, sizes);
}

// The bag stands where the take did, and the check of the start where the reduction did, so errors
// keep their order.
static void fuse(const Pair *pair) {
  Builder at_take = builder_before(pair->take), at_reduce = builder_before(pair->reduce);
  MlirOperation earlier = shim_previous_op(pair->take);
  Value sums = build_sums(&at_take, pair), start = ir_operand(pair->reduce, 1);
  mlirValueReplaceAllUsesOfWith(ir_result(pair->reduce),
                                start_has_sizes(start, &pair->op, &pair->kept)
                                    ? build_cast(&at_reduce, sums, type_of(start))
                                    : start_build_addition(&at_reduce, sums, start));
  mlirOperationDestroy(pair->reduce);
  erase_unused_between(earlier, pair->take);
  mlirOperationDestroy(pair->take);
  if (is_removable(ir_producer(start)))
    mlirOperationDestroy(ir_producer(start));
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
  for (MlirOperation op = ir_next_under(root, root), next; op.ptr; op = next) {
    Pair pair;
    next = ir_next_under(root, op);
    if (ir_is(op, "tensor.dim")) {
      ask_operands(op);
    } else if (ir_is(op, "linalg.reduce") && mlirOperationGetNumResults(op) == 1 &&
               match(op, &pair)) {
      next = ir_next_beyond(root, op);
      fuse(&pair);
    }
  }
}
