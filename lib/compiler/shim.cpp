#include "lib/compiler/shim.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <new>

bool shim_survive_exhaustion(void (*work)(void *context), void *context) {
  // LLVM links some of its frames into a list for the thread, and would leave them there.
  const void *frames = llvm::SavePrettyStackState();
  try {
    work(context);
    return true;
  } catch (const std::bad_alloc &) {
    llvm::RestorePrettyStackState(frames);
    return false;
  }
}

LLVMModuleRef shim_translate_unverified(MlirOperation module, LLVMContextRef context) {
  return llvm::wrap(mlir::translateModuleToLLVMIR(unwrap(module), *llvm::unwrap(context),
                                                  "LLVMDialectModule", /*disableVerification=*/true)
                        .release());
}
