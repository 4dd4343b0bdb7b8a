// NVIDIA's instructions, which upstream's portable ops do not reach.
#pragma once

#include "passes/emit/control.h"

enum { WARP = 32 };

// Otherwise the assembler saves registers for the sake of more threads, by awaiting loads early.
void ptx_allow_more_registers(Builder *b, MlirOperation function);
// Stores one to four words, and marks their cache line as the first to be evicted.
void ptx_store_streaming(Builder *b, Value words, Value memref, Value position);
// The i32 that thread `source` of a team gives. A team is `team` consecutive threads of a warp, a
// power of two, and all must take part. `thread` may count from the start of any warp.
Value ptx_shuffle(Builder *b, Value value, int source, int team, Value thread);
// From the bits of an f16 to f32.
Value ptx_widen_half(Builder *b, Value bits);
