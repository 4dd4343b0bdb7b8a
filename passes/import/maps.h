// Tensors that are computed element by element. Upstream's arithmetic takes only signless integers,
// so a body sees each integer as one.
#pragma once

#include "passes/emit/generic.h"
#include "passes/import/labels.h"

typedef struct {
  MlirOperation op;
  MlirType element;         // of the result
  Value elements[MAX_RANK]; // of the inputs
} Map;

// Moves the builder into the body. The end moves it out again, and gives the result.
Map map_begin(Builder *b, int rank, const Value *sizes, MlirType element, int count,
              const GenericInput *inputs);
Value map_end(Builder *b, const Map *map, Value element);

// Reads a tensor as NumPy would in a result of these sizes, but only a static size of 1 repeats.
GenericInput map_align(Value tensor, int rank, const Value *sizes);
// Widens sizes, which may start with rank 0, so that the tensor broadcasts to them.
void map_widen(Builder *b, Value tensor, int *rank, Value *sizes);
// The input's elements at each place of a result of these sizes.
Value map_broadcast(Builder *b, const GenericInput *input, int rank, const Value *sizes);

// A linalg.reduce of `count` tensors, which are followed by as many starts. As generic_open does,
// it moves the builder into the body, whose arguments are the elements and then the totals.
MlirOperation map_open_reduction(Builder *b, int count, const Value *operands, const Dims *reduced);

MlirType map_signless(MlirType element);
// The same bits as another element type.
Value map_bitcast(Builder *b, Value tensor, MlirType element);
