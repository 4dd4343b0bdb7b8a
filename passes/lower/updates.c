#include "passes/lower/updates.h"

#include "passes/plan/locate.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/walk.h"

typedef struct {
  MlirOperation op;
  Plan plan;
  Buffer result;
} Update;

// The use of the op's result, if the update is to wait for it. Otherwise null.
static MlirOpOperand returning_use(const Lowering *l, const Plan *plan) {
  Value data = plan->op.operands[ROLE_DATA];
  MlirBlock body = ir_first_block(l->function);
  if (!l->frame->is_entry || !mlirBlockEqual(mlirOperationGetBlock(l->op), body) ||
      !mlirValueIsABlockArgument(data) || !ir_has_one_use(ir_result(l->op)))
    return (MlirOpOperand){0};
  MlirOpOperand use = mlirValueGetFirstUse(ir_result(l->op));
  return ir_is(mlirOpOperandGetOwner(use), "func.return") ? use : (MlirOpOperand){0};
}

static Value is_in_place(Builder *b, const Plan *plan, const Buffer *result) {
  return compare(b, address_of(b, result->bytes), EQUAL,
                 address_of(b, plan->operands[ROLE_DATA].bytes));
}

// A host's code runs on after a failure, and may have given a destination of another shape.
static void copy_data(Lowering *l, const Plan *plan, const Buffer *result, Value is_there) {
  Builder *b = l->b;
  const Buffer *data = &plan->operands[ROLE_DATA];
  EMIT_FORK(b, fits, all_equal(b, data->rank, data->sizes, result->sizes), NULL) {
    if (!fits.is_true)
      buffer_clear(l, result);
    else
      EMIT_IF(b, logical_not(b, is_there))
        walk_copy(l, result, data);
  }
}

static void add_slices(Lowering *l, const Plan *checked, const Buffer *result,
                       Value is_callers_data) {
  Builder *b = l->b;
  Plan plan = *checked;
  plan.is_in_place = is_callers_data;
  if (plan.op.out_of_range == RANGE_ERROR)
    plan.op.out_of_range = RANGE_ZERO;
  EMIT_IF(b, bit_and(b, check_all_passed(l),
                     bit_and(b, plan_has_work(b, &plan), plan_has_slices(b, &plan))))
    l->target->gradient(l, &plan, result);
}

void updates_begin(Lowering *l, const Plan *plan, const Buffer *result) {
  if (!returning_use(l, plan).ptr)
    copy_data(l, plan, result,
              ir_is(l->op, "gather.into") ? is_in_place(l->b, plan, result) : truth(l->b, false));
}

Value updates_check_indices(Lowering *l, const Plan *plan, const Buffer *result) {
  Builder *b = l->b;
  (void)result;
  if (plan->op.out_of_range != RANGE_ERROR)
    return truth(b, false);
  Grid grid = {.rows = number(b, 1), .columns = plan_slices(b, plan)};
  EMIT_GRID(l, "check_indices", grid)
    locate_report(l, plan, locate_numbered_slice(b, plan, grid.column).is_allowed);
  return grid.met_bad_index;
}

void updates_end(Lowering *l, const Plan *plan, const Buffer *result) {
  if (!returning_use(l, plan).ptr) {
    add_slices(l, plan, result, truth(l->b, false));
    return;
  }
  if (!l->updates.record_size)
    l->updates = TABLE_OF(Update);
  Update *update = table_add(&l->updates, ir_result(l->op).ptr);
  if (update)
    *update = (Update){.op = l->op, .plan = *plan, .result = *result};
  else
    (void)FAIL_FOR_MEMORY(&l->late_error);
}

static const Update *update_of(const Lowering *l, MlirOperation end, intptr_t result) {
  return table_find(&l->updates, ir_operand(end, result).ptr);
}

// Whether an update, even the same one, reads that memory as anything but the data that it changes.
static bool is_read_late(const Lowering *l, MlirOperation end, const Update *changer) {
  Value bytes = changer->plan.operands[ROLE_DATA].bytes;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    const Update *reader = update_of(l, end, i);
    for (int role = 0; reader && role < ROLE_COUNT; role++)
      if (mlirValueEqual(reader->plan.operands[role].bytes, bytes) &&
          (reader != changer || role != ROLE_DATA))
        return true;
  }
  return false;
}

// Gives whether the caller has given one tensor for both. The kernels may still work on copies of
// it.
static Value permit(Lowering *l, intptr_t result, const Update *update) {
  Builder *b = l->b, at_end = *b;
  intptr_t input = mlirBlockArgumentGetArgNumber(update->plan.op.operands[ROLE_DATA]);
  Value arguments[] = {number(b, result), number(b, input)};
  MlirOperation first = mlirBlockGetFirstOperation(ir_first_block(l->function));
  while (ir_is(first, "arith.constant"))
    first = ir_next(first);
  builder_move_before(b, first);
  Value is_one = HOOK(l, "may_update", int_type(b, 32), arguments[0], arguments[1]);
  *b = at_end;
  return compare(b, is_one, UNEQUAL, 0);
}

void updates_finish(Lowering *l) {
  MlirOperation end = l->op;
  bool has_checked = false;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(end); i++) {
    const Update *update = update_of(l, end, i);
    if (!update)
      continue;
    if (!has_checked)
      lowering_call(l, HOOK_PREFIX "check_results", VOID, 0, NULL);
    has_checked = true;
    bool may_be_in_place = !is_read_late(l, end, update);
    Value is_callers_data = may_be_in_place ? permit(l, i, update) : truth(l->b, false);
    l->op = update->op;
    l->b->location = mlirOperationGetLocation(update->op);
    Value is_there =
        may_be_in_place ? is_in_place(l->b, &update->plan, &update->result) : truth(l->b, false);
    copy_data(l, &update->plan, &update->result, is_there);
    add_slices(l, &update->plan, &update->result, is_callers_data);
  }
  l->op = end;
}
