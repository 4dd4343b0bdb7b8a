// ONNX's ops, as onnx-mlir names them, or inside torch-mlir's torch.operator.
#include "passes/import/elementwise.h"
#include "passes/import/producers.h"

static bool check_rank(Import *import) {
  if (ir_is(import->source, "torch.operator") && rank_of(import->op.operands[ROLE_DATA]) == 0)
    return LEAVE(import, "its data has rank 0, which torch-mlir writes where ONNX's shape "
                         "inference knows no rank");
  return true;
}

#define ONNX .index_widths = 32 + 64, .defaults.wrap_negative = true, .rewrite = check_rank

const ImportRow ONNX_OPS[] = {
    {"onnx.Gather", "di", "gather.take", ONNX, .attributes = {"axis"}},
    {"onnx.GatherElements", "di", "gather.elements", ONNX, .attributes = {"axis"}},
    {"onnx.GatherND", "di", "gather.nd", ONNX, .attributes = {"batch_dims"}},
    {"onnx.GatherBlockQuantized", "dit/o", .index_widths = 32 + 64,
     .defaults = {.wrap_negative = true, .out_of_range = RANGE_ZERO},
     .rewrite = onnx_runtime_gather_blocks},
    {"onnx.Constant", "", PLAIN(import_as_known)},
    {"onnx.Shape", "-", PLAIN(import_as_known)},
    {"onnx.Identity", "t", PLAIN(import_as_identity)},
    {"onnx.Cast", "t", PLAIN(elementwise_import_conversion)},
    ELEMENTWISE("onnx.Add", "tt", "add"),
    ELEMENTWISE("onnx.Sub", "tt", "subtract"),
    ELEMENTWISE("onnx.Mul", "tt", "multiply"),
    ELEMENTWISE("onnx.Less", "tt", "LT"),
    ELEMENTWISE("onnx.Where", "ttt", "select"),
    {"onnx.Reshape", "t/-", PLAIN(import_as_static_reshape)},
    {"onnx.Squeeze", "t/-", PLAIN(import_as_static_reshape)},
    {"onnx.Unsqueeze", "t/-", PLAIN(import_as_static_reshape)},
    {"onnx.EntryPoint", "", .has_other_results = true, .is_plain = true},
    {"onnx.Return", "/-*", PLAIN(import_as_return), .has_other_results = true, .has_effect = true},
    {0},
};
