// The ops that are imported, by producer.
#pragma once

#include "passes/import/source_op.h"

extern const ImportRow BIGDL_OPS[], CAFFE2_OPS[], NGRAPH_OPS[], ONNX_OPS[], PADDLE_OPS[],
    TENSORFLOW_OPS[], UPSTREAM_GATHERS[], LINALG_LOOKUPS[], STABLEHLO_GATHERS[], STABLEHLO_MOVES[],
    STABLEHLO_ARITHMETIC[], TORCH_LOOKUPS[], TORCH_GRADIENTS[], TORCH_MOVES[], TORCH_ARITHMETIC[],
    TORCH_QUANTISED[], QUANT_OPS[];

// The rewrite of GatherBlockQuantized.
bool onnx_runtime_gather_blocks(Import *import);

// Null for an op that has no row.
const ImportRow *producers_find(MlirOperation op);
