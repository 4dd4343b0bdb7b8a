// Makes the dialect and its passes known to MLIR.
#pragma once

#include <mlir-c/IR.h>

void passes_register(void);
// The dialect, and those whose ops the passes create.
void passes_insert_dialects(MlirDialectRegistry registry);
// In a context whose registry has them.
void passes_load_dialects(MlirContext context);
