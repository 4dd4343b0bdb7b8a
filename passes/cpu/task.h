// A CPU kernel: a function that does a range of items, so that threads can share the work.
#pragma once

#include "passes/plan/locate.h"
#include "passes/target/target.h"

typedef struct {
  Value items;
  Value item_bytes; // roughly how much memory an item moves
  Value all_bytes;  // or else all of them
  bool rescans;
  // Set inside.
  Kernel kernel;
  Value begin, end;
  // Set after the end.
  Value met_bad_index;
} Task;

void task_begin(Lowering *l, const char *name, Task *task);
void task_end(Lowering *l, Task *task);

// Declare the Task first, with its items.
#define EMIT_TASK(l, name, task)                                                                   \
  for (task_begin(l, name, &(task)); !(task).met_bad_index.ptr; task_end(l, &(task)))

// Asks LLVM to vectorise the current kernel's loops.
void task_vectorise(Lowering *l);
// An array on the current kernel's stack.
Value task_array(Lowering *l, MlirType element, int64_t count);

// Items [begin, end) of rows that are `length` long, one row at a time.
typedef struct {
  Loop loop;
  Value start;    // the row's first item
  Value from, to; // within the row
} Run;

Run run_begin(Builder *b, Value begin, Value end, Value rows, Value length);

#define EMIT_LINES(b, run, task, plan)                                                             \
  for (Run run = run_begin(b, (task).begin, (task).end, (plan)->lines, (plan)->count);             \
       (run).loop.i.ptr; loop_end(b, &(run).loop))

// Prefetches each cache line of `bytes` bytes from an element of a memref.
void prefetch_row(Builder *b, Value memref, Value position, Value bytes, int element_bytes);

// Target's hooks.
Value task_create_flag(Lowering *l);
void task_grid_begin(Lowering *l, const char *name, Grid *grid);
void task_grid_end(Lowering *l, Grid *grid);
