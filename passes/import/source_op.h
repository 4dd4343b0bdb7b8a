// One op of a producer, while it is being imported.
#pragma once

#include "passes/import/labels.h"
#include "passes/import/names.h"
#include "passes/import/options.h"
#include "passes/ops/build.h"

typedef struct ImportRow ImportRow;

enum { MOST_IMPORTED_OPERANDS = 12, MOST_IMPORTED_RESULTS = 4 };

typedef struct {
  const ImportRow *row;
  const ImportOptions *options;
  MlirOperation source;
  Builder b;
  Value tensors[MOST_IMPORTED_OPERANDS]; // the first operands as builtin tensors; null if they are
                                         // none
  MlirType declared;                     // of the first result, as a builtin tensor
  // Unless a rewrite sets the results itself, this op is built to give the first.
  GatherOp op;
  const char *gradient_form;
  Value results[MOST_IMPORTED_RESULTS];
  MlirOperation absorbed; // the result's only user, if it stands for that too
  bool is_left;           // the op may be valid, but is none that we can import
  Error error;
} Import;

// A producer's file has a list of these, which ends with a null name.
struct ImportRow {
  const char *name;
  // A letter for each: our op's grad, data, indices or axis, t for another tensor, o for a tensor
  // or none, and - for anything. Those after a / may be absent, and a * repeats the last.
  const char *operands;
  const char *op;                       // ours, unless the rewrite chooses one
  const char *data_name, *indices_name; // if not null, its errors use these words
  int index_widths; // the sum of the signed widths that it accepts, or one of the values below
  GatherOp defaults;
  const char *attributes[2];         // those of "axis" and "batch_dims" that it has
  const char *meaning;               // for a rewrite that serves several rows
  bool (*applies)(MlirOperation op); // if not null, the name alone does not decide
  bool (*rewrite)(Import *import);   // null in a plain op that is only ever erased
  bool has_other_results;            // any number of them, in place of one
  bool takes_any_rank;               // as does each row that names our op
  bool is_plain;                     // it is rewritten only in a whole program
  bool comes_first;                  // with the gathers, although it is plain
  bool has_effect;                   // so it is never erased for want of a use
};

#define PLAIN(its_rewrite) .rewrite = (its_rewrite), .is_plain = true

enum { ANY_INTEGER = 0, ANY_NUMBER = -1 };

// As FAIL, but the op stays, and the message is a remark. An empty one makes none.
#define LEAVE(import, ...) ((import)->is_left = true, FAIL(&(import)->error, __VA_ARGS__))

// Leaves `value` alone if the attribute is absent.
bool import_read_integer(Import *import, const char *name, int64_t *value);
// An attribute with that many integers.
bool import_read_list(Import *import, const char *name, int count, Dims *out_list);
// Any operand as a ranked builtin tensor.
bool import_read_tensor(Import *import, Value operand, Value *out_tensor);
// The sizes of the declared result, which must be static.
bool import_read_result_sizes(Import *import, Value *out_sizes);
// Sets the result to the operands of `list`, joined along a dimension of the declared result.
bool import_concatenation(Import *import, MlirOperation list, int dimension);
// The rank of the indices that the other types imply for a take, if they do.
int import_implied_index_rank(const Import *import);
// Builds import->op with the type that its operands give. Null on failure.
Value import_build_op(Import *import);
// Replaces whole words of the message.
void import_reword(Import *import, int count, const char *const words[][2]);
// The rewrite of an op that gives its first operand.
bool import_as_identity(Import *import);
// The rewrite of a constant, or of a tensor's shape.
bool import_as_known(Import *import);
// The rewrite of a producer's own end of a function.
bool import_as_return(Import *import);
// The rewrite of a reshape whose result's type says all that matters.
bool import_as_static_reshape(Import *import);
