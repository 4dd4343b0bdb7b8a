// RUN: gather-opt %s --split-input-file --gather-to-loops='cpu=znver5 triple=x86_64-linux-gnu' | FileCheck %s
// RUN: gather-opt %s --split-input-file --gather-to-loops='cpu=haswell triple=x86_64-linux-gnu' \
// RUN:   | FileCheck %s --check-prefix=AVX2 --implicit-check-not=avx512

// CHECK: memref.prefetch
// CHECK: vector.load {{.*}} vector<64xi8>
// CHECK: vector.store {{.*}}nontemporal = true
// AVX2: nontemporal = true
func.func @large(%d: tensor<1000000x64xf32>, %i: tensor<500000xi64>) -> tensor<500000x64xf32> {
  %0 = gather.take %d[%i] : (tensor<1000000x64xf32>, tensor<500000xi64>) -> tensor<500000x64xf32>
  return %0 : tensor<500000x64xf32>
}

// -----

// CHECK: // -----
// CHECK-NOT: nontemporal
// CHECK: vector.gather {{.*}} vector<16xi32>
func.func @scalars(%d: tensor<1000xf32>, %i: tensor<500xi32>) -> tensor<500xf32> {
  %0 = gather.take %d[%i] : (tensor<1000xf32>, tensor<500xi32>) -> tensor<500xf32>
  return %0 : tensor<500xf32>
}

// -----

// CHECK: // -----
// CHECK: llvm.x86.avx512.vpermi2var
func.func @palette(%d: tensor<200xui8>, %i: tensor<500xi32>) -> tensor<500xui8> {
  %0 = gather.take %d[%i] : (tensor<200xui8>, tensor<500xi32>) -> tensor<500xui8>
  return %0 : tensor<500xui8>
}
