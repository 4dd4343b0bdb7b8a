// NVIDIA's driver, found at run time, and the context in which work on a GPU runs.
#pragma once

#include "lib/runtime/cuda_driver.h"
#include "lib/runtime/device.h"

typedef struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_CUDA_FUNCTION(name, parameters) CUresult(*name) parameters;
  CUDA_FUNCTIONS(DECLARE_CUDA_FUNCTION)
} Cuda;

extern Cuda cuda;

bool cuda_succeeded(CUresult result, const char *call, GatherStatus *status);
#define CUDA_CALL(name, ...) cuda_succeeded(cuda.name(__VA_ARGS__), #name, status)

// Keeps the caller's current context if that is on the device, and otherwise makes the device's
// primary one current until `cuda_leave`. With no current context, ANY_DEVICE is device 0.
bool cuda_enter(int *id, GatherStatus *status);
void cuda_leave(void);
// The current device's.
bool cuda_find_pool(bool is_lasting, CUmemoryPool *out_pool, GatherStatus *status);
