// Those that keep the order of the elements share their operand's bytes.
#include "passes/upstream/tensor_ops.h"

#include "dialect/types.h"
#include "passes/emit/numbers.h"
#include "passes/emit/scalars.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"
#include "passes/upstream/positions.h"
#include "reference/number.h"

static bool get_operand(Lowering *l, int which, Buffer *out_buffer) {
  return values_get(l, ir_operand(l->op, which), out_buffer);
}

// A deferred view has only sizes.
static bool get_viewed(Lowering *l, Buffer *out_buffer) {
  if (!lowering_deferral(l, l->op))
    return get_operand(l, 0, out_buffer);
  bool ok = values_get_shape(l, ir_operand(l->op, 0), out_buffer);
  out_buffer->bytes.ptr = out_buffer->host_bytes.ptr = NULL;
  return ok;
}

static bool give_scalar(Lowering *l, Value scalar) {
  mlirValueReplaceAllUsesOfWith(ir_result(l->op), scalar);
  lowering_record(l, &l->replaced, l->op.ptr);
  return true;
}

static bool give(Lowering *l, Buffer *buffer) {
  if (buffer->is_borrowed) {
    Buffer own;
    if (!values_create_result(l, 0, buffer->rank, buffer->sizes, &own))
      return false;
    walk_copy(l, &own, buffer);
    return true;
  }
  Shape declared = value_shape(ir_result(l->op));
  if (!check_shape(l, "the result", buffer->rank, buffer->sizes, &declared))
    return false;
  values_define(l, 0, buffer);
  return true;
}

static bool lower_cast(Lowering *l) {
  Buffer buffer;
  if (!get_viewed(l, &buffer))
    return false;
  MlirAttribute argument = ir_attribute(l->op, ARGUMENT_OF);
  Shape declared = type_shape_with_bounds(type_of(ir_result(l->op)));
  return (!argument.ptr || !mlirAttributeIsAString(argument) ||
          check_shape(l, mlirStringAttrGetValue(argument).data, buffer.rank, buffer.sizes,
                      &declared)) &&
         give(l, &buffer);
}

static bool lower_bitcast(Lowering *l) {
  Buffer buffer;
  if (!get_operand(l, 0, &buffer))
    return false;
  buffer.element = element_of_value(ir_result(l->op));
  return values_check_element(l, &buffer.element) && give(l, &buffer);
}

static bool give_reshaped(Lowering *l, int rank, const Value *sizes) {
  Builder *b = l->b;
  Buffer buffer;
  if (!get_viewed(l, &buffer))
    return false;
  Message message = message_begin(l);
  message_add(&message, "cannot reshape ");
  message_add_sizes(&message, buffer.rank, buffer.sizes);
  message_add(&message, " to ");
  message_add_sizes(&message, rank, sizes);
  Value count = check_size_in_bytes(l, rank, sizes, 1);
  check_message(l, compare(b, count, EQUAL, buffer_count(b, &buffer)), &message);
  buffer.rank = rank;
  buffer.last_size = (Interval){0, UNBOUNDED};
  for (int d = 0; d < rank; d++)
    buffer.sizes[d] = sizes[d];
  return give(l, &buffer);
}

// Sizes that were just put into a tensor are taken from where they came, so they stay known.
static Value read_size(Lowering *l, Value tensor, const Buffer *shape, int d) {
  Builder *b = l->b;
  MlirOperation producer = ir_producer(tensor);
  Buffer source;
  Tensor known;
  if (tensor_of_value(tensor, &known))
    return number(b, number_index_at(&known, d));
  if (ir_is(producer, "tensor.from_elements") && shape->element.kind == ELEMENT_SIGNED &&
      (mlirTypeIsAIndex(shape->element.type) || mlirIntegerTypeIsSignless(shape->element.type)))
    return as_index(b, ir_operand(producer, d));
  if (ir_is(producer, "shape.shape_of") && values_get_shape(l, ir_operand(producer, 0), &source))
    return source.sizes[d];
  return number_as_index(b, &shape->element, buffer_read(l, shape, number(b, d)), index_type(b));
}

static bool lower_reshape(Lowering *l) {
  Buffer shape;
  if (!get_operand(l, 1, &shape))
    return false;
  int64_t rank;
  if (!is_known(shape.sizes[0], &rank))
    return FAIL(&l->error, "the result's rank is not known at compile time");
  if (rank > MAX_RANK)
    return FAIL(&l->error, "the result's rank is past the limit of %d", MAX_RANK);
  Value sizes[MAX_RANK];
  for (int d = 0; d < rank; d++)
    sizes[d] = read_size(l, ir_operand(l->op, 1), &shape, d);
  return give_reshaped(l, (int)rank, sizes);
}

static int read_result_sizes(Lowering *l, Value *out_sizes) {
  Mixed sizes[MAX_RANK];
  int rank = upstream_read_result_sizes(l->op, sizes);
  for (int d = 0; d < rank; d++)
    out_sizes[d] = mixed_value(l->b, sizes[d]);
  return rank;
}

static bool lower_expand(Lowering *l) {
  Value sizes[MAX_RANK];
  int rank = read_result_sizes(l, sizes);
  return give_reshaped(l, rank, sizes);
}

static bool lower_collapse(Lowering *l) {
  Buffer source;
  if (!get_viewed(l, &source))
    return false;
  Buffer result = source;
  int ends[MAX_RANK];
  result.rank = upstream_read_groups(l->op, ends);
  result.last_size = (Interval){0, UNBOUNDED};
  for (int d = 0; d < result.rank; d++)
    result.sizes[d] = product(l->b, source.sizes, d ? ends[d - 1] : 0, ends[d]);
  return give(l, &result);
}

// Only the sizes. The op stays, for whatever upstream lowers.
static bool lower_empty(Lowering *l) {
  Buffer *buffer = lowering_record(l, &l->buffers, ir_result(l->op).ptr);
  *buffer = (Buffer){.element = element_of_value(ir_result(l->op)), .last_size = {0, UNBOUNDED}};
  buffer->rank = read_result_sizes(l, buffer->sizes);
  check_size_in_bytes(l, buffer->rank, buffer->sizes, buffer->element.bytes);
  return true;
}

static bool lower_splat(Lowering *l) {
  Value sizes[MAX_RANK];
  int rank = read_result_sizes(l, sizes);
  Buffer result;
  if (!values_create_result(l, 0, rank, sizes, &result))
    return false;
  if (lowering_deferral(l, l->op))
    return true;
  Buffer scalar = values_box(l, ir_operand(l->op, 0));
  walk_fill(l, &result, &scalar);
  return true;
}

static bool lower_dim(Lowering *l) {
  Builder *b = l->b;
  Buffer source;
  if (!values_get_shape(l, ir_operand(l->op, 0), &source))
    return false;
  Value which = ir_operand(l->op, 1), size = number(b, 0);
  CHECK(l, compare(b, which, BELOW, source.rank), "dimension %d is not in [0, %d)", which,
        number(b, source.rank));
  for (int d = 0; d < source.rank; d++)
    size = choose(b, compare(b, which, EQUAL, d), source.sizes[d], size);
  return give_scalar(l, size);
}

static bool lower_rank(Lowering *l) {
  Buffer source;
  return values_get_shape(l, ir_operand(l->op, 0), &source) &&
         give_scalar(l, number(l->b, source.rank));
}

static bool give_elements(Lowering *l, int rank, const Value *sizes, intptr_t count,
                          const Value *listed) {
  Builder *b = l->b;
  Element element = element_of_value(ir_result(l->op));
  if (!values_check_element(l, &element))
    return false;
  Buffer result = buffer_create_on_host(l, element, rank, sizes);
  Value target = buffer_host_view(l, &result);
  for (intptr_t i = 0; i < count; i++) {
    Scalar stored = scalar_of_native(b, listed ? listed[i] : ir_operand(l->op, i));
    scalar_store(b, &stored, target, number(b, i));
  }
  buffer_publish(l, &result);
  return give(l, &result);
}

static bool lower_shape_of(Lowering *l) {
  if (!mlirTypeIsATensor(type_of(ir_result(l->op))))
    return FAIL(&l->error, "'shape.shape_of' is supported only where it gives a tensor");
  Buffer source;
  if (!values_get_shape(l, ir_operand(l->op, 0), &source))
    return false;
  Value rank = number(l->b, source.rank);
  return give_elements(l, 1, &rank, source.rank, source.sizes);
}

static bool lower_from_elements(Lowering *l) {
  Buffer result;
  return values_get_shape(l, ir_result(l->op), &result) &&
         give_elements(l, result.rank, result.sizes, mlirOperationGetNumOperands(l->op), NULL);
}

static bool lower_extract(Lowering *l) {
  Buffer source;
  return get_operand(l, 0, &source) &&
         give_scalar(l, values_read(l, &source, positions_check_element(l, &source, 1)));
}

static bool lower_extract_slice(Lowering *l) {
  Buffer large, result;
  Value sizes[MAX_RANK];
  Access window;
  if (!get_viewed(l, &large))
    return false;
  int rank = positions_check_slice(l, &large, sizes, &window);
  if (!values_create_result(l, 0, rank, sizes, &result))
    return false;
  Access compact = access_compact(l->b, rank, sizes);
  if (large.bytes.ptr)
    walk_move(l, rank, sizes, &result, &compact, &large, &window);
  return true;
}

static bool lower_insert_slice(Lowering *l) {
  Buffer small, large, result;
  Value sizes[MAX_RANK];
  Access window;
  if (!get_operand(l, 0, &small) || !get_operand(l, 1, &large))
    return false;
  int rank = positions_check_insertion(l, &small, &large, sizes, &window);
  if (!values_create_result(l, 0, large.rank, large.sizes, &result))
    return false;
  walk_copy(l, &result, &large);
  Access compact = access_compact(l->b, rank, sizes);
  walk_move(l, rank, sizes, &result, &window, &small, &compact);
  return true;
}

static bool lower_concat(Lowering *l) {
  Builder *b = l->b;
  int along = (int)upstream_integer(l->op, "dim"), count = (int)mlirOperationGetNumOperands(l->op);
  Buffer whole, part;
  if (!values_get_shape(l, ir_operand(l->op, 0), &whole))
    return false;
  for (int i = 1; i < count; i++) {
    if (!values_get_shape(l, ir_operand(l->op, i), &part))
      return false;
    for (int d = 0; d < whole.rank; d++)
      if (d != along)
        CHECK(l, compare(b, whole.sizes[d], EQUAL, part.sizes[d]),
              "dimension %d is %d in one operand but %d in another", number(b, d), whole.sizes[d],
              part.sizes[d]);
    whole.sizes[along] = add(b, whole.sizes[along], part.sizes[along]);
    CHECK(l, compare(b, whole.sizes[along], AT_LEAST, 0), "the size of the result overflows");
  }
  if (!values_create_result(l, 0, whole.rank, whole.sizes, &whole))
    return false;
  Value whole_run = product(b, whole.sizes, along, whole.rank);
  Access into = {number(b, 0), {whole_run, number(b, 1)}};
  for (int i = 0; i < count; i++) {
    if (!get_operand(l, i, &part))
      return false;
    Value sizes[] = {product(b, whole.sizes, 0, along), product(b, part.sizes, along, part.rank)};
    Access compact = access_compact(b, 2, sizes);
    walk_move(l, 2, sizes, &whole, &into, &part, &compact);
    into.offset = add(b, into.offset, sizes[1]);
  }
  return true;
}

OpLowering tensor_ops_lowering(MlirOperation op) {
  static const struct {
    const char *name;
    OpLowering lower;
  } OPS[] = {
      {"tensor.cast", lower_cast},
      {"quant.scast", lower_bitcast},
      {"tensor.bitcast", lower_bitcast},
      {"tensor.reshape", lower_reshape},
      {"tensor.expand_shape", lower_expand},
      {"tensor.collapse_shape", lower_collapse},
      {"tensor.empty", lower_empty},
      {"tensor.splat", lower_splat},
      {"tensor.dim", lower_dim},
      {"tensor.rank", lower_rank},
      {"shape.shape_of", lower_shape_of},
      {"tensor.extract", lower_extract},
      {"tensor.from_elements", lower_from_elements},
      {"tensor.extract_slice", lower_extract_slice},
      {"tensor.insert_slice", lower_insert_slice},
      {"tensor.concat", lower_concat},
  };
  for (int i = 0; i < COUNT_OF(OPS); i++)
    if (ir_is(op, OPS[i].name))
      return OPS[i].lower;
  return NULL;
}
