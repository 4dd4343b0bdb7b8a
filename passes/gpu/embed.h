// Compiles the kernels that GPU_TARGET made, embeds their code, and launches it through the
// runtime.
#pragma once

#include "dialect/ir.h"

typedef enum { GPU_CUDA, GPU_VULKAN, GPU_ROCM } GpuKind;

// Mesa's lavapipe silently ends a thread's loops after 65,535 turns in all.
static inline int64_t most_loop_turns(GpuKind kind) { return kind == GPU_VULKAN ? 32768 : 0; }

// Errors are emitted as diagnostics.
bool embed_kernels(MlirOperation module, GpuKind kind);
// Every upstream pass that this and to_llvm may run.
extern const char EMBED_PASSES[];
