// A structured linalg op on tensors, read through its indexing maps and its body.
#pragma once

#include "passes/builder.h"

typedef struct {
  MlirOperation op;
  MlirAttribute maps;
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
// Copies the body to the builder's place, with a scalar for each operand that it reads. Gives what
// it yields.
Value structured_inline_body(Builder *b, const Structured *op, const Value *scalars);
