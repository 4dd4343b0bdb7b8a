// The part of CUDA's driver API that the launcher uses, so that building needs no toolkit. A test
// compares each declaration with cuda.h.
#pragma once

#include <stddef.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult, CUmemPool_attribute, CUjit_option, CUlibraryOption,
    CUstreamCaptureStatus;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUlib_st *CUlibrary;
typedef struct CUkern_st *CUkernel;
typedef struct CUfunc_st *CUfunction;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
typedef struct PoolProperties CUmemPoolProps;
#endif

struct PoolProperties {
  int allocation_type, handle_types, location_type, location_id;
  void *windows_only;
  unsigned char reserved[64];
};

enum {
  DRIVER_OUT_OF_MEMORY = 2,
  DRIVER_INVALID_HANDLE = 400,
  DRIVER_PINNED_ALLOCATION = 1,
  DRIVER_DEVICE_LOCATION = 1,
  DRIVER_RELEASE_THRESHOLD = 4,
  DRIVER_NOT_CAPTURING = 0,
};

#define CUDA_FUNCTIONS(F)                                                                          \
  F(cuInit, (unsigned))                                                                            \
  F(cuGetErrorString, (CUresult, const char **))                                                   \
  F(cuDeviceGetCount, (int *))                                                                     \
  F(cuDeviceGet, (CUdevice *, int))                                                                \
  F(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *))                                     \
  F(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice))                                             \
  F(cuCtxGetCurrent, (CUcontext *))                                                                \
  F(cuCtxPushCurrent_v2, (CUcontext))                                                              \
  F(cuCtxPopCurrent_v2, (CUcontext *))                                                             \
  F(cuCtxGetDevice, (CUdevice *))                                                                  \
  F(cuStreamSynchronize, (CUstream))                                                               \
  F(cuStreamIsCapturing, (CUstream, CUstreamCaptureStatus *))                                      \
  F(cuMemPoolCreate, (CUmemoryPool *, const CUmemPoolProps *))                                     \
  F(cuMemPoolSetAttribute, (CUmemoryPool, CUmemPool_attribute, void *))                            \
  F(cuMemAllocFromPoolAsync, (CUdeviceptr *, size_t, CUmemoryPool, CUstream))                      \
  F(cuMemFreeAsync, (CUdeviceptr, CUstream))                                                       \
  F(cuMemHostGetDevicePointer_v2, (CUdeviceptr *, void *, unsigned))                               \
  F(cuMemsetD8Async, (CUdeviceptr, unsigned char, size_t, CUstream))                               \
  F(cuMemsetD32Async, (CUdeviceptr, unsigned, size_t, CUstream))                                   \
  F(cuMemcpyHtoDAsync_v2, (CUdeviceptr, const void *, size_t, CUstream))                           \
  F(cuMemcpyDtoHAsync_v2, (void *, CUdeviceptr, size_t, CUstream))                                 \
  F(cuLibraryLoadData, (CUlibrary *, const void *, CUjit_option *, void **, unsigned,              \
                        CUlibraryOption *, void **, unsigned))                                     \
  F(cuLibraryUnload, (CUlibrary))                                                                  \
  F(cuLibraryGetKernel, (CUkernel *, CUlibrary, const char *))                                     \
  F(cuKernelGetFunction, (CUfunction *, CUkernel))                                                 \
  F(cuLaunchKernel, (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
                     unsigned, CUstream, void **, void **))
