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

func.func @max(%d: tensor<5xf32>, %i: tensor<3x2xi64>) -> tensor<3xf32> {
  // expected-error @+1 {{has no gradient for max}}
  %0 = gather.bag max %d[%i] : (tensor<5xf32>, tensor<3x2xi64>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
