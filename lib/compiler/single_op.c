// Infers and evaluates one op that the caller describes.
#include "dialect/types.h"
#include "dialect/verify.h"
#include "gather/gather.h"
#include "lib/compiler/host_tensors.h"
#include "lib/compiler/signature.h"
#include "lib/runtime/dltensor.h"
#include "reference/evaluate.h"

#include <pthread.h>

// It only names types, which MLIR does under a lock of its own.
static MlirContext shared_context;

static void create_shared_context(void) { shared_context = mlirContextCreateWithThreading(true); }

// The rules read operands as values, so the arguments of a loose block stand for them.
typedef struct {
  GatherOp op;
  MlirBlock holder;
  int which[ROLE_COUNT]; // among the caller's operands
} Described;

static bool describe(const GatherOpInfo *info, int operand_count, Described *out, Error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_shared_context);
  GatherOp *op = &out->op;
  bool has[ROLE_COUNT];
  if (!info->name || !op_of_name(ir_string(info->name), op, has))
    return FAIL(error, "there is no op named '%s'", info->name ? info->name : "");
  if ((unsigned)info->out_of_range > RANGE_UNCHECKED || (unsigned)info->reduction > REDUCE_MAX)
    return FAIL(error, "out_of_range or reduction has no such value");
  has[ROLE_OFFSETS] = info->has_offsets;
  has[ROLE_WEIGHTS] = info->has_weights;
  out->holder = mlirBlockCreate(0, NULL, NULL);
  int count = 0;
  for (int role = 0; role < ROLE_COUNT; role++)
    if (has[role]) {
      out->which[role] = count++;
      op->operands[role] = mlirBlockAddArgument(out->holder, mlirNoneTypeGet(shared_context),
                                                mlirLocationUnknownGet(shared_context));
    }
  if ((info->axis && !op_takes_axis_attribute(op)) ||
      (info->batch_dims && !op_takes_batch_dims(op)) ||
      ((info->reduction || info->has_offsets || info->has_weights) && !op_has_bags(op)))
    return FAIL(error, "%s was given a clause that it does not have", info->name);
  op->axis = info->axis;
  op->batch_dims = info->batch_dims;
  op->wrap_negative = info->wrap_negative;
  op->out_of_range = (OutOfRange)info->out_of_range;
  op->reduction = (Reduction)info->reduction;
  return count == operand_count ||
         FAIL(error, "%s takes %d operands, but got %d", info->name, count, operand_count);
}

static GatherCode finish(const Described *described, bool ok, const Error *error,
                         GatherStatus *status) {
  if (described->holder.ptr)
    mlirBlockDestroy(described->holder);
  return ok ? status_ok(status) : status_set(status, GATHER_FAILED, "%s", error->text.chars);
}

static bool read_shape(const GatherShape *from, Role role, Shape *out_shape, Error *error) {
  if (from->rank < UNRANKED || from->rank > MAX_RANK)
    return FAIL(error, "%s: rank %d is past the limit of %d", role_name(role), from->rank,
                MAX_RANK);
  out_shape->rank = from->rank;
  for (int d = 0; d < from->rank; d++) {
    out_shape->dims[d] = (Interval){.low = from->low[d], .high = from->high[d]};
    if (from->low[d] < 0 || from->low[d] > from->high[d])
      return FAIL(error, "%s: dimension %d needs 0 <= low <= high", role_name(role), d);
  }
  return true;
}

GatherCode gather_op_infer(const GatherOpInfo *op, int operand_count, const GatherShape *operands,
                           GatherShape *out_results, GatherStatus *status) {
  Described described = {0};
  Error error = {0};
  OpShapes shapes = {.results = {{UNRANKED}, {UNRANKED}}};
  bool ok = describe(op, operand_count, &described, &error);
  for (int role = 0; ok && role < ROLE_COUNT; role++) {
    shapes.operands[role].rank = UNRANKED;
    if (op_has(&described.op, role))
      ok = read_shape(&operands[described.which[role]], role, &shapes.operands[role], &error);
  }
  ok = ok && rules_infer(&described.op, &shapes, &error);
  for (int i = 0; ok && i < op_result_count(&described.op); i++) {
    out_results[i] = (GatherShape){.rank = shapes.results[i].rank};
    for (int d = 0; d < shapes.results[i].rank; d++) {
      out_results[i].low[d] = shapes.results[i].dims[d].low;
      out_results[i].high[d] = shapes.results[i].dims[d].high;
    }
  }
  return finish(&described, ok, &error, status);
}

static bool read_operand(const GatherOp *op, Role role, const DLTensor *from, Tensor *out_tensor,
                         Error *error) {
  GatherStatus status;
  size_t bytes;
  MlirType type = element_type_of_dtype(shared_context, from->dtype);
  if (!dltensor_size(from, &bytes, &status))
    return FAIL(error, "%s: %s", role_name(role), status.message);
  if (!type.ptr)
    return FAIL(error, "%s: DLPack type %d of %d bits and %d lanes is not supported",
                role_name(role), from->dtype.code, from->dtype.bits, from->dtype.lanes);
  mlirValueSetType(op->operands[role], mlirUnrankedTensorTypeGet(type));
  if (!op_reads_elements(op, role)) {
    *out_tensor = tensor_of_dltensor(from, element_of_type(type), NULL);
    return true;
  }
  if (bytes && !from->data)
    return FAIL(error, "%s: its data is null", role_name(role));
  return tensor_read_dltensor(from, GATHER_BACKEND_REFERENCE, element_of_type(type), out_tensor,
                              error);
}

GatherCode gather_op_evaluate(const GatherOpInfo *op, int operand_count, const DLTensor *operands,
                              DLTensor *out_results, GatherStatus *status) {
  Described described = {0};
  Error error = {0};
  Evaluation e = {&described.op, .declared = {{UNRANKED}, {UNRANKED}}};
  Tensor results[MAX_RESULTS] = {0};
  if (!describe(op, operand_count, &described, &error))
    return finish(&described, false, &error, status);
  bool ok = true;
  for (int role = 0; ok && role < ROLE_COUNT; role++)
    if (op_has(e.op, role))
      ok = read_operand(e.op, role, &operands[described.which[role]], &e.operands[role], &error);
  int count = op_result_count(e.op), made = 0;
  e.elements[0] = element_of_type(mlirIntegerTypeGet(shared_context, 64));
  e.elements[count - 1] = e.operands[op_source_role(e.op)].element;
  ok = ok && evaluation_prepare(&e, &error) && evaluation_run(&e, results, &error);
  for (; ok && made < count; made++) {
    DLDataType source = operands[described.which[op_source_role(e.op)]].dtype;
    ok = made == count - 1 && dtype_is_packed(source)
             ? dltensor_of_tensor_packed(&results[made], source, &out_results[made], &error)
             : dltensor_of_tensor(&results[made], &out_results[made], &error);
  }
  while (!ok && made > 0)
    gather_tensor_destroy(&out_results[--made]);
  tensors_clear(&(Tensors){.count = MAX_RESULTS, .at = results});
  tensors_clear(&(Tensors){.count = ROLE_COUNT, .at = e.operands});
  return finish(&described, ok, &error, status);
}
