// The linalg.generic that torch-mlir and IREE write for a lookup: it yields one tensor.extract, at
// coordinates that are its own or are read from tensors of indices.
#include "dialect/upstream.h"
#include "passes/import/lookup.h"
#include "passes/import/producers.h"
#include "passes/ops/structured.h"

typedef struct {
  Import *import;
  Structured op;
  MlirBlock body;
  Value data;
} Raising;

// An integer in the body, as what the index rule makes of one that was read.
typedef struct {
  Value read;
  bool wraps, clamps;
} Ruled;

static bool is_inside(const Raising *r, Value value) {
  MlirOperation producer = ir_producer(value);
  return mlirBlockEqual(r->body, producer.ptr ? mlirOperationGetBlock(producer)
                                              : mlirBlockArgumentGetOwner(value));
}

static Value before_widening(Value value) {
  for (int steps = 0; steps < LONGEST_LOOK_BACK; steps++) {
    MlirOperation op = ir_producer(value);
    if (!ir_is(op, "arith.index_cast") && !ir_is(op, "arith.extsi"))
      break;
    int bits = element_of_value(ir_operand(op, 0)).bits;
    if (bits == 1 || bits > element_of_value(value).bits)
      break;
    value = ir_operand(op, 0);
  }
  return value;
}

static bool is_size(const Raising *r, Value value, int dimension) {
  return is_size_of(before_widening(value), r->data, dimension);
}

static bool compares(MlirOperation op, Comparison comparison) {
  return ir_is(op, "arith.cmpi") && upstream_integer(op, "predicate") == comparison;
}

// x < 0 ? x + size : x
static Value before_wrapping(const Raising *r, Value value, int dimension) {
  MlirOperation select = ir_producer(value);
  if (!ir_is(select, "arith.select"))
    return value;
  Value x = ir_operand(select, 2);
  MlirOperation test = ir_producer(ir_operand(select, 0)), sum = ir_producer(ir_operand(select, 1));
  bool wraps = compares(test, LESS) && mlirValueEqual(ir_operand(test, 0), x) &&
               is_exactly(ir_operand(test, 1), 0) && ir_is(sum, "arith.addi") &&
               mlirValueEqual(ir_operand(sum, 0), x) && is_size(r, ir_operand(sum, 1), dimension);
  return wraps ? before_widening(x) : value;
}

// min(max(x, 0), size - 1), of a static size
static Value before_clamping(const Raising *r, Value value, int dimension) {
  MlirOperation upper = ir_producer(value);
  int64_t size = mlirShapedTypeGetDimSize(type_of(r->data), dimension);
  if (!ir_is(upper, "arith.minsi") || size < 1 || !is_exactly(ir_operand(upper, 1), size - 1))
    return value;
  MlirOperation lower = ir_producer(ir_operand(upper, 0));
  return ir_is(lower, "arith.maxsi") && is_exactly(ir_operand(lower, 1), 0)
             ? before_widening(ir_operand(lower, 0))
             : value;
}

static Ruled read_rule(const Raising *r, Value value, int dimension) {
  Value last = before_widening(value), unclamped = before_clamping(r, last, dimension);
  Value read = before_wrapping(r, unclamped, dimension);
  return (Ruled){.read = read,
                 .wraps = !mlirValueEqual(read, unclamped),
                 .clamps = !mlirValueEqual(unclamped, last)};
}

static int loop_of(Value value) {
  MlirOperation op = ir_producer(before_widening(value));
  return ir_is(op, "linalg.index") ? (int)upstream_integer(op, "dim") : NO_PLACE;
}

// An element of an input, or one that the body extracts at constants and the loops' own
// coordinates.
static bool find_indices(const Raising *r, const Lookup *lookup, Value read, GenericInput *out) {
  if (!is_inside(r, read))
    return false;
  MlirOperation extract = ir_producer(read);
  int input = extract.ptr ? NO_PLACE : (int)mlirBlockArgumentGetArgNumber(read);
  if (extract.ptr ? !ir_is(extract, "tensor.extract") : input >= r->op.inputs)
    return false;
  out->tensor = extract.ptr ? ir_operand(extract, 0) : ir_operand(r->op.op, input);
  Element element = element_of_value(out->tensor);
  if (is_inside(r, out->tensor) || !mlirTypeIsARankedTensor(type_of(out->tensor)) ||
      rank_of(out->tensor) > MAX_RANK || !element_is_summable(&element))
    return false;
  Builder *b = &r->import->b;
  Window part = window_of_whole(b, out->tensor);
  bool is_cut = false;
  for (int d = 0; d < part.rank; d++) {
    int loop =
        extract.ptr ? loop_of(ir_operand(extract, 1 + d)) : structured_loop_of(&r->op, input, d);
    int64_t fixed = 0, size = mlirShapedTypeGetDimSize(type_of(out->tensor), d);
    bool is_fixed = extract.ptr ? is_known(ir_operand(extract, 1 + d), &fixed) : loop == FIRST_ONLY;
    if (is_fixed ? fixed < 0 || fixed >= size
                 : loop < 0 || (extract.ptr && !is_size_of(lookup->sizes[loop], out->tensor, d)))
      return false;
    out->follows[d] = is_fixed ? NO_PLACE : loop;
    if (is_fixed) {
      is_cut |= size > 1;
      part.offsets[d] = number(b, fixed);
      part.sizes[d] = number(b, 1);
    }
  }
  if (is_cut)
    out->tensor = build_extract_slice(b, out->tensor, &part, (MlirType){0});
  return true;
}

// torch-mlir spells x[:, ids] with a tensor of 0, 1, 2 and so on.
static bool counts_up(Value tensor) {
  if (ir_is(ir_producer(tensor), "tensor.expand_shape"))
    tensor = ir_operand(ir_producer(tensor), 0);
  MlirOperation op = ir_producer(tensor);
  Structured structured;
  return ir_is(op, "linalg.generic") && rank_of(tensor) == 1 &&
         structured_decode(op, &structured) && structured_is_elementwise(&structured) &&
         loop_of(ir_operand(mlirBlockGetTerminator(ir_first_block(op)), 0)) == 0;
}

static bool read_coordinates(const Raising *r, MlirOperation extract, Lookup *lookup) {
  GatherOp *op = &r->import->op;
  bool has_rule = false;
  for (int d = 0; d < rank_of(r->data); d++)
    lookup->coordinates[d].dimension = loop_of(ir_operand(extract, 1 + d));
  for (int d = 0; d < rank_of(r->data); d++) {
    LookupCoordinate *c = &lookup->coordinates[d];
    Value written = ir_operand(extract, 1 + d);
    if (c->dimension != NO_PLACE || is_known(written, &c->fixed))
      continue;
    Ruled ruled = read_rule(r, written, d);
    if (!find_indices(r, lookup, ruled.read, &c->indices))
      return LEAVE(r->import, "it computes the coordinate of dimension %d", d);
    if (counts_up(c->indices.tensor))
      lookup_note_counting(lookup, r->data, d);
    if (!c->indices.tensor.ptr)
      continue;
    OutOfRange out_of_range = ruled.clamps ? RANGE_CLAMP : RANGE_ERROR;
    if (has_rule && (op->wrap_negative != ruled.wraps || op->out_of_range != out_of_range))
      return LEAVE(r->import, "its coordinates follow different index rules");
    op->wrap_negative = ruled.wraps;
    op->out_of_range = out_of_range;
    has_rule = true;
  }
  return has_rule || LEAVE(r->import, "%s", "");
}

// Whether the gather op makes the same check.
static bool is_range_check(const Raising *r, MlirOperation extract, Value condition) {
  MlirOperation test = ir_producer(condition);
  for (int d = 0; ir_is(test, "arith.cmpi") && d < rank_of(r->data); d++) {
    Value checked = before_widening(ir_operand(test, 0)), bound = ir_operand(test, 1);
    if (mlirValueEqual(checked, before_widening(ir_operand(extract, 1 + d))) &&
        ((compares(test, LESS) && is_size(r, bound, d)) ||
         (compares(test, AT_LEAST) && is_exactly(bound, 0))))
      return true;
  }
  return false;
}

static bool check_effects(const Raising *r, MlirOperation extract) {
  FOR_EACH_OP(op, r->body) {
    bool is_harmless = ir_is(op, "cf.assert")
                           ? is_range_check(r, extract, ir_operand(op, 0))
                           : ir_in_dialect(op, "arith") || ir_is(op, "linalg.index") ||
                                 ir_is(op, "linalg.yield") || ir_is(op, "tensor.dim") ||
                                 ir_is(op, "tensor.extract");
    if (!is_harmless)
      return LEAVE(r->import, "its body holds a '%s' that no gather op makes",
                   ir_name_text(op).chars);
  }
  return true;
}

// From where they came, if they can be, so that they are seen to be an operand's.
static bool read_result_sizes(const Raising *r, Lookup *lookup) {
  Value destination = ir_operand(r->op.op, r->op.inputs);
  MlirOperation maker = ir_producer(destination);
  lookup->rank = build_sizes(&r->import->b, destination, lookup->sizes);
  if (ir_is(maker, "linalg.fill"))
    maker = ir_producer(ir_operand(maker, 1));
  Mixed given[MAX_RANK];
  for (int d = ir_is(maker, "tensor.empty") ? upstream_read_result_sizes(maker, given) : 0;
       d-- > 0;)
    lookup->sizes[d] = mixed_value(&r->import->b, given[d]);
  for (int d = 0; d < lookup->rank; d++)
    if (structured_loop_of(&r->op, r->op.inputs, d) != d)
      return false;
  return lookup->rank == r->op.loops;
}

static bool reads_an_index(const Raising *r, MlirOperation extract) {
  FOR_EACH_OP(op, r->body)
    if (ir_is(op, "tensor.extract") && op.ptr != extract.ptr)
      return true;
  for (int i = 0; i < r->op.inputs; i++)
    if (structured_reads(&r->op, i))
      return true;
  return false;
}

static bool raise_lookup(Import *import) {
  Raising r = {.import = import, .body = ir_first_block(import->source)};
  MlirOperation extract = ir_producer(ir_operand(mlirBlockGetTerminator(r.body), 0));
  Lookup lookup = {0};
  r.data = import->op.operands[ROLE_DATA] = ir_operand(extract, 0);
  if (!structured_decode(import->source, &r.op) || is_inside(&r, r.data) ||
      rank_of(r.data) > MAX_RANK || !reads_an_index(&r, extract) || !read_result_sizes(&r, &lookup))
    return LEAVE(import, "%s", "");
  Element element = element_of_value(r.data);
  if (element.kind == ELEMENT_QUANTISED)
    return LEAVE(import, "its elements are quantised");
  return read_coordinates(&r, extract, &lookup) && check_effects(&r, extract) &&
         lookup_build(import, &lookup);
}

static bool yields_an_extraction(MlirOperation generic) {
  if (mlirOperationGetNumResults(generic) != 1)
    return false;
  MlirBlock body = ir_first_block(generic);
  MlirOperation made = ir_producer(ir_operand(mlirBlockGetTerminator(body), 0));
  return ir_is(made, "tensor.extract") && mlirBlockEqual(mlirOperationGetBlock(made), body);
}

const ImportRow LINALG_LOOKUPS[] = {
    {"linalg.generic", "-*", .applies = yields_an_extraction, .rewrite = raise_lookup},
    {0},
};
