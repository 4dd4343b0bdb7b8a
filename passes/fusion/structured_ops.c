#include "passes/fusion/structured_ops.h"

#include "passes/fusion/arrange.h"
#include "passes/fusion/nests.h"
#include "passes/fusion/read.h"
#include "passes/plan/bad_values.h"
#include "passes/target/buffers.h"
#include "passes/target/checks.h"
#include "passes/target/values.h"
#include "passes/target/walk.h"
#include "passes/upstream/loops.h"

// In the order of the program. Null at the end.
static const Source *next_gather(const Tree *tree, const Source *after) {
  const Source *next = NULL;
  for (const Source *s = tree->first; s; s = s->next)
    if (s->kind == SOURCE_GATHER && s->gather.plan->op.out_of_range != RANGE_ZERO &&
        (!after || s->gather.order > after->gather.order) &&
        (!next || s->gather.order < next->gather.order))
      next = s;
  return next;
}

static Value has_nowhere_to_read(Builder *b, const Plan *plan) {
  return bit_and(b, plan_has_work(b, plan), logical_not(b, plan_has_slices(b, plan)));
}

static void find_bad_index(Lowering *l, const Tree *tree, Value searches, bool may_lack_slices) {
  Builder *b = l->b;
  MlirLocation reader = b->location;
  for (const Source *s = next_gather(tree, NULL); s; s = next_gather(tree, s)) {
    const Plan *plan = s->gather.plan;
    Value may_be_bad = bit_and(b, truth(b, plan->op.out_of_range == RANGE_ERROR),
                               bit_and(b, searches, plan_has_work(b, plan)));
    b->location = s->gather.location;
    bad_values_find_index(l, plan,
                          may_lack_slices ? bit_or(b, may_be_bad, has_nowhere_to_read(b, plan))
                                          : may_be_bad);
  }
  b->location = reader;
}

static void search_tree(Lowering *l, const void *tree) {
  find_bad_index(l, tree, truth(l->b, true), false);
}

// If the kernel did not read all the indices, the search does, unless the call has no elements.
static void report_bad_index(Lowering *l, const Tree *tree, Value met_bad_index, Value read_all) {
  Builder *b = l->b;
  Value searches = met_bad_index;
  EMIT_CARRYING_IF(b, logical_not(b, read_all), CARRY(&searches))
    searches = compare(b, lowering_call(l, HOOK_PREFIX "has_elements", int_type(b, 32), 0, NULL),
                       UNEQUAL, 0);
  find_bad_index(l, tree, searches, true);
  bad_values_fail_if_unfound(l, met_bad_index);
}

// A nest cannot load elements wider than a register on every target.
static bool move_by_words(Lowering *l, Tree *tree, const Buffer *result) {
  Placement placement;
  tree_arrange(l->b, tree, false);
  if (!is_exactly(tree->is_compact, 1) || !source_place(l->b, tree->root, &placement))
    return false;
  Buffer source = *result;
  source.bytes = placement.bytes;
  Access compact = access_compact(l->b, result->rank, result->sizes);
  walk_move(l, result->rank, result->sizes, result, &compact, &source, &placement.access);
  return true;
}

static void fill(Lowering *l, Tree *tree, const Buffer *result) {
  Builder *b = l->b;
  if (move_by_words(l, tree, result))
    return;
  Value runs = compare(b, buffer_count(b, result), GREATER, 0), met_bad_index = truth(b, false);
  for (const Source *s = next_gather(tree, NULL); s; s = next_gather(tree, s))
    runs = bit_and(b, runs, logical_not(b, has_nowhere_to_read(b, s->gather.plan)));
  BadValueSearch outer = l->search;
  l->search = (BadValueSearch){.emit = search_tree, .context = tree};
  EMIT_CARRYING_IF(b, runs, CARRY(&met_bad_index))
    met_bad_index = nests_run_tree(l, tree, result, false);
  l->search = outer;
  if (!next_gather(tree, NULL))
    return;
  const Buffer *loops = &tree->root->shape;
  for (int loop = result->rank; loop < loops->rank; loop++)
    runs = bit_and(b, runs, compare(b, loops->sizes[loop], GREATER, 0));
  report_bad_index(l, tree, met_bad_index, runs);
}

// On every target, a scalar of any width can be spread from memory.
static bool fill_with_scalar(Lowering *l, const Structured *op, const Buffer *result) {
  int moved = structured_is_elementwise(op) ? structured_moved_operand(op) : -1;
  if (moved < 0 || structured_has_tensor(op, moved))
    return false;
  Buffer scalar = values_box(l, ir_operand(l->op, moved));
  walk_fill(l, result, &scalar);
  return true;
}

static bool lower(Lowering *l) {
  Structured op;
  Value extents[MAX_RANK], sizes[MAX_RANK];
  if (!structured_decode(l->op, &op) || !loops_find_extents(l, &op, extents))
    return false;
  int rank = structured_result_rank(&op);
  for (int d = 0; d < rank; d++)
    sizes[d] = extents[structured_loop_of(&op, op.inputs, d)];
  Buffer result;
  if (!values_create_result(l, 0, rank, sizes, &result))
    return false;
  if (lowering_deferral(l, l->op) || fill_with_scalar(l, &op, &result))
    return true;
  Tree tree;
  bool ok = tree_of_structured(l, &op, extents, &tree);
  if (ok)
    fill(l, &tree, &result);
  tree_destroy(&tree);
  return ok;
}

OpLowering structured_ops_lowering(MlirOperation op) {
  Structured structured;
  return structured_decode(op, &structured) && structured_is_nest(&structured) ? lower : NULL;
}

bool structured_ops_store(Lowering *l, Value table, Buffer *buffer) {
  Tree tree;
  bool ok = tree_of_value(l, table, &tree);
  if (ok) {
    *buffer = buffer_create(l, buffer->element, buffer->rank, buffer->sizes);
    fill(l, &tree, buffer);
  }
  tree_destroy(&tree);
  return ok;
}

bool structured_ops_dequantize(Lowering *l, const Buffer *result) {
  Tree tree;
  bool ok = tree_of_codes(l, &tree);
  if (ok)
    EMIT_IF(l->b, check_all_passed(l))
      fill(l, &tree, result);
  tree_destroy(&tree);
  return ok;
}
