// RUN: gather-opt %s --gather-to-gpu | FileCheck %s --check-prefix=KERNEL
// KERNEL: gpu.module
// KERNEL: memref.load {{.*}}vector<4xi32>

// RUN: gather-compile %s --target cuda -o %t.o && llvm-strings %t.o | FileCheck %s --check-prefix=PTX \
// RUN:   --implicit-check-not='{{(div|rem).[su]64}}'
// PTX: ld.global.nc.{{v4.b32|v2.b64}}
// PTX: st.global.{{v4.b32|v2.b64}}

// RUN: gather-compile %s --target rocm -o %t.o && llvm-strings %t.o | FileCheck %s --check-prefix=AMD
// AMD: gfx942
// AMD: global_load_dwordx4

func.func @rows(%d: tensor<?x24xf32>, %i: tensor<?xi64>) -> tensor<?x24xf32> {
  %0 = gather.take %d[%i] out_of_range(zero) : (tensor<?x24xf32>, tensor<?xi64>) -> tensor<?x24xf32>
  return %0 : tensor<?x24xf32>
}

// AMD: gather_move_keys
// AMD: s_barrier
func.func @gradient(%g: tensor<4096x8xf32>, %d: tensor<99x8xf32>, %i: tensor<4096xi32>) -> tensor<99x8xf32> {
  %0 = gather.take_grad %g, %d[%i] out_of_range(zero)
      : (tensor<4096x8xf32>, tensor<99x8xf32>, tensor<4096xi32>) -> tensor<99x8xf32>
  return %0 : tensor<99x8xf32>
}
