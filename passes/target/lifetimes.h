// When memory is last needed.
#pragma once

#include "passes/target/lowering.h"

// For each op of the function that `is_chosen`, runs `release` with the builder after the last use
// of its memory. It skips memory that leaves its block, or that becomes a tensor.
void lifetimes_release(Lowering *l, bool (*is_chosen)(const Lowering *l, MlirOperation op),
                       void (*release)(Lowering *l, MlirOperation allocation));
