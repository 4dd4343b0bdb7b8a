// Links the gather dialect into a compiler that has MLIR already. Link libGatherMLIR.a.
#ifndef GATHER_MLIR_H
#define GATHER_MLIR_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

// mlirGetDialectHandle__gather__(). However the dialect is loaded, it comes with its folding and
// all of its interfaces.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Gather, gather);

// Makes every --gather-* pass known by its name. It may be called more than once.
MLIR_CAPI_EXPORTED void mlirRegisterGatherPasses(void);

#ifdef __cplusplus
}
#endif
#endif
