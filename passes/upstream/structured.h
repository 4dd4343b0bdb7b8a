// A structured linalg op on tensors, read through its indexing maps and its body. An arith or math
// op on tensors counts as one with identity maps and no output operand.
#pragma once

#include "passes/emit/builder.h"

typedef struct {
  MlirOperation op;
  MlirAttribute maps; // null for an arith or math op, whose `loops` the caller sets
  int loops, operands, inputs;
} Structured;

bool structured_decode(MlirOperation op, Structured *out_structured);

// The loop that a dimension of an operand follows, or one of these.
enum { FIRST_ONLY = -1, NOT_A_LOOP = -2 };
int structured_loop_of(const Structured *op, int operand, int dimension);

// One result that follows all the loops, operands that follow loops, and a body of plain scalar
// arithmetic.
bool structured_is_elementwise(const Structured *op);
bool structured_reads(const Structured *op, int operand);
// The operand whose elements the body yields unchanged, or -1.
int structured_moved_operand(const Structured *op);
// Emits the body, given a scalar in scalars.h's form for each operand that it reads.
Value structured_emit_body(Builder *b, const Structured *op, const Value *scalars);
