// The elementwise ops that producers share, under StableHLO's names, as upstream's arithmetic.
#pragma once

#include "passes/import/maps.h"
#include "passes/import/source_op.h"

// These work on a map's scalars, and give null for a name or a type that has no such op. The
// comparisons are "EQ", "NE", "LT", "LE", "GT" and "GE".
Value elementwise_apply(Builder *b, const char *name, const Element *element,
                        const Value *operands);
Value elementwise_cast(Builder *b, Value x, const Element *from, const Element *to);
Value elementwise_zero(Builder *b, const Element *element);
// Whether those take the element at all.
bool elementwise_knows(const Element *element);

// These work on ranked tensors of such elements.
Value elementwise_convert(Builder *b, Value tensor, MlirType element);
// Each element is its coordinate in that dimension.
Value elementwise_count(Builder *b, int rank, const Value *sizes, int dimension, MlirType element);
Value elementwise_zeros(Builder *b, int rank, const Value *sizes, MlirType element);

// The rewrite of an op that converts its first operand to its result's element type.
bool elementwise_import_conversion(Import *import);
// Sets the result. The operands broadcast as NumPy's do, and are converted to `working`, but for a
// select's condition.
bool elementwise_import(Import *import, const char *name, int count, const Value *operands,
                        Element working);
// The rewrite that applies a row's meaning to its tensors in that way.
bool elementwise_import_meaning(Import *import);
#define ELEMENTWISE(name, letters, its_meaning)                                                    \
  {name, letters, PLAIN(elementwise_import_meaning), .meaning = (its_meaning)}
