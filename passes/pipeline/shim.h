// What crosses between the passes and their C++ shim.
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_PASS_OPTIONS = 5 };

typedef struct {
  const char *name, *help;
  const char *default_value; // null for a flag, whose value is "true" or "false"
} PassOption;

typedef struct {
  const char *name, *summary;
  // Emits its errors as diagnostics. There is one value for each option.
  bool (*run)(MlirOperation root, const char *const *values);
  PassOption options[MAX_PASS_OPTIONS];
  const char *upstream_passes; // those that it may run, whose dialects must be loaded beforehand
  bool needs_a_module;         // since it adds, removes or changes functions
} PassSpec;

// C++ that C calls.

void shim_register_passes(const PassSpec *passes, int count);

// C that the shim calls.

bool passes_run(const PassSpec *pass, MlirOperation root, const char *const *values);
// The dialects whose ops the passes create.
void passes_insert_dialects(MlirDialectRegistry registry);

#ifdef __cplusplus
}
#endif
