#include "passes/fusion/read.h"

#include "passes/emit/hoist.h"
#include "passes/emit/numbers.h"
#include "passes/fusion/arrange.h"
#include "passes/ops/codes.h"
#include "passes/plan/locate.h"
#include "passes/target/buffers.h"
#include "passes/target/walk.h"

static void follow_reshape(Builder *b, const Source *source, const Value *at, Value *out_at) {
  const Cuts *cuts = &source->cuts;
  const Source *operand = source->operands[0];
  for (int group = 0; group < cuts->groups; group++) {
    Value position = number(b, 0);
    for (int d = cuts->own[group]; d < cuts->own[group + 1]; d++)
      position = add(b, multiply(b, position, source->shape.sizes[d]), at[d]);
    split_position(b, position, operand->shape.sizes, operand->joins, cuts->operand[group],
                   cuts->operand[group + 1], out_at);
  }
}

// An operand's coordinates. Without their firsts, they are what a step from 0 to `at` adds to them.
static void follow(Builder *b, const Source *source, int which, const Value *at, bool adds_firsts,
                   Value *out_at) {
  const Source *operand = source->operands[which];
  if (source->kind == SOURCE_RESHAPE) {
    follow_reshape(b, source, at, out_at);
    return;
  }
  for (int d = 0; d < operand->shape.rank; d++) {
    const Coordinate *c = &operand->coordinates[d];
    out_at[d] = c->follows == NO_PLACE ? number(b, 0) : multiply(b, at[c->follows], c->step);
    if (adds_firsts)
      out_at[d] = add(b, out_at[d], c->first);
  }
  int last = source->shape.rank - 1;
  if (source->kind == SOURCE_CODES && !is_exactly(operand->shape.sizes[last], 1))
    out_at[last] = divide(b, at[last],
                          which == CODES ? number(b, dequantize_codes_in_a_byte(&source->codes.op))
                                         : source->codes.block);
}

static Value position_in(Builder *b, const Source *memory, const Value *at) {
  return access_position(b, &memory->memory.access, memory->shape.rank, at);
}

static Value first_index_position(Builder *b, const Source *gather, const Value *at) {
  Value index_at[MAX_RANK];
  follow(b, gather, 1, at, true, index_at);
  return position_in(b, gather->operands[1], index_at);
}

// A kernel runs on data without slices only if that gives zeros.
static Value may_read_data(Builder *b, const Plan *plan) {
  return plan->op.out_of_range == RANGE_ZERO ? plan_has_slices(b, plan) : truth(b, true);
}

static Scalar read_gathered(Lowering *l, Source *source, const Value *at) {
  Builder *b = l->b;
  const Plan *plan = source->gather.plan;
  Value data_at[MAX_RANK], first = first_index_position(b, source, at), is_valid = truth(b, true);
  Value is_allowed = is_valid;
  follow(b, source, 0, at, true, data_at);
  for (int t = 0; t < plan->axes.tuple; t++) {
    Located place =
        locate_place(b, &plan->op, locate_read_index(b, plan, add(b, first, t)), plan->sizes[t]);
    data_at[plan->axes.axis + t] = add(b, data_at[plan->axes.axis + t], place.slice);
    is_valid = bit_and(b, is_valid, place.is_valid);
    is_allowed = op_skips_padding(&plan->op) ? place.is_allowed : is_valid;
  }
  locate_report(l, plan, is_allowed);
  Scalar element = {.element = source->shape.element};
  element.parts[0] = element.parts[1] = constant(b, storage_type(b, &element.element), 0);
  EMIT_CARRYING_IF(b, may_read_data(b, plan), CARRY_PARTS(element.element.parts, element.parts)) {
    Scalar read = source_read(l, source->operands[0], data_at);
    for (int i = 0; i < element.element.parts; i++)
      element.parts[i] = locate_or_zero(b, plan, is_valid, read.parts[i]);
  }
  return element;
}

Scalar source_read_operand(Lowering *l, Source *source, int operand, const Value *at) {
  Value operand_at[MAX_RANK];
  follow(l->b, source, operand, at, true, operand_at);
  return source_read(l, source->operands[operand], operand_at);
}

Scalar source_combine(Lowering *l, Source *source, const Value *at, const Scalar *total) {
  const Structured *op = &source->map.op;
  Scalar operands[MAX_STRUCTURED_OPERANDS] = {0};
  Value loops[MAX_RANK];
  for (int i = 0; i < op->operands; i++)
    if (total && i == op->inputs)
      operands[i] = *total;
    else if (source->operands[i])
      operands[i] = source_read_operand(l, source, i, at);
  for (int loop = 0; loop < op->loops; loop++)
    loops[loop] = at[source->map.places[loop]];
  return body_emit(l, &source->map.body, operands, loops);
}

static Scalar read_codes(Lowering *l, Source *source, const Value *at) {
  Builder *b = l->b;
  const Dequantize *op = &source->codes.op;
  Value stored[QUANTISED_PARTS] = {0};
  for (int part = 0; part < QUANTISED_PARTS; part++)
    if (source->operands[part])
      stored[part] = source_read_operand(l, source, part, at).parts[0];
  Value place = bit_and(b, at[source->shape.rank - 1], dequantize_codes_in_a_byte(op) - 1);
  Fusing fusing = l->target->has_own_memory && !l->options->is_ptx ? FUSED_BY_HAND : FUSED_BY_LLVM;
  Value value = codes_to_value(b, op, codes_unpack(b, op, stored[CODES], place), stored, fusing);
  return (Scalar){.element = source->shape.element,
                  .parts = {codes_round(b, &source->shape.element, value)}};
}

Scalar source_read(Lowering *l, Source *source, const Value *at) {
  switch (source->kind) {
  case SOURCE_MEMORY:
    return scalar_load(l->b, source->shape.element, source->memory.view,
                       position_in(l->b, source, at));
  case SOURCE_SPLAT:
    return source->splat;
  case SOURCE_MAP:
    return source_combine(l, source, at, NULL);
  case SOURCE_GATHER:
    return read_gathered(l, source, at);
  case SOURCE_CODES:
    return read_codes(l, source, at);
  default:
    return source_read_operand(l, source, 0, at);
  }
}

enum { NEAR_BYTES = 256 << 10, FAR_BYTES = 8 << 20 };

static bool may_be_far(Builder *b, const Source *memory) {
  int64_t bytes;
  return !is_known(buffer_size_in_bytes(b, &memory->shape), &bytes) || bytes > NEAR_BYTES;
}

static void prefetch_table(Builder *b, const Source *source, const Value *at) {
  if (source->kind == SOURCE_MEMORY && may_be_far(b, source))
    prefetch(b, source->memory.view,
             multiply(b, position_in(b, source, at), source->shape.element.parts), PREFETCH_FAR);
  for (int i = 0; i < COUNT_OF(source->operands); i++) {
    Value operand_at[MAX_RANK];
    if (!source->operands[i])
      continue;
    follow(b, source, i, at, true, operand_at);
    prefetch_table(b, source->operands[i], operand_at);
  }
}

static void prefetch_rows(Builder *b, const Source *source, const Value *at, Ahead ahead) {
  const Plan *plan = source->gather.plan;
  int tuple = plan->axes.tuple;
  Value data_at[MAX_RANK], first = first_index_position(b, source, at);
  loop_hoist(ahead.loop);
  if (tuple == 0 || loop_holds(ahead.loop, first) != ahead.computes)
    return;
  // A prefetch keeps the loop from being vectorised, which only a table beyond the caches is worth.
  Value is_worth = ahead.computes ? compare(b, buffer_size_in_bytes(b, &source->operands[0]->shape),
                                            GREATER, FAR_BYTES)
                                  : truth(b, true);
  first = minimum(b, add(b, first, multiply(b, source->gather.rows_ahead, tuple)),
                  add(b, buffer_count(b, &source->operands[1]->shape), -tuple));
  follow(b, source, 0, at, true, data_at);
  for (int t = 0; t < tuple; t++)
    data_at[plan->axes.axis + t] = add(
        b, data_at[plan->axes.axis + t],
        locate_wrapped(b, &plan->op, locate_read_index(b, plan, add(b, first, t)), plan->sizes[t]));
  EMIT_IF(b, bit_and(b, is_worth, may_read_data(b, plan)))
    prefetch_table(b, source->operands[0], data_at);
}

void source_prefetch(Lowering *l, const Source *source, const Value *at, Ahead ahead) {
  if (source->kind == SOURCE_GATHER) {
    prefetch_rows(l->b, source, at, ahead);
    return;
  }
  for (int i = 0; i < COUNT_OF(source->operands); i++) {
    Value operand_at[MAX_RANK];
    if (!source->operands[i])
      continue;
    follow(l->b, source, i, at, true, operand_at);
    source_prefetch(l, source->operands[i], operand_at, ahead);
  }
}

// A scale for each row has a lower rank than the rows, and needs no more than one line.
static const Source *find_rows(Builder *b, const Source *source, bool is_in_table) {
  if (source->kind == SOURCE_MEMORY)
    return is_in_table && may_be_far(b, source) ? source : NULL;
  bool is_gather = source->kind == SOURCE_GATHER;
  const Source *found = NULL;
  for (int i = 0; i < (is_gather ? 1 : COUNT_OF(source->operands)); i++) {
    const Source *other =
        source->operands[i] ? find_rows(b, source->operands[i], is_in_table || is_gather) : NULL;
    if (other && (!found || other->shape.rank > found->shape.rank ||
                  (other->shape.rank == found->shape.rank &&
                   other->shape.element.bytes > found->shape.element.bytes)))
      found = other;
  }
  return found;
}

int source_prefetched_bytes(Builder *b, const Source *source) {
  const Source *rows = find_rows(b, source, false);
  return rows ? rows->shape.element.bytes : 0;
}

// Null if the source computes, or if its positions need a division.
static const Source *viewed_memory(const Source *source) {
  for (; source->kind != SOURCE_MEMORY; source = source->operands[0]) {
    if (source->kind != SOURCE_MOVE && source->kind != SOURCE_RESHAPE)
      return NULL;
    for (int group = 0; source->kind == SOURCE_RESHAPE && group < source->cuts.groups; group++)
      if (!source_joins_all(source->operands[0], source->cuts.operand[group],
                            source->cuts.operand[group + 1]))
        return NULL;
  }
  return source;
}

// Of the element that is one step along a dimension from the first, or else of the first.
static Value viewed_position(Builder *b, const Source *source, int stepped) {
  Value at[MAX_RANK], operand_at[MAX_RANK];
  for (int d = 0; d < source->shape.rank; d++)
    at[d] = number(b, d == stepped);
  for (; source->kind != SOURCE_MEMORY; source = source->operands[0]) {
    follow(b, source, 0, at, stepped == NO_PLACE, operand_at);
    for (int d = 0; d < source->operands[0]->shape.rank; d++)
      at[d] = operand_at[d];
  }
  Access access = source->memory.access;
  if (stepped != NO_PLACE)
    access.offset = number(b, 0);
  return access_position(b, &access, source->shape.rank, at);
}

bool source_place(Builder *b, const Source *source, Placement *out_placement) {
  const Source *memory = viewed_memory(source);
  if (!memory)
    return false;
  out_placement->bytes = memory->memory.placement.bytes;
  out_placement->access.offset = viewed_position(b, source, NO_PLACE);
  for (int d = 0; d < source->shape.rank; d++)
    out_placement->access.strides[d] = viewed_position(b, source, d);
  return true;
}
