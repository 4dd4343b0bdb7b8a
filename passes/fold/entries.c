#include "passes/fold/entries.h"
#include "dialect/types.h"
#include "passes/fold/constants.h"
#include "reference/number.h"
#include "reference/slices.h"

enum { MOST_ENTRIES = MOST_LISTED };

// A value may be reached along exponentially many paths, so one fold gets this many steps in all.
enum { MOST_STEPS = 1 << 17 };

typedef struct {
  Value holder; // null for a zero
  int64_t position;
  MlirType index_cast; // if not null, the entry is converted to this
} Entry;

// A search back through producers. It believes their types, since those that may fail are kept.
typedef struct {
  int *steps_left;
  int depth;
} Search;

static bool go_deeper(Search *search) {
  return search->depth++ < LONGEST_LOOK_BACK && (*search->steps_left)-- > 0;
}

static bool keeps_shape(MlirOperation op) {
  return ir_is(op, "tensor.cast") || ir_is(op, "arith.index_cast");
}

// What the value's own op says.
static Shape own_shape(Value tensor) {
  MlirOperation producer = ir_producer(tensor);
  Shape shape = type_shape(type_of(tensor));
  if (ir_is(producer, "shape.shape_of") && rank_of(ir_operand(producer, 0)) != UNRANKED)
    shape_meet(&shape,
               &(Shape){.rank = 1, .dims = {interval_exactly(rank_of(ir_operand(producer, 0)))}});
  return shape;
}

// Often more than the type says.
static Shape true_shape(Search search, Value tensor) {
  Shape shape = own_shape(tensor), more = shape;
  MlirOperation producer = ir_producer(tensor);
  if (!go_deeper(&search) || shape_is_static(&shape))
    return shape;
  if (keeps_shape(producer)) {
    more = true_shape(search, ir_operand(producer, 0));
  } else if (ir_is(producer, "tensor.concat") && shape.rank == 1) {
    more.dims[0] = interval_exactly(0);
    for (intptr_t i = 0; i < mlirOperationGetNumOperands(producer); i++) {
      Interval part = true_shape(search, ir_operand(producer, i)).dims[0], *sum = &more.dims[0];
      if (*search.steps_left <= 0 || __builtin_add_overflow(sum->low, part.low, &sum->low))
        return shape;
      if (__builtin_add_overflow(sum->high, part.high, &sum->high))
        sum->high = UNBOUNDED;
    }
  }
  shape_meet(&shape, &more);
  return shape;
}

static bool lists_entries(Search search, Value tensor) {
  MlirOperation producer = ir_producer(tensor);
  while (keeps_shape(producer) && go_deeper(&search))
    producer = ir_producer(ir_operand(producer, 0));
  return ir_is(producer, "shape.shape_of") || ir_is(producer, "tensor.from_elements") ||
         ir_is(producer, "tensor.concat");
}

static bool find_entry(Search search, Value tensor, int64_t position, Entry *entry);

// A negative position counts from the end of a vector, and so passes only the parts after it.
static bool find_in_parts(Search search, MlirOperation concat, int64_t position, Entry *entry) {
  int along = (int)mlirIntegerAttrGetValueInt(ir_attribute(concat, "dim"));
  intptr_t count = mlirOperationGetNumOperands(concat);
  Shape whole = own_shape(ir_result(concat));
  int64_t run = shape_product(&whole, along, whole.rank).high, outer = 0;
  if (whole.rank == UNRANKED || run == 0)
    return false;
  if (whole.rank > 1) {
    outer = position / run;
    position %= run;
  }
  for (intptr_t i = 0; i < count && *search.steps_left > 0; i++) {
    Value part = ir_operand(concat, position < 0 ? count - 1 - i : i);
    Shape shape = true_shape(search, part);
    int64_t own = shape_product(&shape, along, shape.rank).low;
    if (-own <= position && position < own && (shape.rank == 1 || shape_is_static(&shape)))
      return find_entry(search, part, outer * own + position, entry);
    if (!shape_is_static(&shape))
      return false;
    position += position < 0 ? own : -own;
  }
  return false;
}

static bool find_entry(Search search, Value tensor, int64_t position, Entry *entry) {
  MlirOperation producer = ir_producer(tensor);
  if (!go_deeper(&search))
    return false;
  if (ir_is(producer, "tensor.cast"))
    return find_entry(search, ir_operand(producer, 0), position, entry);
  if (ir_is(producer, "tensor.concat"))
    return find_in_parts(search, producer, position, entry);
  if (ir_is(producer, "arith.index_cast") && !entry->index_cast.ptr) {
    entry->index_cast = ir_element_type(type_of(tensor));
    return find_entry(search, ir_operand(producer, 0), position, entry);
  }
  Shape shape = own_shape(tensor);
  int64_t count = shape_product(&shape, 0, shape.rank).low;
  entry->holder = tensor;
  entry->position = position < 0 ? position + count : position;
  // A cast that is sure to fail may have claimed more entries.
  return shape_is_static(&shape) && entry->position >= 0 && entry->position < count;
}

static Value read_entry(Builder *b, Value holder, int64_t position) {
  MlirOperation producer = ir_producer(holder);
  Tensor constant;
  if (ir_is(producer, "shape.shape_of"))
    return build_dim(b, ir_operand(producer, 0), (int)position);
  if (ir_is(producer, "tensor.from_elements"))
    return ir_operand(producer, position);
  Value known = tensor_of_value(holder, &constant) && constants_has_scalars(&constant.element)
                    ? constants_build_scalar(b, &constant, position)
                    : (Value){0};
  if (known.ptr)
    return known;
  Shape shape = own_shape(holder);
  Value coordinates[MAX_RANK];
  for (int d = 0; d < shape.rank; d++)
    coordinates[d] =
        number(b, position / shape_product(&shape, d + 1, shape.rank).low % shape.dims[d].low);
  return build_extract(b, holder, coordinates);
}

// Of a vector whose length is open, an index is good if it is good for the shortest.
static bool find_in_open_vector(const Fold *f, Search search, Interval length, Entry *entries,
                                Shape *out_shape) {
  Shape declared = value_shape(ir_result(f->operation));
  *out_shape = tensor_shape(&f->indices);
  if (!(op_is(&f->op, "gather.take") || op_is(&f->op, "gather.elements")) || f->op.axis != 0 ||
      f->op.batch_dims != 0 || tensor_count(&f->indices) > MOST_ENTRIES ||
      !shape_meet(out_shape, &declared))
    return false;
  for (int64_t i = 0; i < tensor_count(&f->indices); i++) {
    int64_t index = number_index_at(&f->indices, i);
    if (index < (f->op.wrap_negative ? -length.low : 0) || index >= length.low ||
        !find_entry(search, f->op.operands[ROLE_DATA], index, &entries[i]))
      return false;
  }
  return true;
}

static bool find_by_reference(const Fold *f, Search search, Entry *entries, Shape *out_shape) {
  Evaluation e = {0};
  Slices slices;
  if (!fold_prepare_evaluation(f, &e) ||
      shape_product(&e.results[0], 0, e.results[0].rank).high > MOST_ENTRIES ||
      !slices_create(&e, &slices, NULL))
    return false;
  bool ok = true;
  for (int64_t i = 0; ok && i < slices.count * slices.row; i++) {
    int64_t source = slices_source(&slices, i / slices.row);
    ok = source == NOWHERE
             ? constants_has_scalars(&e.elements[0])
             : find_entry(search, f->op.operands[ROLE_DATA], source + i % slices.row, &entries[i]);
  }
  slices_destroy(&slices);
  *out_shape = e.results[0];
  return ok;
}

bool fold_known_entries(Fold *f) {
  Value data = f->op.operands[ROLE_DATA], values[MOST_ENTRIES];
  int steps_left = MOST_STEPS;
  Search search = {.steps_left = &steps_left};
  if (!op_copies(&f->op) || !f->has_constant_indices || !lists_entries(search, data))
    return false;
  Fold refined = *f;
  Shape *shape = &refined.shapes.operands[ROLE_DATA], result;
  Entry entries[MOST_ENTRIES] = {0};
  *shape = true_shape(search, data);
  steps_left = MOST_STEPS;
  if (!(shape_is_static(shape)
            ? find_by_reference(&refined, search, entries, &result)
            : shape->rank == 1 && find_in_open_vector(f, search, shape->dims[0], entries, &result)))
    return false;
  int64_t count = shape_product(&result, 0, result.rank).low;
  MlirType element = ir_element_type(type_of(data));
  if (count == 0 || element_of_type(element).kind == ELEMENT_QUANTISED)
    return false;
  for (int64_t i = 0; i < count; i++) {
    values[i] = entries[i].holder.ptr ? read_entry(&f->b, entries[i].holder, entries[i].position)
                                      : constant(&f->b, element, 0);
    if (entries[i].index_cast.ptr)
      values[i] = resize(&f->b, values[i], entries[i].index_cast, true);
  }
  f->results[0] = build_list(&f->b, values, count, type_of_shape(&result, element));
  return true;
}
