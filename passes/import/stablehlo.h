// stablehlo.gather, checked against its specification.
#pragma once

#include "passes/import/source_op.h"

bool import_stablehlo_gather(Import *import);
