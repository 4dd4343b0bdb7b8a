#include "gather/mlir.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"

extern "C" {
#include "passes/pipeline/passes.h"
}

static MlirDialect load(MlirContext context) {
  mlir::DialectRegistry registry;
  passes_insert_dialects(wrap(&registry));
  unwrap(context)->appendDialectRegistry(registry);
  return wrap(unwrap(context)->getOrLoadDialect("gather"));
}

MlirDialectHandle mlirGetDialectHandle__gather__() {
  static MlirDialectRegistrationHooks hooks = {passes_insert_dialects, load,
                                               [] { return wrap(llvm::StringRef("gather")); }};
  return {&hooks};
}

void mlirRegisterGatherPasses() { passes_register(); }
