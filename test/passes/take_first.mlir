// RUN: gather-opt %s --gather-fuse --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @dequantised
// CHECK: %[[CODES:.*]] = gather.take %arg0[%arg2] : {{.*}} -> tensor<2x3x64xi8>
// CHECK: %[[SCALES:.*]] = gather.take %arg1[%arg2] : {{.*}} -> tensor<2x3xf32>
// CHECK: linalg.generic {{.*}} ins(%[[CODES]], %[[SCALES]] :
// CHECK-NOT: 1000
// CHECK: return
func.func @dequantised(%codes: tensor<1000x64xi8>, %scales: tensor<1000xf32>, %i: tensor<2x3xi64>) -> tensor<2x3x64xf32> {
  %empty = tensor.empty() : tensor<1000x64xf32>
  %table = linalg.generic {indexing_maps = [affine_map<(v, d) -> (v, d)>, affine_map<(v, d) -> (v)>, affine_map<(v, d) -> (v, d)>],
                           iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : tensor<1000x64xi8>, tensor<1000xf32>) outs(%empty : tensor<1000x64xf32>) {
  ^bb0(%code: i8, %scale: f32, %unused: f32):
    %wide = arith.sitofp %code : i8 to f32
    %value = arith.mulf %wide, %scale : f32
    linalg.yield %value : f32
  } -> tensor<1000x64xf32>
  %r = gather.take %table[%i] : (tensor<1000x64xf32>, tensor<2x3xi64>) -> tensor<2x3x64xf32>
  return %r : tensor<2x3x64xf32>
}

// CHECK-LABEL: @through_three
// CHECK-NEXT: gather.take %arg0[%arg1] axis(1) out_of_range(zero) : {{.*}} -> tensor<64x5xf16>
// CHECK-NOT: 1000
// CHECK: return
func.func @through_three(%t: tensor<64x1000xf16>, %i: tensor<5xi64>) -> tensor<5x32xf32> {
  %wide = arith.extf %t : tensor<64x1000xf16> to tensor<64x1000xf32>
  %empty = tensor.empty() : tensor<1000x64xf32>
  %turned = linalg.transpose ins(%wide : tensor<64x1000xf32>) outs(%empty : tensor<1000x64xf32>) permutation = [1, 0]
  %half = tensor.extract_slice %turned[0, 32] [1000, 32] [1, 1] : tensor<1000x64xf32> to tensor<1000x32xf32>
  %r = gather.take %half[%i] out_of_range(zero) : (tensor<1000x32xf32>, tensor<5xi64>) -> tensor<5x32xf32>
  return %r : tensor<5x32xf32>
}

// CHECK-LABEL: @sizes_are_still_checked
// CHECK: cf.assert {{.*}}differ in shape
// CHECK-COUNT-2: gather.take
// CHECK: arith.addf {{.*}} tensor<5xf32>
func.func @sizes_are_still_checked(%a: tensor<?xf32>, %b: tensor<?xf32>, %i: tensor<5xi64>) -> tensor<5xf32> {
  %sum = arith.addf %a, %b : tensor<?xf32>
  %r = gather.take %sum[%i] : (tensor<?xf32>, tensor<5xi64>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// CHECK-LABEL: @used_twice_and_scaled(
// CHECK-SAME: -> tensor<5x8xf32>
// CHECK-NOT: 1000x
// CHECK: gather.take %arg0
// CHECK-SAME: -> tensor<5x8xf16>
// CHECK-NOT: {{1000x|gather.take}}
// CHECK: return
!wide = tensor<1000x8xf32>
func.func @used_twice_and_scaled(%t: tensor<1000x8xf16>, %i: tensor<5xi64>, %x: f32, %bias: tensor<8xf32>) -> tensor<5x8xf32> {
  %wide = arith.extf %t : tensor<1000x8xf16> to !wide
  %minus = arith.negf %wide : !wide
  %size = arith.maximumf %wide, %minus : !wide
  %xs = tensor.splat %x : !wide
  %threes = arith.constant dense<3.0> : !wide
  %empty = tensor.empty() : !wide
  %biases = linalg.broadcast ins(%bias : tensor<8xf32>) outs(%empty : !wide) dimensions = [0]
  %scaled = math.fma %size, %xs, %biases : !wide
  %table = arith.divf %scaled, %threes : !wide
  %r = gather.take %table[%i] : (!wide, tensor<5xi64>) -> tensor<5x8xf32>
  return %r : tensor<5x8xf32>
}

// A bad index must give 0, and not exp(0).
// CHECK-LABEL: @zero_stays_zero
// CHECK-NEXT: math.exp %arg0
func.func @zero_stays_zero(%t: tensor<9xf32>, %i: tensor<5xi64>) -> tensor<5xf32> {
  %table = math.exp %t : tensor<9xf32>
  %r = gather.take %table[%i] out_of_range(zero) : (tensor<9xf32>, tensor<5xi64>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// CHECK-LABEL: @small_table
// CHECK-NEXT: math.exp %arg0
func.func @small_table(%t: tensor<9xf32>, %i: tensor<500xi64>) -> tensor<500xf32> {
  %table = math.exp %t : tensor<9xf32>
  %r = gather.take %table[%i] : (tensor<9xf32>, tensor<500xi64>) -> tensor<500xf32>
  return %r : tensor<500xf32>
}
