// What crosses between MLIR's op interfaces, which only C++ can implement, and their logic in C.
#pragma once

#include <mlir-c/IR.h>
#include <mlir-c/Rewrite.h>

#ifdef __cplusplus
extern "C" {
#endif

// Where an interface asks for ops to be built.
typedef struct {
  MlirRewriterBase rewriter;
  MlirBlock block;
  MlirOperation before; // null for the end of the block
} InsertionPoint;

// Upstream's analysis, and its options and state, for as long as the call that passes them lasts.
typedef struct BufferAnalysis BufferAnalysis;
typedef struct BufferSource BufferSource;

// C++ that C calls.

bool shim_may_alias(const BufferAnalysis *analysis, MlirValue x, MlirValue y);
bool shim_may_write(const BufferAnalysis *analysis, MlirOperation op, intptr_t operand);
bool shim_has_no_effects(MlirOperation op);
// The memref of a tensor, made at the rewriter's insertion point. Null after an error.
MlirValue shim_buffer_of(const BufferSource *source, MlirValue tensor);

// C that the shim calls. Errors are emitted as diagnostics.

// The dialects whose ops these functions build.
void interfaces_load_dialects(MlirContext context);

// A result's size, computed from the operands. Null if they do not determine it.
MlirValue reify_size(MlirOperation op, int result, int dimension, InsertionPoint at);

// The same for a tensor.dim of a gather op's result, if it takes no element to tell. Otherwise
// null.
MlirValue reify_asked_size(MlirOperation dim, InsertionPoint at);

// A result's size lies in [low, high]. With a tensor, it is that dimension of it plus a constant,
// or at most that.
typedef struct {
  int64_t low, high;
  MlirValue tensor;
  int64_t dimension, plus;
  bool is_equal;
} SizeFacts;
SizeFacts reify_facts(MlirOperation op, int result, int dimension);

// A number of a tile, as a constant or, if that is not null, a value.
typedef struct {
  int64_t constant;
  MlirValue value;
} TileNumber;
// A new op that computes that part of the op's result, from slices of its operands. Null on
// failure.
MlirOperation tile_build(MlirOperation op, intptr_t rank, const TileNumber *offsets,
                         const TileNumber *sizes, InsertionPoint at);

bool bufferize_reads_operand(MlirOperation op, intptr_t operand);
// While the analysis is at hand: notes whether the result can be written where it is inserted.
void bufferize_choose_destination(MlirOperation op, const BufferAnalysis *analysis);
bool bufferize_op(MlirOperation op, MlirRewriterBase rewriter, const BufferSource *source);

#ifdef __cplusplus
}
#endif
