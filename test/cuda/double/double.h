// A libcuda.so.1 for one thread, as strict as the real one may be. It has two devices. Work waits
// until its own stream is synchronised, device addresses fault on the host and on the other device,
// and new memory holds rubbish.
#pragma once

#include "lib/runtime/cuda_driver.h"

#include <stdbool.h>
#include <stdint.h>

#ifndef CUDA_VERSION
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUevent_st *CUevent;
typedef unsigned CUstreamCaptureMode;
#endif

// What tests and the GPU bundle call besides.
#define CALLERS_FUNCTIONS(F)                                                                       \
  F(cuDeviceGetName, (char *, int, CUdevice))                                                      \
  F(cuDevicePrimaryCtxReset_v2, (CUdevice))                                                        \
  F(cuMemHostAlloc, (void **, size_t, unsigned))                                                   \
  F(cuMemcpyDtoDAsync_v2, (CUdeviceptr, CUdeviceptr, size_t, CUstream))                            \
  F(cuStreamCreate, (CUstream *, unsigned))                                                        \
  F(cuStreamBeginCapture_v2, (CUstream, CUstreamCaptureMode))                                      \
  F(cuStreamEndCapture, (CUstream, CUgraph *))                                                     \
  F(cuGraphInstantiateWithFlags, (CUgraphExec *, CUgraph, unsigned long long))                     \
  F(cuGraphLaunch, (CUgraphExec, CUstream))                                                        \
  F(cuGraphExecDestroy, (CUgraphExec))                                                             \
  F(cuGraphDestroy, (CUgraph))                                                                     \
  F(cuEventCreate, (CUevent *, unsigned))                                                          \
  F(cuEventRecord, (CUevent, CUstream))                                                            \
  F(cuEventSynchronize, (CUevent))                                                                 \
  F(cuEventElapsedTime, (float *, CUevent, CUevent))

#define DECLARE(name, parameters) CUresult name parameters; // NOLINT(bugprone-macro-parentheses)
CUDA_FUNCTIONS(DECLARE)
CALLERS_FUNCTIONS(DECLARE)

// For tests to read.
typedef struct {
  int launches, waits, uploads, downloads, live_allocations, loaded_libraries;
  size_t uploaded_bytes, downloaded_bytes;
} Counts;

extern Counts double_counts;
