#include "passes/emit/stock_passes.h"

#include <mlir-c/Pass.h>

bool run_stock_passes(MlirOperation module, const char *pipeline) {
  MlirPassManager manager = mlirPassManagerCreateOnOperation(mlirOperationGetContext(module),
                                                             ir_string("builtin.module"));
  mlirPassManagerEnableVerifier(manager, false);
  Error error = {0};
  bool ok = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
                mlirPassManagerGetAsOpPassManager(manager), ir_string(pipeline), ir_append_to_text,
                &error.text)) ||
            ir_report(module, &error);
  ok = ok && mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
  mlirPassManagerDestroy(manager);
  return ok;
}
