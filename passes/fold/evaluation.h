// Folds through the reference evaluators.
#pragma once

#include "passes/fold/facts.h"

// False unless each operand whose elements are read is a constant.
bool fold_prepare_constant_evaluation(const Fold *f, Evaluation *out_evaluation);
bool fold_constant_operands(Fold *f);
bool fold_uniform_source(Fold *f);
// As fold_to_attributes.
bool fold_known_operands(MlirOperation op, const MlirAttribute *operands,
                         MlirAttribute *out_results);
