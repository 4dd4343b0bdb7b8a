// All that one kernel computes: a tree of sources, each of which gives an element of a tensor from
// its coordinates.
#pragma once

#include "dialect/dequantize.h"
#include "passes/fusion/cuts.h"
#include "passes/plan/plan.h"
#include "passes/upstream/body.h"

typedef enum {
  SOURCE_MEMORY,
  SOURCE_SPLAT,
  SOURCE_MOVE, // an element of its one operand: a slice, a transposition or a broadcast
  SOURCE_RESHAPE,
  SOURCE_MAP,    // a structured op's body
  SOURCE_GATHER, // its operands are data and the indices
  SOURCE_CODES,  // a gather.dequantize, whose operands are by QuantisedPart
} SourceKind;

// A coordinate of an operand is `first + step * the reader's coordinate`.
typedef struct {
  int follows; // a dimension of the reader, or NO_PLACE for a coordinate of `first`
  Value first, step;
  bool is_whole; // it runs through all of its dimension, one by one
} Coordinate;

typedef struct Source {
  SourceKind kind;
  Buffer shape; // a reduction has its result's dimensions, and then its other loops
  struct Source *operands[MAX_STRUCTURED_OPERANDS]; // null where unread, or no tensor
  Coordinate coordinates[MAX_RANK];                 // as its reader finds them
  Joins joins;
  struct Source *next; // each comes after its operands
  union {
    struct {
      Placement placement;
      bool has_strides; // that only the run tells; otherwise the placement's hold
      Value view;
      Access access; // as arranged
    } memory;
    Scalar splat;
    Cuts cuts;
    struct {
      Structured op;
      Body body;
      int places[MAX_RANK]; // the dimension of each loop
    } map;
    struct {
      Plan *plan;
      MlirLocation location;
      int64_t order;
      Value rows_ahead; // of a prefetch
    } gather;
    struct {
      Dequantize op;
      Value block; // how many values have one scale; at least 1
    } codes;
  };
} Source;

typedef struct {
  Source *first, *root;
  int weight;
  Value is_compact; // whether the strides that only the run tells are those of compact tensors
  bool rearranges;  // it holds a transposition or a broadcast
} Tree;

// Each is made outside any kernel, and must be destroyed, also after a failure.

// For a structured op whose sizes have been checked. `extents` are by loop.
bool tree_of_structured(Lowering *l, const Structured *op, const Value *extents, Tree *out_tree);
// For the gather.dequantize `l->op`, whose sizes have been checked.
bool tree_of_codes(Lowering *l, Tree *out_tree);
// For the result of a deferred op.
bool tree_of_value(Lowering *l, Value value, Tree *out_tree);
// For the slices that a copy or a bag takes. A bag's are counted through all of its indices.
bool tree_of_plan(Lowering *l, const Plan *plan, Tree *out_tree);
void tree_destroy(Tree *tree);

// Whether a gather is better off storing its deferred table, since it reads more than all of it.
Value tree_stores_table(Lowering *l, const Plan *plan);
