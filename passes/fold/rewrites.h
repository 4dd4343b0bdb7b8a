// Rewrites a gather op whose result is not known into a cheaper op.
#pragma once

#include "passes/fold/facts.h"

bool fold_normalise_axes(Fold *f);
bool fold_into_slice(Fold *f);
bool fold_identity(Fold *f);
bool fold_nd_into_take(Fold *f);
bool fold_composition(Fold *f);
bool fold_away_checks(Fold *f);
