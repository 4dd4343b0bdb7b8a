// One arithmetic op on one element, as its emitters see it.
#pragma once

#include "passes/emit/scalars.h"

enum { MAX_SCALAR_OPERANDS = 3 };

typedef struct {
  Builder *b;
  MlirOperation op;
  const char *name; // of its meaning
  const Scalar *operands;
  Scalar result; // an emitter sets its parts
} Operation;

// Each gives false, and emits nothing, for an op that it does not know.
bool integer_ops_emit(Operation *o);
bool float_ops_emit(Operation *o);

// An integer element in a type of 32 bits or more, and back. GPU drivers get narrower arithmetic
// wrong.
Value integer_extended(Builder *b, const Scalar *scalar, bool is_signed);
Value integer_stored(Builder *b, const Element *element, Value value, bool is_signed);
MlirType integer_work_type(Builder *b, const Element *element);
// A wider float as an f32 that rounds to any narrow float as it would itself.
Value float_round_to_odd(Builder *b, Value wide);
