#include "passes/upstream/fusion.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/plan/bad_values.h"
#include "passes/plan/create.h"
#include "passes/plan/locate.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "passes/upstream/structured.h"

// The op that reads each element of the take's result once, in order, or null.
static MlirOperation find_reader(MlirOperation take) {
  GatherOp op;
  MlirOperation none = {0};
  if (!ir_is(take, "gather.take") || !op_decode(take, &op) || !ir_has_one_use(ir_result(take)))
    return none;
  MlirOpOperand use = mlirValueGetFirstUse(ir_result(take));
  MlirOperation user = mlirOpOperandGetOwner(use);
  int operand = (int)mlirOpOperandGetOperandNumber(use);
  int rank = type_shape(type_of(ir_result(take))).rank;
  Structured reader;
  if (!structured_decode(user, &reader) || !structured_is_elementwise(&reader) ||
      rank == UNRANKED || element_of_value(ir_result(take)).kind == ELEMENT_QUANTISED ||
      operand >= reader.inputs || !structured_reads(&reader, operand) ||
      structured_moved_operand(&reader) >= 0 || (reader.maps.ptr && reader.loops != rank))
    return none;
  for (int d = 0; d < rank; d++)
    if (structured_loop_of(&reader, operand, d) != structured_loop_of(&reader, reader.inputs, d))
      return none;
  return user;
}

// Errors keep their order only if no gather op between the two is run first.
static bool can_wait(MlirOperation gather) {
  enum { FARTHEST = 32 };
  MlirOperation reader = find_reader(gather), op = ir_next(gather);
  for (int i = 0; reader.ptr && op.ptr && i < FARTHEST; i++, op = ir_next(op)) {
    if (mlirOperationEqual(op, reader))
      return true;
    if (ir_first_block(op).ptr ? !ir_in_dialect(op, "linalg")
                               : ir_in_dialect(op, "gather") && find_reader(op).ptr != reader.ptr)
      return false;
  }
  return false;
}

// The answer is kept, since lowering the ops between the two would change it.
bool fusion_defer(Lowering *l) {
  if (!can_wait(l->op))
    return false;
  size_t earlier = l->deferred.count;
  *(size_t *)lowering_record(l, &l->deferred, l->op.ptr) = earlier;
  return true;
}

bool fusion_is_deferred(const Lowering *l, MlirOperation op) {
  return op.ptr && table_find(&l->deferred, op.ptr);
}

bool fusion_is_earlier(const Lowering *l, MlirOperation first, MlirOperation second) {
  return *(size_t *)table_find(&l->deferred, first.ptr) <
         *(size_t *)table_find(&l->deferred, second.ptr);
}

static bool plan_take(Lowering *l, Fused *fused) {
  Plan *plan = &fused->plan;
  Shape declared = value_shape(ir_result(l->op));
  if (!plan_create(l, plan) ||
      !check_shape(l, "rule G5: the result", plan->gathered.rank, plan->gathered.sizes, &declared))
    return false;
  int data_rank = plan->operands[ROLE_DATA].rank;
  fused->first_row_dimension = plan->gathered.rank - (data_rank - 1 - plan->axes.axis);
  fused->data = buffer_view(l->b, &plan->operands[ROLE_DATA]);
  values_define(l, 0, &plan->gathered);
  return true;
}

bool fusion_plan(Lowering *l, MlirOperation take, Fused *out_fused) {
  MlirOperation reader = l->op;
  l->op = take;
  out_fused->location = l->b->location = mlirOperationGetLocation(take);
  if (!plan_take(l, out_fused))
    return false;
  if (l->options->explains) {
    Text text = {0};
    text_append(&text, "gather.take: read through by %s, because that is its only use",
                ir_name_text(reader).chars);
    shim_emit_remark(out_fused->location, text.chars);
  }
  l->op = reader;
  l->b->location = mlirOperationGetLocation(reader);
  return true;
}

static void prefetch_next_row(Builder *b, const Fused *fused, const Line *line, Value j) {
  enum { AHEAD_BYTES = 2048, FARTHEST = 32 };
  const Plan *plan = &fused->plan;
  Value bytes = plan_row_bytes(b, plan), parts = plan_row_parts(b, plan);
  Value ahead = minimum(b, divide_up(b, number(b, AHEAD_BYTES), bytes), FARTHEST);
  Value start = multiply(b, locate_roughly(b, plan, line, add(b, j, ahead)), parts);
  int part_bytes = plan->gathered.element.part_bytes;
  EMIT_LOOP(b, part, number(b, 0), minimum(b, parts, AHEAD_BYTES / part_bytes),
            max64(CACHE_LINE / part_bytes, 1))
    prefetch(b, fused->data, add(b, start, part.i), PREFETCH_FAR);
}

void fusion_load(Lowering *l, const Fused *fused, const Walk *walk, int access, Value *out_parts) {
  Builder *b = l->b, in_column = *b;
  const Plan *plan = &fused->plan;
  const Element *element = &plan->gathered.element;
  if (l->target->grid_move_to_row)
    l->target->grid_move_to_row(b, &walk->grid);
  Value start = walk_row_start(b, walk, access), slice = divide(b, start, plan->row);
  Value line_number = is_exactly(plan->lines, 1) ? number(b, 0) : divide(b, slice, plan->count);
  Value j = subtract(b, slice, multiply(b, line_number, plan->count));
  Line line = locate_line(b, plan, line_number);
  Located at = locate_slice(b, plan, &line, j);
  Value is_valid = bit_and(b, at.is_valid, plan_has_slices(b, plan));
  locate_report(l, plan, is_valid);
  if (l->target->grid_move_to_row && walk->row_rank == fused->first_row_dimension)
    prefetch_next_row(b, fused, &line, j);
  Value shift = multiply(b, subtract(b, at.slice, slice), plan->row);
  *b = in_column;
  Value position = multiply(b, add(b, walk_position(b, walk, access), shift), element->parts);
  Value zero = constant(b, storage_type(b, element), 0);
  out_parts[0] = out_parts[1] = zero;
  EMIT_CARRYING_IF(b, plan_has_slices(b, plan), CARRY_PARTS(element->parts, out_parts))
    for (int i = 0; i < element->parts; i++)
      out_parts[i] =
          locate_or_zero(b, plan, is_valid, load(b, fused->data, add(b, position, i), 0));
}

static void find_bad_index(Lowering *l, const Fused *fused, Value met_bad_index) {
  Builder *b = l->b;
  const Plan *plan = &fused->plan;
  if (plan->op.out_of_range == RANGE_ZERO)
    return;
  MlirLocation reader = b->location;
  b->location = fused->location;
  Value has_nowhere = bit_and(b, plan_has_work(b, plan), logical_not(b, plan_has_slices(b, plan)));
  bad_values_find_index(l, plan,
                        plan->op.out_of_range == RANGE_ERROR ? bit_or(b, met_bad_index, has_nowhere)
                                                             : has_nowhere);
  b->location = reader;
}

void fusion_report(Lowering *l, const Fused *all, int count, Value met_bad_index) {
  for (int i = 0; i < count; i++)
    find_bad_index(l, &all[i], met_bad_index);
  bad_values_fail_if_unfound(l, met_bad_index);
}
