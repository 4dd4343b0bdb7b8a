// What lowering a gather op takes on any target, around the target's own kernel.
#pragma once

#include "passes/target/lowering.h"

bool gather_ops_lower(Lowering *l);
