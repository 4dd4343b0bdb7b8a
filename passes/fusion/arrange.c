#include "passes/fusion/arrange.h"

#include "passes/target/walk.h"

bool source_joins_all(const Source *source, int from, int to) {
  for (int d = from; d + 1 < to; d++)
    if (!joins_next(source->joins, d))
      return false;
  return true;
}

static void arrange_memory(Builder *b, Source *source, bool is_compact) {
  const Buffer *shape = &source->shape;
  Access *access = &source->memory.access;
  *access = source->memory.placement.access;
  if (is_compact && source->memory.has_strides) {
    *access = access_compact(b, shape->rank, shape->sizes);
    access->offset = source->memory.placement.access.offset;
  }
  source->joins = access_joins(access, shape->rank, shape->sizes);
}

// The operand must follow neither of the two, or both, as two of its own that join.
static bool lets_join(const Source *operand, int d) {
  const Coordinate *all = operand->coordinates;
  for (int own = 0; own < operand->shape.rank; own++) {
    bool starts_pair = own + 1 < operand->shape.rank && all[own].follows == d &&
                       all[own + 1].follows == d + 1 && is_exactly(all[own].step, 1) &&
                       all[own + 1].is_whole && joins_next(operand->joins, own);
    if (starts_pair)
      own++;
    else if (all[own].follows == d || all[own].follows == d + 1)
      return false;
  }
  return true;
}

static bool reshape_joins(const Source *source, int d) {
  const Cuts *cuts = &source->cuts;
  for (int group = 1; group < cuts->groups; group++)
    if (cuts->own[group] == d + 1)
      return source_joins_all(source->operands[0], cuts->operand[group - 1],
                              cuts->operand[group + 1]);
  return true;
}

static bool joins(const Source *source, int d) {
  if (source->kind == SOURCE_RESHAPE)
    return reshape_joins(source, d);
  if (source->kind == SOURCE_CODES && d + 2 == source->shape.rank)
    return false;
  if (source->kind == SOURCE_MAP && source->map.body.reads_coordinates)
    return false;
  for (int i = 0; i < COUNT_OF(source->operands); i++)
    if (source->operands[i] && !lets_join(source->operands[i], d))
      return false;
  return true;
}

void tree_arrange(Builder *b, Tree *tree, bool is_compact) {
  for (Source *source = tree->first; source; source = source->next) {
    source->joins = 0;
    if (source->kind == SOURCE_MEMORY)
      arrange_memory(b, source, is_compact);
    else
      for (int d = 0; d + 1 < source->shape.rank; d++)
        source->joins |= (Joins)joins(source, d) << d;
  }
}
