// JAX puts jnp.take, jnp.where and others in private functions, which hide its index arithmetic.
#pragma once

#include "dialect/ir.h"

// Inlines the small ones of a module that hold a gather or make its indices. It does nothing for
// another root.
void stablehlo_inline_helpers(MlirOperation root, bool erases_unused);
