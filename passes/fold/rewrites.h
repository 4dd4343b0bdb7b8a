// The steps that folding tries on each op.
#pragma once

#include "passes/fold/fold.h"
#include "passes/sizes.h"
#include "reference/evaluate.h"

typedef struct {
  const FoldOptions *options;
  MlirOperation operation;
  GatherOp op;
  Builder b;
  OpShapes shapes; // without the operands' bounds, which never remove a check
  bool has_axes;
  Axes axes;
  bool shapes_are_proven;
  bool has_constant_indices;
  Tensor indices;
  Value results[MAX_RESULTS]; // a step that applies sets these; they are cast to the op's types
} Fold;

// Each gives whether it applied, and builds nothing otherwise.
bool fold_constant_operands(Fold *f);
bool fold_uniform_source(Fold *f);
bool fold_known_entries(Fold *f);
bool fold_into_slice(Fold *f);
bool fold_identity(Fold *f);
bool fold_normalise_axes(Fold *f);
bool fold_nd_into_take(Fold *f);
bool fold_composition(Fold *f);
bool fold_away_checks(Fold *f);

// False if it is not a gather op.
bool fold_begin(MlirOperation operation, const FoldOptions *options, Fold *out_fold);
// Whether constant indices all lie in their static dimensions, after wrapping.
bool fold_indices_are_valid(const Fold *f);
bool fold_no_index_can_fail(const Fold *f);
// Sets each operand to its constant, or else to its static shape with no data. False if an operand
// has neither, or the shapes break a rule.
bool fold_prepare_evaluation(const Fold *f, Evaluation *out_evaluation);

// Takes over the tensor. Null if memory ran out.
Value constants_build(Builder *b, Tensor *tensor, bool as_resource);
// Every element is the first of `source`.
Value constants_build_splat(Builder *b, const Tensor *source, const Shape *shape);
// Of an element type that arith.constant takes as a scalar.
bool constants_has_scalars(const Element *element);
Value constants_build_scalar(Builder *b, const Tensor *source, int64_t position);
// A zero of the element, as a tensor of rank 0 that owns nothing. It has no data if the type has no
// zero in zero bits.
Tensor constants_zero(Element element);
