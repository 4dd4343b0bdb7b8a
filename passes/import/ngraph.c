// nGraph, its MLIR dialect, and OpenVINO, which grew from it.
#include "passes/import/producers.h"

#define NGRAPH .data_name = "params", .index_widths = 32 + 64, .defaults.wrap_negative = true

const ImportRow NGRAPH_OPS[] = {
    {"ngraph.Gather", "di", "gather.take", NGRAPH, .attributes = {"axis"}},
    {"ngraph.Gather", "dia", "gather.dynamic_take", NGRAPH},
    {"ng.gather", "di", "gather.take", NGRAPH, .attributes = {"axis"}},
    {"ng.return", "/-*", PLAIN(import_as_return), .has_other_results = true, .has_effect = true},
    {"openvino.Gather", "dia", "gather.dynamic_take",
     .defaults = {.wrap_negative = true, .out_of_range = RANGE_ZERO}, .attributes = {"batch_dims"}},
    {0},
};
