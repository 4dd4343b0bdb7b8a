// C++ that the compiler calls, because C and the C APIs lack it.
#pragma once

#include <llvm-c/TargetMachine.h>
#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// Gives false if `new` ran out of memory in `work`. LLVM is built without exceptions, so nothing
// was tidied on the way out: whatever `work` was changing must never be touched again.
bool shim_survive_exhaustion(void (*work)(void *context), void *context);

// Null on failure. Unlike the C API's, it runs no verifier, which would print what it found.
LLVMModuleRef shim_translate_unverified(MlirOperation module, LLVMContextRef context);
// Null if the target makes no objects. The C API's needs twice the memory for large constants.
LLVMMemoryBufferRef shim_emit_object(LLVMTargetMachineRef target, LLVMModuleRef code);

#ifdef __cplusplus
}
#endif
