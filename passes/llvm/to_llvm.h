// Finishes a lowered module in the LLVM dialect.
#pragma once

#include "dialect/ir.h"

// Errors are emitted as diagnostics.
bool to_llvm(MlirOperation module);

// The upstream passes that to_llvm may run.
#define BUFFERIZE                                                                                  \
  "convert-elementwise-to-linalg,empty-tensor-to-alloc-tensor,"                                    \
  "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "               \
  "function-boundary-type-conversion=identity-layout-map},convert-bufferization-to-memref"
#define TO_LOOPS "convert-linalg-to-loops,expand-strided-metadata"
#define EXPAND_SCALARS                                                                             \
  "lower-affine,convert-complex-to-standard,arith-expand{include-bf16},convert-math-to-llvm,"      \
  "convert-math-to-libm,convert-complex-to-llvm,convert-index-to-llvm"
#define CONVERT                                                                                    \
  "convert-scf-to-cf,convert-vector-to-llvm,finalize-memref-to-llvm,convert-func-to-llvm,"         \
  "convert-arith-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,reconcile-unrealized-casts"
#define TO_LLVM_PASSES BUFFERIZE "," TO_LOOPS "," EXPAND_SCALARS "," CONVERT

// In the LLVM dialect, makes each kernel's call go through the runtime's threads. Without this
// step the calls run on one thread.
void attach_threads(MlirOperation module);
