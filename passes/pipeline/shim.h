// What crosses between the passes and their C++ shim.
#pragma once

#include <mlir-c/IR.h>
#include <mlir-c/Rewrite.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_PASS_OPTIONS = 4 };

typedef struct {
  const char *name, *help;
  const char *default_value; // null for a flag, whose value is "true" or "false"
} PassOption;

typedef struct {
  const char *name, *summary;
  // Emits its errors as diagnostics. There is one value for each option.
  bool (*run)(MlirOperation module, const char *const *values);
  PassOption options[MAX_PASS_OPTIONS];
  const char *upstream_passes; // those that it may run, whose dialects must be loaded beforehand
} PassSpec;

// C++ that C calls.

void shim_register_passes(const PassSpec *passes, int count);
// Gives the ops their folding and their shape reification.
void shim_register_extension(MlirDialectRegistry registry);

// C that the shim calls.

// The dialects whose ops the passes create.
void passes_insert_dialects(MlirDialectRegistry registry);
void passes_load_folding_dialects(MlirContext context);

#ifdef __cplusplus
}
#endif
