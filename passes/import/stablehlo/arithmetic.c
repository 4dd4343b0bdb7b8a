// The plain ops that compute: elementwise ones, and reductions by those.
#include "dialect/types.h"
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"
#include "passes/import/stablehlo/indices.h"

#include <string.h>

enum { MOST_OPERANDS = 3 };

// One op on the scalars that stand for its operands.
static bool apply_op(Import *import, MlirOperation op, const Value *scalars, Value *out_scalar) {
  Builder *b = &import->b;
  intptr_t count = mlirOperationGetNumOperands(op);
  bool selects = foreign_is(op, "stablehlo.select");
  Element element = element_of_value(ir_operand(op, count - 1)),
          result = element_of_value(ir_result(op));
  for (intptr_t i = selects; i < count; i++)
    if (!mlirTypeEqual(element_of_value(ir_operand(op, i)).type, element.type))
      return FAIL(&import->error, "the operands of '%s' must have one element type",
                  ir_name_text(op).chars);
  const char *name =
      foreign_is(op, "stablehlo.compare") ? indices_direction(op) : foreign_name(op).rest.data;
  *out_scalar = foreign_is(op, "stablehlo.convert")
                    ? elementwise_cast(b, scalars[0], &element, &result)
                    : elementwise_apply(b, name, &element, scalars);
  return out_scalar->ptr ||
         LEAVE(import, "this form of '%s' on %s has no equal in upstream's arithmetic",
               ir_name_text(op).chars, ir_type_text(element.type).chars);
}

// The condition of a select and the bounds of a clamp may be scalars.
static bool computes(Import *import) {
  Builder *b = &import->b;
  int count = (int)mlirOperationGetNumOperands(import->source), rank = 0;
  Value sizes[MAX_RANK], scalar = {0};
  GenericInput inputs[MOST_OPERANDS];
  for (int i = 0; i < count; i++)
    map_widen(b, import->tensors[i], &rank, sizes);
  for (int i = 0; i < count; i++) {
    Shape own = type_shape(type_of(import->tensors[i])), shape = shape_of_values(rank, sizes);
    if (!(count == MOST_OPERANDS && own.rank == 0) && !shape_meet(&own, &shape))
      return FAIL(&import->error, "its operands must have one shape");
    inputs[i] = map_align(import->tensors[i], rank, sizes);
  }
  Map map = map_begin(b, rank, sizes, ir_element_type(import->declared), count, inputs);
  bool ok = apply_op(import, import->source, map.elements, &scalar);
  import->results[0] = map_end(b, &map, scalar);
  return ok;
}

static bool is_arithmetic(MlirOperation op) {
  for (const ImportRow *row = STABLEHLO_ARITHMETIC; row->name; row++)
    if (foreign_is(op, row->name))
      return !row->has_other_results && mlirOperationGetNumResults(op) == 1 &&
             mlirOperationGetNumOperands(op) == (intptr_t)strlen(row->operands);
  return false;
}

// `scalars` maps each value of the region, a tensor of rank 0, to the one in the new body.
static bool translate_region(Import *import, MlirBlock region, Table *scalars, int results) {
  FOR_EACH_OP(op, region) {
    Value operands[MOST_IMPORTED_RESULTS] = {0};
    intptr_t count = mlirOperationGetNumOperands(op);
    bool ends = foreign_is(op, "stablehlo.return") && count == results;
    if (!ends && !is_arithmetic(op))
      return LEAVE(import, "its region holds '%s'", ir_name_text(op).chars);
    for (intptr_t i = 0; i < count; i++) {
      const Value *known = table_find(scalars, ir_operand(op, i).ptr);
      if (!known)
        return LEAVE(import, "its region uses a value from outside");
      operands[i] = *known;
    }
    if (ends) {
      CREATE(&import->b, "linalg.yield", .more = operands, .more_count = count);
      return true;
    }
    Value *made = table_add(scalars, ir_result(op).ptr);
    if (!(made || FAIL_FOR_MEMORY(&import->error)) || !apply_op(import, op, operands, made))
      return false;
  }
  return FAIL(&import->error, "its region must return a value for each result");
}

// The region takes the totals first, and linalg's body takes them last.
static bool build_body(Import *import, MlirOperation reduce, int count) {
  Builder *b = &import->b;
  MlirBlock region = ir_first_block(import->source);
  Table scalars = TABLE_OF(Value);
  bool ok = true;
  for (int i = 0; ok && i < 2 * count; i++) {
    Value own = mlirBlockGetArgument(region, (i + count) % (2 * count));
    Value *scalar = table_add(&scalars, own.ptr);
    MlirType element = ir_element_type(type_of(import->tensors[i]));
    ok = (scalar || FAIL_FOR_MEMORY(&import->error)) &&
         (mlirTypeEqual(element, ir_element_type(type_of(own))) ||
          LEAVE(import, "its region works in another type than its operands have"));
    if (ok)
      *scalar = mlirBlockGetArgument(b->block, i);
  }
  ok = ok && translate_region(import, region, &scalars, count);
  table_destroy(&scalars, NULL);
  builder_move_after(b, reduce);
  return ok;
}

static bool reduce(Import *import) {
  Builder *b = &import->b;
  int count = (int)mlirOperationGetNumResults(import->source), rank = rank_of(import->tensors[0]);
  MlirBlock region = ir_first_block(import->source);
  Dims written;
  if (count > MOST_IMPORTED_RESULTS)
    return LEAVE(import, "it reduces more than %d tensors", MOST_IMPORTED_RESULTS);
  if (mlirOperationGetNumOperands(import->source) != 2 * (intptr_t)count || !region.ptr ||
      mlirBlockGetNumArguments(region) != 2 * (intptr_t)count ||
      !dims_read(ir_attribute(import->source, "dimensions"), &written))
    return FAIL(&import->error,
                "needs 'dimensions', and for each result an input, a start and two arguments");
  Dims kept = dims_other_than(rank, &written, &(Dims){0}),
       reduced = dims_other_than(rank, &kept, &(Dims){0});
  if (reduced.count != written.count)
    return FAIL(&import->error, "'dimensions' must list distinct dimensions of the inputs");
  Value sizes[MAX_RANK], operands[2 * MOST_IMPORTED_RESULTS];
  for (int d = 0; d < kept.count; d++)
    sizes[d] = build_dim(b, import->tensors[0], (int)kept.at[d]);
  for (int i = 0; i < count; i++) {
    GenericInput start = {.tensor = import->tensors[count + i]};
    if (rank_of(start.tensor) != 0)
      return FAIL(&import->error, "each start must be one element");
    operands[i] = import->tensors[i];
    operands[count + i] = map_broadcast(b, &start, kept.count, sizes);
  }
  MlirOperation made = map_open_reduction(b, count, operands, &reduced);
  if (!build_body(import, made, count))
    return false;
  for (int i = 0; i < count; i++)
    import->results[i] = map_bitcast(b, mlirOperationGetResult(made, i),
                                     ir_element_type(type_of(import->tensors[i])));
  return true;
}

#define UNARY(name) {"stablehlo." name, "t", PLAIN(computes)}
#define BINARY_OP(name) {"stablehlo." name, "tt", PLAIN(computes)}

const ImportRow STABLEHLO_ARITHMETIC[] = {
    BINARY_OP("add"),
    BINARY_OP("subtract"),
    BINARY_OP("multiply"),
    BINARY_OP("divide"),
    BINARY_OP("remainder"),
    BINARY_OP("power"),
    BINARY_OP("maximum"),
    BINARY_OP("minimum"),
    BINARY_OP("and"),
    BINARY_OP("or"),
    BINARY_OP("xor"),
    BINARY_OP("shift_left"),
    BINARY_OP("shift_right_arithmetic"),
    BINARY_OP("shift_right_logical"),
    BINARY_OP("compare"),
    UNARY("not"),
    UNARY("negate"),
    UNARY("abs"),
    UNARY("sign"),
    UNARY("floor"),
    UNARY("ceil"),
    UNARY("round_nearest_even"),
    UNARY("round_nearest_afz"),
    UNARY("is_finite"),
    UNARY("sqrt"),
    UNARY("rsqrt"),
    UNARY("exponential"),
    UNARY("exponential_minus_one"),
    UNARY("log"),
    UNARY("log_plus_one"),
    UNARY("sine"),
    UNARY("cosine"),
    UNARY("tanh"),
    {"stablehlo.convert", "t", PLAIN(elementwise_import_conversion)},
    {"stablehlo.select", "ttt", PLAIN(computes)},
    {"stablehlo.clamp", "ttt", PLAIN(computes)},
    {"stablehlo.reduce", "tt*", PLAIN(reduce), .has_other_results = true},
    {0},
};
