#include "passes/import/tensors.h"

#include "dialect/shim.h"
#include "dialect/types.h"
#include "passes/import/labels.h"
#include "passes/import/maps.h"
#include "passes/import/names.h"
#include "passes/import/types.h"

#define TORCH_TO_TENSOR "torch_c.to_builtin_tensor"
#define TORCH_FROM_TENSOR "torch_c.from_builtin_tensor"
#define ANY_CAST "builtin.unrealized_conversion_cast"

// torch-mlir's passes remove its own casts, but a host may not have loaded them.
static const char *cast_for(Builder *b, MlirType foreign, const char *torch_cast) {
  bool can_build = mlirContextGetAllowUnregisteredDialects(b->context) ||
                   mlirContextIsRegisteredOperation(b->context, ir_string(torch_cast));
  return can_build && foreign_type_is_torchs(foreign) ? torch_cast : ANY_CAST;
}

Value foreign_from_tensor(Builder *b, Value tensor, MlirType type) {
  if (mlirTypeEqual(type_of(tensor), type))
    return tensor;
  return BUILD(b, cast_for(b, type, TORCH_FROM_TENSOR), .operands = {tensor}, .type = type);
}

static Value cast_to_tensor(Builder *b, Value value) {
  MlirType type = foreign_type_in_host(type_of(value));
  if (mlirTypeEqual(type, type_of(value)))
    return mlirTypeIsATensor(type) ? value : (Value){0};
  MlirOperation cast = foreign_producer(value, TORCH_FROM_TENSOR, 1);
  cast = cast.ptr ? cast : foreign_producer(value, ANY_CAST, 1);
  if (cast.ptr && mlirTypeEqual(type_of(ir_operand(cast, 0)), type))
    return ir_operand(cast, 0);
  return BUILD(b, cast_for(b, type_of(value), TORCH_TO_TENSOR), .operands = {value}, .type = type);
}

// In the value's own element type, or null.
static MlirAttribute constant_behind(Value value, MlirType type) {
  MlirOperation op = ir_producer(value);
  bool is_constant = foreign_is(op, "torch.vtensor.literal") || foreign_is(op, "onnx.Constant") ||
                     foreign_is(op, "tf.Const");
  MlirAttribute all = is_constant ? foreign_attribute(op, "value") : mlirAttributeGetNull();
  if (!all.ptr || !mlirAttributeIsAElements(all) ||
      !mlirTypeIsARankedTensor(mlirAttributeGetType(all)) ||
      !type_check_rank(mlirAttributeGetType(all), NULL))
    return mlirAttributeGetNull();
  Shape shape = type_shape(mlirAttributeGetType(all)), declared = type_shape(type);
  MlirType element = ir_element_type(type), own = ir_element_type(mlirAttributeGetType(all));
  return shape_meet(&declared, &shape) && mlirTypeEqual(map_signless(own), map_signless(element))
             ? shim_constant_as(all, type_of_shape(&shape, element))
             : mlirAttributeGetNull();
}

// A few integers, as a scalar or a vector.
typedef struct {
  int rank, count;
  Value at[MAX_RANK];
} Entries;

static bool read_numbers(Builder *b, MlirAttribute attribute, int rank, Entries *entries) {
  Dims numbers;
  if (rank > 1 || !dims_read(attribute, &numbers))
    return false;
  *entries = (Entries){.rank = rank, .count = numbers.count};
  for (int i = 0; i < numbers.count; i++)
    entries->at[i] = number(b, numbers.at[i]);
  return true;
}

static int bound_within(MlirOperation op, const char *name, int64_t absent, int rank) {
  int64_t written;
  if (!shim_integer_read(foreign_attribute(op, name), &written))
    written = absent;
  return (int)min64(max64(written < 0 ? written + rank : written, 0), rank);
}

// torch-mlir writes a rank of 0 where ONNX's inference knows none.
static bool read_sizes(Builder *b, MlirOperation shape, Entries *entries) {
  Value tensor = cast_to_tensor(b, ir_operand(shape, 0));
  int rank = tensor.ptr ? rank_of(tensor) : UNRANKED;
  if (rank < 1 || rank > MAX_RANK)
    return false;
  *entries = (Entries){.rank = 1};
  for (int d = bound_within(shape, "start", 0, rank); d < bound_within(shape, "end", rank, rank);
       d++)
    entries->at[entries->count++] = build_dim(b, tensor, d);
  return true;
}

static bool is_any_of(MlirOperation op, const char *const *names) {
  for (; op.ptr && mlirOperationGetNumOperands(op) == 1 && *names; names++)
    if (foreign_is(op, *names))
      return true;
  return false;
}

static bool read_entries(Builder *b, Value value, int depth, Entries *entries);

static bool read_entries_of_any_type(Builder *b, Value value, MlirType type, int depth,
                                     Entries *entries) {
  static const char *const SHAPES[] = {"onnx.Shape", "tf.Shape", "tfl.shape", NULL};
  static const char *const CASTS[] = {"onnx.Cast", "onnx.Identity", "tf.Cast", "tf.Identity",
                                      "tfl.cast",  "tensor.cast",   NULL};
  MlirOperation op = ir_producer(value);
  if (is_any_of(op, SHAPES))
    return read_sizes(b, op, entries);
  if (is_any_of(op, CASTS))
    return depth < LONGEST_LOOK_BACK && read_entries(b, ir_operand(op, 0), depth + 1, entries);
  if (foreign_is(op, "pd_op.full"))
    return read_numbers(b, foreign_attribute(op, "value"), 1, entries);
  if (foreign_is(op, "onnx.Constant") && !foreign_attribute(op, "value").ptr)
    return read_numbers(b, foreign_attribute(op, "value_int"), 0, entries) ||
           read_numbers(b, foreign_attribute(op, "value_ints"), 1, entries);
  MlirAttribute all = ir_constant_value(value);
  all = all.ptr ? all : constant_behind(value, type);
  return all.ptr &&
         read_numbers(b, all, (int)mlirShapedTypeGetRank(mlirAttributeGetType(all)), entries);
}

static bool read_entries(Builder *b, Value value, int depth, Entries *entries) {
  MlirType type = foreign_type_as_builtin(type_of(value)), element = ir_element_type(type);
  if (!mlirTypeIsATensor(type) || !mlirTypeIsAInteger(element) ||
      !mlirIntegerTypeIsSignless(element) ||
      (mlirIntegerTypeGetWidth(element) != 32 && mlirIntegerTypeGetWidth(element) != 64) ||
      !read_entries_of_any_type(b, value, type, depth, entries))
    return false;
  for (int i = 0; i < entries->count; i++) {
    int64_t known;
    entries->at[i] = is_known(entries->at[i], &known) ? constant(b, element, known)
                                                      : resize(b, entries->at[i], element, true);
  }
  Shape declared = type_shape(type);
  return entries->count > 0 &&
         shape_meet(&declared,
                    &(Shape){.rank = entries->rank, .dims = {interval_exactly(entries->count)}});
}

static bool is_registered(MlirOperation op) {
  return mlirContextIsRegisteredOperation(mlirOperationGetContext(op),
                                          mlirIdentifierStr(mlirOperationGetName(op)));
}

Value foreign_to_tensor(Builder *b, Value value) {
  MlirType type = foreign_type_in_host(type_of(value));
  if (!mlirTypeIsATensor(type))
    return (Value){0};
  // MLIR would never erase a constant of an unregistered dialect, once it is folded.
  if (ir_constant_value(value).ptr && !is_registered(ir_producer(value)))
    return constant_of(b, ir_constant_value(value));
  if (mlirTypeEqual(type, type_of(value)) && ir_constant_value(tensor_before_casts(value)).ptr)
    return value;
  MlirAttribute all = constant_behind(value, type);
  if (all.ptr)
    return constant_of(b, all);
  Entries entries;
  if (!read_entries(b, value, 0, &entries))
    return cast_to_tensor(b, value);
  Shape shape = {.rank = entries.rank, .dims = {interval_exactly(entries.count)}};
  return build_list(b, entries.at, entries.count, type_of_shape(&shape, ir_element_type(type)));
}
