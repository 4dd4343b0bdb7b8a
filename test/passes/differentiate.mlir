// RUN: gather-opt %s --gather-import --gather-differentiate --split-input-file --verify-diagnostics | FileCheck %s
// RUN: not gather-opt %s --gather-import --gather-differentiate=sparse --split-input-file 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SPARSE

!d = tensor<5x4xf32>
!i = tensor<4xi64>

// CHECK: @twice_grad(%{{.*}}) -> tensor<5x4xf32>
// CHECK-COUNT-2: gather.take_grad
// CHECK: arith.addf
// SPARSE-DAG: has no sparse gradient on axis 1
func.func @twice(%d: !d, %i: !i) -> (tensor<4x4xf32>, !d) {
  %0 = gather.take %d[%i] : (!d, !i) -> tensor<4x4xf32>
  %1 = gather.take %d[%i] axis(1) : (!d, !i) -> !d
  return %0, %1 : tensor<4x4xf32>, !d
}

// -----

// CHECK: @caffe2_grad({{.*}}) -> (tensor<?xi64>, tensor<?x4xf32>)
// CHECK: gather.sparse_grad
// SPARSE-DAG: gather.sparse_grad
func.func @caffe2(%d: tensor<5x4xf32>, %i: tensor<3xi64>) -> tensor<3x4xf32> {
  %0 = "caffe2.Gather"(%d, %i) : (tensor<5x4xf32>, tensor<3xi64>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// -----

func.func @caffe2(%d: tensor<5x4xf32>, %i: tensor<3xi64>) -> tensor<5x3xf32> {
  // expected-error @+1 {{has no sparse gradient on axis 1}}
  %0 = "caffe2.Gather"(%d, %i) {axis = 1, dense_gradient = false} : (tensor<5x4xf32>, tensor<3xi64>) -> tensor<5x3xf32>
  return %0 : tensor<5x3xf32>
}

// -----

!t = tensor<1x2xf32>

func.func @through_a_complex_number(%x: tensor<f32>) -> (tensor<f32>, f32) {
  %0 = tensor.extract %x[] : tensor<f32>
  %1 = complex.create %0, %0 : complex<f32>
  // expected-error @+1 {{cannot be differentiated}}
  %2 = complex.re %1 : complex<f32>
  return %x, %2 : tensor<f32>, f32
}

func.func @through_memory(%x: tensor<f32>, %cell: memref<f32>) -> (tensor<f32>, f32) {
  %0 = tensor.extract %x[] : tensor<f32>
  memref.store %0, %cell[] : memref<f32>
  // expected-error @+1 {{cannot be differentiated}}
  %1 = memref.load %cell[] : memref<f32>
  return %x, %1 : tensor<f32>, f32
}

func.func @an_addition_in_name_only(%x: !t) -> !t {
  // expected-error @+1 {{its body is not a plain addition}}
  %0 = "linalg.add"(%x, %x, %x) <{operandSegmentSizes = array<i32: 2, 1>}> ({
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %product = arith.mulf %a, %b : f32
    linalg.yield %product : f32
  }) : (!t, !t, !t) -> !t
  return %0 : !t
}

// -----

!bounded = tensor<?xf32, #gather.bounds<[1, 8]>>

func.func private @same(%x: !bounded) -> !bounded {
  return %x : !bounded
}

// CHECK: @"50%s\00off_grad"
// CHECK-NEXT: return %arg1
func.func @"50%s\00off"(%x: !bounded) -> !bounded {
  %0 = call @same(%x) : (!bounded) -> !bounded
  return %0 : !bounded
}
