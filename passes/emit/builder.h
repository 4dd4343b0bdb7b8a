// Builds ops, so that an emitter reads like the code that it generates.
#pragma once

#include "dialect/ir.h"
#include "dialect/table.h"

#include <mlir-c/Rewrite.h>

typedef MlirValue Value;

typedef struct {
  MlirContext context;
  MlirLocation location;
  MlirBlock block;
  MlirOperation before;      // null for the end of the block
  MlirRewriterBase rewriter; // if not null, it hears of each new op
  // If not null, each constant is made once, at the start of `constant_block`.
  Table *constants;
  MlirBlock constant_block;
  bool widens_halves; // the processor has an instruction from f16 to f32
} Builder;

Builder builder_before(MlirOperation op);
void builder_move_before(Builder *b, MlirOperation op);
void builder_move_after(Builder *b, MlirOperation op);
void builder_move_to_end(Builder *b, MlirBlock block);
void builder_insert(Builder *b, MlirOperation op);

typedef struct {
  const char *name;
  MlirAttribute value;
} Named;

// An initialiser with more does not compile.
enum { MAX_LISTED = 8 };

// Null operands, attributes and types are left out.
typedef struct {
  const char *name;
  Value operands[MAX_LISTED];
  const Value *more; // operands that follow those
  intptr_t more_count;
  MlirType type;
  const MlirType *types;
  intptr_t type_count;
  Named attributes[MAX_LISTED];
  int regions; // each starts with one empty block
} OpSpec;

MlirOperation builder_create(Builder *b, const OpSpec *spec);
#define CREATE(b, ...) builder_create(b, &(OpSpec){.name = __VA_ARGS__})
#define BUILD(b, ...) ir_result(CREATE(b, __VA_ARGS__))

static inline MlirType type_of(Value value) { return mlirValueGetType(value); }
static inline MlirType index_type(Builder *b) { return mlirIndexTypeGet(b->context); }
static inline MlirType int_type(Builder *b, int bits) {
  return mlirIntegerTypeGet(b->context, bits);
}
// 0 lanes give the element itself.
MlirType vector_type(int64_t lanes, MlirType element);
int64_t lanes_of(MlirType type);
// The same lanes as `like`, of another element.
MlirType lanes_like(Value like, MlirType element);
// memref<?xelement>
MlirType memref_type(MlirType element);

MlirAttribute i32_attribute(Builder *b, int64_t value);
MlirAttribute i64_attribute(Builder *b, int64_t value);
MlirAttribute string_attribute(Builder *b, const char *text);
MlirAttribute symbol_attribute(Builder *b, const char *name);
// Null unless `present`.
MlirAttribute unit_attribute(Builder *b, bool present);
#define SEGMENTS(b, ...)                                                                           \
  {"operandSegmentSizes", mlirDenseI32ArrayGet((b)->context, COUNT_OF(((int32_t[]){__VA_ARGS__})), \
                                               (int32_t[]){__VA_ARGS__})}

Value constant_of(Builder *b, MlirAttribute value);
// Of any integer or float type, or in each lane of a vector of one.
Value constant(Builder *b, MlirType type, int64_t value);
Value float_constant(Builder *b, MlirType type, double value);
static inline Value number(Builder *b, int64_t value) { return constant(b, index_type(b), value); }
static inline Value truth(Builder *b, bool value) { return constant(b, int_type(b, 1), value); }
static inline Value constant_like(Builder *b, Value other, int64_t value) {
  return constant(b, type_of(other), value);
}

// True for a scalar integer constant.
bool is_known(Value value, int64_t *out_value);
bool is_exactly(Value value, int64_t wanted);
// Whether two integers are sure to be equal.
bool is_same(Value x, Value y);

// Erases the ops under `root` that have no effect and no use.
void erase_dead_ops(MlirOperation root);
void erase_block(MlirBlock block);

// A symbol reference to the name in a string attribute.
MlirAttribute reference_to(MlirAttribute name);
// A private LLVM constant that holds the bytes and a NUL.
void build_string_global(Builder *b, MlirAttribute name, MlirStringRef bytes);
