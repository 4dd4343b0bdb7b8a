// One op of a framework, while it is being imported.
#pragma once

#include "passes/import/options.h"
#include "passes/ops/build.h"

typedef struct Framework Framework;

typedef struct {
  const Framework *framework;
  const ImportOptions *options;
  MlirOperation source;
  Builder b;
  GatherOp op;
  const char *gradient_form;
  Value result; // set by a rewrite that builds the ops itself
  bool is_left; // the op is valid, but is none of ours
  Error error;
} Import;

struct Framework {
  const char *name;
  const char *op;       // ours
  const char *operands; // a letter for each: grad, data, indices, axis
  const char *data_name, *indices_name;
  int index_widths; // the sum of the signed widths that it accepts, or one of the values below
  GatherOp defaults;
  const char *attribute; // "axis" or "batch_dims", if it has one
  bool (*adjust)(Import *import);
};

enum { ANY_INTEGER = 0, ANY_NUMBER = -1 };

// Leaves `value` alone if the attribute is absent.
bool import_read_integer(Import *import, const char *name, int64_t *value);
