// The entry points that mlir-opt looks for. Either one registers the passes.
#include "gather/mlir.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "gather", GATHER_VERSION, [](mlir::DialectRegistry *registry) {
            mlirDialectHandleInsertDialect(mlirGetDialectHandle__gather__(), wrap(registry));
            mlirRegisterGatherPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "gather", GATHER_VERSION, mlirRegisterGatherPasses};
}
