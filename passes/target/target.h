// What differs between CPU loops and GPU kernels.
#pragma once

#include "passes/target/nest.h"

typedef struct Plan Plan;
typedef struct CodedTable CodedTable;

// A function being emitted for the target. It may use any value from outside: those become its
// arguments when it ends.
typedef struct Kernel {
  MlirOperation function;
  Builder outside;
  Value flag;   // a memref<?xi32> that a bad index sets; made on first use
  Value record; // a memref<?xi64> of the runtime's Recorded, where the kernel's failures go
} Kernel;

// A kernel whose body runs once for each row and column.
typedef struct {
  Kernel kernel;
  Value rows, columns, row, column;
  bool is_narrow; // a promise that all that the body divides is below 2^31
  bool is_open;
  Loop lines, within;  // the CPU's
  Branch is_in_range;  // the GPU's
  Value met_bad_index; // after the end
} Grid;

// The positions of equal keys, in the order of the keys.
typedef struct {
  Value count;          // of groups
  Buffer order, starts; // as a bag's indices and offsets
  Value rows;           // a memref of their keys, or null where those are not needed
} Groups;

struct Target {
  bool has_own_memory; // which host code reaches only through the runtime's copies
  // Make `flag` for the current kernel.
  Value (*create_flag)(Lowering *l);
  void (*grid_begin)(Lowering *l, const char *name, Grid *grid);
  void (*grid_end)(Lowering *l, Grid *grid);
  // Gives whether it met a bad index. The result must have elements.
  Value (*run_nest)(Lowering *l, const Nest *nest);
  // Each fills a result and gives whether it met a bad index. They run only where the gathered
  // tensor has elements and data has slices.
  Value (*copy)(Lowering *l, const Plan *plan, const Buffer *result);
  Value (*bag)(Lowering *l, const Plan *plan, const Buffer *result);
  Value (*gradient)(Lowering *l, const Plan *plan, const Buffer *result);
  // A take or a bag of whole rows, whose blocks are multiples of `fewest_coded_values`. May be
  // null.
  Value (*read_coded)(Lowering *l, const Plan *plan, const CodedTable *table, const Buffer *result);
  int fewest_coded_values;
  // Groups the first `count` keys, of type i64 and below `limit`, but not the negative ones. The
  // keys then start with those of the groups.
  Groups (*group)(Lowering *l, const Buffer *keys, Value count, Value limit);
};

// Declare the Grid first, with its rows and columns.
#define EMIT_GRID(l, name, grid)                                                                   \
  for ((l)->target->grid_begin(l, name, &(grid)), (grid).is_open = true; (grid).is_open;           \
       (grid).is_open = false, (l)->target->grid_end(l, &(grid)))

// Moves the builder into a function that has one empty block.
void kernel_enter(Lowering *l, Kernel *kernel, MlirOperation function);
// Between these two, ops go before the kernel's launch. Outside a kernel they do nothing.
Builder kernel_step_out(Lowering *l);
static inline void kernel_step_back(Lowering *l, Builder inside) {
  if (l->kernel)
    *l->b = inside;
}
void kernel_report(Lowering *l, Value is_bad);
bool kernel_defines(const Kernel *kernel, Value value);

enum { MAX_CAPTURES = 250 };
typedef struct {
  int count;
  Value outer[MAX_CAPTURES];
} Captures;

// Moves the builder out again, and lists the values from outside that the kernel uses: memrefs
// first. It copies constants in.
void kernel_leave(Lowering *l, Kernel *kernel, Captures *out_captures);
// Makes the kernel use `inner` in place of `outer`.
void kernel_replace(const Kernel *kernel, Value outer, Value inner);
// Sets the function's type from its block's arguments.
void kernel_set_type(const Kernel *kernel, MlirType result);
