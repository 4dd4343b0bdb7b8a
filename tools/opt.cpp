// mlir-opt with the gather dialect and its passes.
#include "gather/mlir.h"

#include "mlir/CAPI/IR.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  mlir::registerAllPasses();
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__gather__(), wrap(&registry));
  mlirRegisterGatherPasses();

  // What these passes import is mostly unregistered.
  std::vector<char *> arguments(argv, argv + argc);
  static char allow[] = "--allow-unregistered-dialect";
  if (llvm::any_of(arguments, [](llvm::StringRef argument) {
        return argument.contains("gather-import") || argument.contains("gather-cpu-pipeline") ||
               argument.contains("gather-gpu-pipeline");
      }))
    arguments.insert(arguments.begin() + 1, allow);
  return mlir::asMainReturnCode(mlir::MlirOptMain(static_cast<int>(arguments.size()),
                                                  arguments.data(),
                                                  "mlir-opt with the gather dialect\n", registry));
}
