#include "passes/import/producers.h"

#include <string.h>

static const struct {
  const char *dialect;
  const ImportRow *rows;
} PRODUCERS[] = {
    {"bigdl", BIGDL_OPS},
    {"caffe2", CAFFE2_OPS},
    {"linalg", LINALG_LOOKUPS},
    {"ng", NGRAPH_OPS},
    {"ngraph", NGRAPH_OPS},
    {"onnx", ONNX_OPS},
    {"openvino", NGRAPH_OPS},
    {"paddle", PADDLE_OPS},
    {"pd_op", PADDLE_OPS},
    {"quant", QUANT_OPS},
    {"stablehlo", STABLEHLO_ARITHMETIC},
    {"stablehlo", STABLEHLO_GATHERS},
    {"stablehlo", STABLEHLO_MOVES},
    {"tensor", UPSTREAM_GATHERS},
    {"tf", TENSORFLOW_OPS},
    {"tfl", TENSORFLOW_OPS},
    {"torch", TORCH_ARITHMETIC},
    {"torch", TORCH_GRADIENTS},
    {"torch", TORCH_LOOKUPS},
    {"torch", TORCH_MOVES},
    {"torch", TORCH_QUANTISED},
    {"torch_c", TORCH_MOVES},
    {"tosa", UPSTREAM_GATHERS},
};

// Of two rows with one name, the number of operands decides.
const ImportRow *producers_find(MlirOperation op) {
  ForeignName name = foreign_name(op);
  const ImportRow *found = NULL;
  for (int i = 0; i < COUNT_OF(PRODUCERS); i++) {
    if (!mlirStringRefEqual(name.dialect, ir_string(PRODUCERS[i].dialect)))
      continue;
    for (const ImportRow *row = PRODUCERS[i].rows; row->name; row++)
      if (foreign_name_is(name, row->name) && (!row->applies || row->applies(op)) &&
          (!found || (intptr_t)strlen(row->operands) == mlirOperationGetNumOperands(op)))
        found = row;
  }
  return found;
}
