// JAX's "fill" mode: a select, by a mask of the starts that are in range, follows the gather.
#pragma once

#include "passes/import/stablehlo/constraints.h"

// The select, if it is the gather's only user and fills with zeros. Otherwise null.
MlirOperation fill_find_zeros(MlirOperation gather, const Slicing *s);
