#include "lib/compiler/shim.h"

#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"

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

LLVMMemoryBufferRef shim_emit_object(LLVMTargetMachineRef target, LLVMModuleRef code) {
  llvm::Module &module = *llvm::unwrap(code);
  size_t constant_bytes = 0;
  for (const llvm::GlobalVariable &global : module.globals())
    if (global.hasInitializer())
      constant_bytes += module.getDataLayout().getTypeAllocSize(global.getValueType());
  llvm::SmallVector<char, 0> object;
  object.reserve(constant_bytes + constant_bytes / 8); // growing would copy them
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  if (reinterpret_cast<llvm::TargetMachine *>(target)->addPassesToEmitFile(
          passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile))
    return nullptr;
  passes.run(module);
  return llvm::wrap(
      new llvm::SmallVectorMemoryBuffer(std::move(object), /*RequiresNullTerminator=*/false));
}
