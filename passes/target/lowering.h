// The state of one lowering, and the services that every emitter uses.
#pragma once

#include "dialect/element.h"
#include "dialect/shape_rule.h"
#include "passes/emit/control.h"
#include "passes/ops/marks.h"
#include "passes/target/options.h"

// A tensor after lowering: compact, row-major bytes on the target's device, and sizes beside them.
typedef struct {
  Element element;
  int rank;
  Value sizes[MAX_RANK];
  Value bytes;      // memref<?xi8>; null until someone needs the elements
  Value host_bytes; // the same elements in host memory, if they are there
  bool is_filled_by_host;
  bool is_borrowed;   // from upstream, whose later ops may write to it
  Interval last_size; // what an example call shows of the last dimension, if exact
} Buffer;

// How positions, counted in elements, follow from coordinates.
typedef struct {
  Value offset, strides[MAX_RANK + 1];
} Access;

// Where a tensor's elements lie, compact or not.
typedef struct {
  Value bytes;
  Access access;
} Placement;

typedef struct {
  bool is_active;
  bool transposes;  // it, or a deferred operand
  bool is_in_table; // otherwise it has one reader, and may hold gathers
  int weight;       // what it adds to a kernel, with its own deferred operands
  int64_t order;    // higher for a later op
} Deferral;

// A memref that a gather.into writes.
typedef struct {
  Placement placement;
  Buffer buffer; // what its kernels fill
  Value is_scratch;
} Destination;

typedef struct Lowering Lowering;

// What differs between an entry, which the runtime calls, and a host's own function.
typedef struct {
  // Whether no check has failed so far.
  Value (*all_passed)(Lowering *l);
  // Gives bytes to the buffer of a tensor that no lowered op made.
  bool (*read_tensor)(Lowering *l, Value tensor, Buffer *buffer);
  // Finds those elements without a copy. False if only read_tensor can give them.
  bool (*place_tensor)(Lowering *l, Value tensor, const Buffer *shape, Placement *out_placement);
  // Emits the release of what an op allocated.
  void (*release)(Lowering *l, MlirOperation allocation);
  bool is_entry;
  int64_t alignment; // to ask of an allocation; 0 if the allocator sees to it
} Frame;

// Emits the search for the first bad value of those that the kernels being emitted read.
typedef struct {
  void (*emit)(Lowering *l, const void *context);
  const void *context;
} BadValueSearch;

typedef struct {
  MlirAttribute symbol;
  int64_t hash; // of a constant's bytes
} Global;

struct Lowering {
  Builder *b;
  const Frame *frame;
  const LowerOptions *options;
  const Target *target;
  MlirOperation module, function, op;
  bool names_symbols; // otherwise the module is only a stand-in
  bool shapes_need_data;
  Table buffers;     // MlirValue to Buffer
  Table allocations; // the ops that allocate what we must free
  Table replaced;    // the ops that were lowered, and will be erased
  Table deferred;    // an op that is computed where it is read, to its Deferral
  Table placements;  // an argument that is read as a table, to its Placement
  Table claimed;     // an allocation that is an entry's result, to the result's number
  Table updates;     // a returned value to its Update, which waits for the function's end
  Table batch;       // the results whose kernels the runtime is holding back
  Table symbols;     // the module's names, by attribute
  Table globals;     // a constant's attribute, or a function's name, to its Global
  Destination destinations[MAX_RESULTS];
  int symbol_count;
  struct Kernel *kernel; // the one being emitted, or null
  BadValueSearch search;
  Error error;
  Error late_error; // of an emitter that cannot stop halfway; it fails the op at its end
  Buffer spare;     // stands for a record when memory has run out
};

_Static_assert(sizeof(Placement) <= sizeof(Buffer), "the spare can stand for any record");

// Null unless the op is left for those who read its result.
static inline Deferral *lowering_deferral(const Lowering *l, MlirOperation op) {
  Deferral *deferral = op.ptr ? table_find(&l->deferred, op.ptr) : NULL;
  return deferral && deferral->is_active ? deferral : NULL;
}

// Lowers `l->op`, with the builder before it. On failure it leaves `l->error`.
typedef bool (*OpLowering)(Lowering *l);

// The caller sets the builder and the function. `options` may be null if no op is lowered, and
// `module` where no symbol may be named.
Lowering lowering_create(MlirOperation module, const LowerOptions *options);
void lowering_destroy(Lowering *l);

// table_add that cannot give null. Running out of memory sets `late_error`.
void *lowering_record(Lowering *l, Table *table, const void *key);
// A name that the module does not have yet.
MlirAttribute lowering_new_symbol(Lowering *l, const char *stem);
// Builds at the module's level, before what holds the current op.
Builder lowering_module_builder(Lowering *l);
enum { MAX_HOOK_ARGUMENTS = 4 }; // HOOK with more does not compile
// Calls a function of lib/runtime/hooks.h, declaring it on first use. `result` may be null.
Value lowering_call(Lowering *l, const char *name, MlirType result, int count,
                    const Value *arguments);
#define HOOK_PREFIX "gather_runtime_"
#define HOOK(l, name, result, ...)                                                                 \
  lowering_call(l, HOOK_PREFIX name, result, COUNT_OF(((Value[]){__VA_ARGS__})),                   \
                (Value[MAX_HOOK_ARGUMENTS]){__VA_ARGS__})
#define VOID ((MlirType){0})
// The address of a constant, NUL-terminated copy of the bytes.
Value lowering_string(Lowering *l, MlirStringRef text);
void lowering_mark_module(Lowering *l, const char *name);
