#include "passes/upstream/loops.h"

#include "passes/target/checks.h"
#include "passes/target/values.h"

typedef struct {
  Value low, high; // inclusive
} Reach;

// The right side is a constant, but in a sum.
static Reach reach_of(Builder *b, MlirAffineExpr expr, const Value *extents) {
  if (mlirAffineExprIsADim(expr))
    return (Reach){number(b, 0), subtract(b, extents[mlirAffineDimExprGetPosition(expr)], 1)};
  if (mlirAffineExprIsAConstant(expr))
    return (Reach){number(b, mlirAffineConstantExprGetValue(expr)),
                   number(b, mlirAffineConstantExprGetValue(expr))};
  Reach left = reach_of(b, mlirAffineBinaryOpExprGetLHS(expr), extents),
        right = reach_of(b, mlirAffineBinaryOpExprGetRHS(expr), extents);
  if (mlirAffineExprIsAAdd(expr))
    return (Reach){add(b, left.low, right.low), add(b, left.high, right.high)};
  if (mlirAffineExprIsAMod(expr)) {
    Value last = subtract(b, right.high, 1);
    return (Reach){number(b, 0),
                   choose(b, compare(b, left.low, LESS, 0), last, minimum(b, left.high, last))};
  }
  const char *name = mlirAffineExprIsAMul(expr)        ? "arith.muli"
                     : mlirAffineExprIsAFloorDiv(expr) ? "arith.floordivsi"
                                                       : "arith.ceildivsi";
  Value first = apply(b, name, left.low, right.low), second = apply(b, name, left.high, right.low);
  return (Reach){minimum(b, first, second), maximum(b, first, second)};
}

// A convolution's d0 + d1, say.
static bool is_computable(MlirAffineExpr expr) {
  if (!mlirAffineExprIsABinary(expr))
    return !mlirAffineExprIsASymbol(expr);
  MlirAffineExpr right = mlirAffineBinaryOpExprGetRHS(expr);
  bool fits = mlirAffineExprIsAAdd(expr)
                  ? is_computable(right)
                  : mlirAffineExprIsAConstant(right) &&
                        (mlirAffineExprIsAMul(expr) || mlirAffineConstantExprGetValue(right) > 0);
  return fits && is_computable(mlirAffineBinaryOpExprGetLHS(expr));
}

static bool check_reach(Lowering *l, const Structured *op, int which, const Buffer *operand,
                        const Value *extents) {
  Builder *b = l->b;
  for (int d = 0; d < operand->rank; d++) {
    if (structured_loop_of(op, which, d) != NOT_A_LOOP)
      continue;
    MlirAffineExpr position = structured_position(op, which, d);
    if (!is_computable(position))
      return FAIL(&l->error, "cannot be compiled: an indexing map may multiply only by a constant, "
                             "and divide only by a positive one");
    Reach reach = reach_of(b, position, extents);
    Value fits = bit_and(b, compare(b, reach.low, AT_LEAST, 0),
                         compare(b, reach.high, LESS, operand->sizes[d]));
    for (int loop = 0; loop < op->loops; loop++)
      fits = bit_or(b, fits, compare(b, extents[loop], EQUAL, 0));
    CHECK(l, fits, "dimension %d of operand %d is %d, but the loops reach from %d to %d",
          number(b, d), number(b, which), operand->sizes[d], reach.low, reach.high);
  }
  return true;
}

static bool find_extents(Lowering *l, Structured *op, Value *out_extents) {
  for (int loop = 0; loop < MAX_RANK; loop++)
    out_extents[loop].ptr = NULL;
  for (int i = 0, ranked = 0; i < op->operands; i++) {
    Buffer operand;
    if (!structured_has_tensor(op, i))
      continue;
    if (!values_get_shape(l, ir_operand(l->op, i), &operand))
      return false;
    if (!op->maps.ptr && ranked++ && operand.rank != op->loops)
      return FAIL(&l->error, "the operands have ranks %d and %d", op->loops, operand.rank);
    if (!op->maps.ptr)
      op->loops = operand.rank;
    for (int d = 0; d < operand.rank; d++) {
      int loop = structured_loop_of(op, i, d);
      Value size = operand.sizes[d];
      if (loop == FIRST_ONLY)
        CHECK(l, compare(l->b, size, GREATER, 0), "dimension %d of operand %d is empty",
              number(l->b, d), number(l->b, i));
      else if (loop >= 0 && out_extents[loop].ptr)
        CHECK(l, compare(l->b, size, EQUAL, out_extents[loop]),
              "dimension %d of operand %d is %d, but must be %d", number(l->b, d), number(l->b, i),
              size, out_extents[loop]);
      else if (loop >= 0)
        out_extents[loop] = size;
    }
  }
  return true;
}

bool loops_find_extents(Lowering *l, Structured *op, Value *out_extents) {
  if (!find_extents(l, op, out_extents))
    return false;
  for (int i = 0; i < op->operands; i++) {
    Buffer operand;
    if (structured_has_tensor(op, i) && !(values_get_shape(l, ir_operand(l->op, i), &operand) &&
                                          check_reach(l, op, i, &operand, out_extents)))
      return false;
  }
  return true;
}
