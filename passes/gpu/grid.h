// A GPU kernel: one thread for each row and column.
#pragma once

#include "passes/gpu/images.h"
#include "passes/target/target.h"

// Target's hooks.
void grid_begin(Lowering *l, const char *name, Grid *grid);
void grid_end(Lowering *l, Grid *grid);
Value nests_run_in_threads(Lowering *l, const Nest *nest);

Value grid_thread_in_block(Builder *b);

// Each row is a block and each column a thread of it, so the body may use block.h.
static inline Grid grid_of_blocks(Builder *b, Value blocks) {
  return (Grid){.rows = blocks, .columns = number(b, THREADS_IN_A_BLOCK)};
}
