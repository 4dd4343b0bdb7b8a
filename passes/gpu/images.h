// Compiles one gpu.module to a driver's code.
#pragma once

#include "dialect/ir.h"

// The runtime launches kernels so. lib/compiler asserts that the two agree.
enum { THREADS_IN_A_BLOCK = 256, BLOCKS_IN_A_ROW = 32768 };

// Of a gpu.func. So many of its block's last arguments are shared memory.
#define SHARED_ARRAY_COUNT "workgroup_attributions"

typedef enum { GPU_CUDA, GPU_VULKAN, GPU_ROCM } GpuKind;

// Moves the op out of its module and consumes it. The image lives in the context.
bool image_compile(MlirOperation kernel_module, GpuKind kind, MlirStringRef *out_image);

// The upstream passes that it may run.
#define THROUGH_LLVM(conversion)                                                                   \
  "gpu.module(convert-scf-to-cf," conversion ",reconcile-unrealized-casts)"
#define TO_NVVM "nvvm-attach-target{chip=sm_70 O=3}," THROUGH_LLVM("convert-gpu-to-nvvm")
#define TO_ROCDL                                                                                   \
  "rocdl-attach-target{chip=gfx942 O=3}," THROUGH_LLVM("convert-gpu-to-rocdl{chipset=gfx942}")
#define TO_SPIRV                                                                                   \
  "spirv-attach-target{ver=v1.3 client_api=Vulkan "                                                \
  "caps=Shader,Int8,Int16,Int64,Float64,StorageBuffer8BitAccess,StorageBuffer16BitAccess "         \
  "exts=SPV_KHR_storage_buffer_storage_class,SPV_KHR_8bit_storage,SPV_KHR_16bit_storage},"         \
  "convert-gpu-to-spirv{use-64bit-index},"                                                         \
  "spirv.module(reconcile-unrealized-casts,spirv-lower-abi-attrs,spirv-update-vce)"
#define SIMPLIFY "gpu.module(canonicalize,cse)"
#define SERIALISE "gpu-module-to-binary{format=isa}"

#define IMAGE_PASSES SIMPLIFY "," TO_NVVM "," TO_ROCDL "," TO_SPIRV "," SERIALISE
