#include "passes/fold/budget.h"

enum {
  SMALL = 256,          // so many bytes, or indices, cost no more than the op does itself
  WORK_PER_BYTE = 16,   // so long a chain of folds may pass a constant along
  FEW_READERS = 32,     // may each scan indices of any size
  MOST_SCANS = 1 << 20, // over more readers, in indices
  MOST_SHARES = 1024,   // counting further would cost the square of the uses
};

typedef struct {
  int64_t readers; // the gather ops that had it as indices before any fold
  bool is_folded;  // it is a fold's result
  int64_t credited;
  const void *spent_value; // the last folded constant whose room was given back
} Constant;

static MlirAttribute attribute_behind(MlirValue value) {
  return ir_constant_value(tensor_before_casts(value));
}

static int64_t work_for(int64_t bytes) {
  return bytes > UNBOUNDED / WORK_PER_BYTE ? UNBOUNDED : bytes * WORK_PER_BYTE;
}

Budget budget_create(MlirOperation module, int64_t growth_limit) {
  Budget budget = {.growth_limit = growth_limit,
                   .is_for_module = true,
                   .constants = TABLE_OF(Constant),
                   .room = growth_limit,
                   .work = work_for(growth_limit)};
  FOR_EACH_OP_UNDER(operation, module) {
    GatherOp op;
    if (!op_decode(operation, &op))
      continue;
    MlirAttribute indices = attribute_behind(op.operands[ROLE_INDICES]);
    Constant *constant = indices.ptr ? table_add(&budget.constants, indices.ptr) : NULL;
    if (constant)
      constant->readers++;
  }
  return budget;
}

void budget_destroy(Budget *budget) { table_destroy(&budget->constants, NULL); }

Budget budget_for_one_op(void) { return (Budget){.growth_limit = DEFAULT_GROWTH_LIMIT}; }

// It stops counting once past `most`.
static int64_t count_uses(MlirValue value, int64_t most) {
  int64_t count = 0;
  for (MlirOpOperand use = mlirValueGetFirstUse(value); use.ptr && count <= most;
       use = ir_next_use(use))
    count++;
  return count;
}

static int64_t count_sharers(MlirValue operand, int64_t most) {
  MlirValue constant = tensor_before_casts(operand);
  return max64(count_uses(constant, most),
               mlirValueEqual(constant, operand) ? 1 : count_uses(operand, most));
}

bool budget_allows_scan(const Budget *budget, MlirValue value, const Tensor *indices) {
  int64_t count = tensor_count(indices);
  if (count <= SMALL || indices->layout == LAYOUT_SPLAT)
    return true;
  int64_t most = max64(FEW_READERS, MOST_SCANS / count);
  const Constant *constant = table_find(&budget->constants, attribute_behind(value).ptr);
  return (constant && constant->readers ? constant->readers : count_sharers(value, most)) <= most;
}

static bool is_within_share(const Budget *budget, const GatherOp *op, Cost cost) {
  int64_t read = 0, most_sharers = 1;
  for (int role = 0; role < ROLE_COUNT; role++) {
    if (!op_reads_elements(op, role) || role == ROLE_AXIS)
      continue;
    int64_t sharers = count_sharers(op->operands[role], MOST_SHARES);
    sharers = sharers > MOST_SHARES ? UNBOUNDED : sharers;
    read += cost.read[role] / sharers;
    most_sharers = max64(most_sharers, sharers);
  }
  return cost.made <= max64(budget->growth_limit / most_sharers, read);
}

// One of the module's own constants pays once, for all who read it. A folded one gives its room
// back when its last reader comes.
static void credit(Budget *budget, MlirValue operand, int64_t bytes) {
  Constant *constant = table_add(&budget->constants, attribute_behind(operand).ptr);
  if (!constant)
    return;
  if (!constant->is_folded && bytes > constant->credited) {
    budget->room = cost_sum(budget->room, bytes - constant->credited);
    budget->work = cost_sum(budget->work, work_for(bytes - constant->credited));
    constant->credited = bytes;
  } else if (constant->is_folded && constant->spent_value != operand.ptr &&
             count_sharers(operand, 1) == 1) {
    budget->room = cost_sum(budget->room, bytes);
    constant->spent_value = operand.ptr;
  }
}

bool budget_allows(Budget *budget, const GatherOp *op, Cost cost) {
  if (!cost_is_within_limits(cost, budget->growth_limit))
    return false;
  if (cost.made <= SMALL)
    return true;
  if (!budget->is_for_module)
    return is_within_share(budget, op, cost);
  for (int role = 0; role < ROLE_COUNT; role++)
    if (op_reads_elements(op, role))
      credit(budget, op->operands[role], cost.read[role]);
  bool fits = cost.made <= min64(budget->room, budget->work);
  budget->has_refused |= !fits;
  return fits;
}

bool budget_take_room(Budget *budget, MlirOperation op, int64_t bytes) {
  int64_t sharers = 1;
  if (bytes <= SMALL || bytes > budget->growth_limit)
    return bytes <= SMALL;
  for (intptr_t i = 0; i < mlirOperationGetNumOperands(op); i++) {
    MlirValue operand = ir_operand(op, i);
    Tensor constant;
    if (!mlirTypeIsATensor(mlirValueGetType(operand)) || !tensor_of_value(operand, &constant))
      continue;
    if (budget->is_for_module)
      credit(budget, operand, cost_of_storing(&constant));
    else
      sharers = max64(sharers, count_sharers(operand, MOST_SHARES));
  }
  if (bytes >
      (budget->is_for_module ? min64(budget->room, budget->work) : budget->growth_limit / sharers))
    return false;
  budget_spend(budget, (Cost){.made = bytes}, true);
  return true;
}

void budget_spend(Budget *budget, Cost cost, bool is_kept) {
  if (cost.made <= SMALL)
    return;
  budget->work -= cost.made;
  budget->room -= is_kept ? cost.made : 0;
}

void budget_note_result(Budget *budget, MlirValue constant) {
  Constant *known =
      budget->is_for_module ? table_add(&budget->constants, attribute_behind(constant).ptr) : NULL;
  if (known)
    known->is_folded = true;
}
