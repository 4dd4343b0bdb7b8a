// Lowers gather.dequantize: its checks, and a kernel unless whoever reads its result computes it.
#pragma once

#include "passes/target/lowering.h"

bool dequantize_lower(Lowering *l);
