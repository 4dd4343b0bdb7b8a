// A structured linalg op on tensors, read through its indexing maps and its body. An arith or math
// op on tensors counts as one with identity maps and no output operand.
#pragma once

#include "passes/emit/builder.h"

#include <mlir-c/AffineExpr.h>

typedef struct {
  MlirOperation op;
  MlirAttribute maps; // null for an arith or math op, whose `loops` the caller sets
  int loops, operands, inputs;
} Structured;

bool structured_decode(MlirOperation op, Structured *out_structured);

static inline bool structured_has_tensor(const Structured *op, int operand) {
  return mlirTypeIsATensor(type_of(ir_operand(op->op, operand)));
}

// Of a linalg op.
MlirAffineExpr structured_position(const Structured *op, int operand, int dimension);
// The loop that a dimension of an operand follows, or one of these.
enum { FIRST_ONLY = -1, NOT_A_LOOP = -2 };
int structured_loop_of(const Structured *op, int operand, int dimension);

enum { MAX_STRUCTURED_OPERANDS = 15 }; // of a nest

// One result whose dimensions follow distinct loops, operands that follow loops, and a body of
// plain scalar arithmetic.
bool structured_is_nest(const Structured *op);
// Such an op whose result follows all the loops.
bool structured_is_elementwise(const Structured *op);
int structured_result_rank(const Structured *op);
// Of a nest. A reduction reads its start, even if its body does not: there may be no turn.
bool structured_reads(const Structured *op, int operand);
// The operand whose elements the body yields unchanged, or -1.
int structured_moved_operand(const Structured *op);
