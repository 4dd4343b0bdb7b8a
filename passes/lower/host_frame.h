// How a gather op gets its operands, and frees its scratch, in a host's own function.
#pragma once

#include "passes/target/lowering.h"

extern const Frame IN_A_HOST;
