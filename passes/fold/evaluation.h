// Folds through the reference evaluators.
#pragma once

#include "passes/fold/facts.h"

bool fold_constant_operands(Fold *f);
bool fold_uniform_source(Fold *f);
