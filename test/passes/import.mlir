// RUN: gather-opt %s --gather-import --split-input-file --verify-diagnostics | FileCheck %s
// RUN: gather-opt %s --gather-import=tf-device=gpu --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=GPU

!d = tensor<2x3xf32>
!i = tensor<2x1xi64>
!any = tensor<*xf32>

// CHECK-LABEL: @conventions
func.func @conventions(%d: !d, %i: !i, %axis: tensor<i64>, %g: !any, %f: tensor<f32>) {
  // CHECK: gather.take %arg0[%arg1] wrap_negative {gather.gradient = "sparse"}
  %0 = "caffe2.Gather"(%d, %i) : (!d, !i) -> !any
  // CHECK: gather.take %arg0[%arg1] axis(-2) {gather.gradient = "dense"}
  %1 = "caffe2.Gather"(%d, %i) {axis = -2 : i32} : (!d, !i) -> !any
  // CHECK: gather.take %arg0[%arg1] axis(1) batch_dims(1) {
  %2 = "caffe2.Gather"(%d, %i) {axis = 1, match_outer = true} : (!d, !i) -> !any
  // CHECK: gather.take_grad %arg3, %arg0[%arg1] axis(1) :
  %3 = "caffe2.BatchGatherGradient"(%d, %i, %g) : (!d, !i, !any) -> !any
  // CHECK: gather.take_grad %arg3, %arg0[%arg1] :
  %4 = "caffe2.SparseToDense"(%i, %g, %d) : (!i, !any, !d) -> !any
  // CHECK: gather.dynamic_take %arg0[%arg1] axis(%arg2) batch_dims(1) :
  // GPU: gather.dynamic_take %arg0[%arg1] axis(%arg2) batch_dims(1) out_of_range(zero) :
  %5 = "tf.GatherV2"(%d, %i, %axis) {batch_dims = 1} : (!d, !i, tensor<i64>) -> !any
  // CHECK: gather.nd %arg0[%arg1] :
  %6 = "tf.GatherNd"(%d, %i) : (!d, !i) -> !any
  // CHECK: gather.take {{.*}} axis(1) wrap_negative : (tensor<2x3xf32>, tensor<2xi64>)
  %7 = "paddle.gather"(%d, %i) {axis = 1 : ui8} : (!d, !i) -> !any
  // CHECK: gather.take %arg0[%arg1] axis(1) wrap_negative :
  %8 = "ngraph.Gather"(%d, %i) {axis = 1} : (!d, !i) -> !any
  // CHECK: gather.dynamic_take %arg0[%arg1] axis(%arg2) wrap_negative :
  %9 = "ngraph.Gather"(%d, %i, %axis) : (!d, !i, tensor<i64>) -> !any
  // CHECK: gather.dynamic_take %arg0[%arg1] axis(%arg2) wrap_negative out_of_range(zero) :
  %10 = "openvino.Gather"(%d, %i, %axis) : (!d, !i, tensor<i64>) -> !any
  // CHECK: gather.take {{.*}} axis(-1) : (tensor<2x3xf32>, tensor<1xf32>) -> tensor<2x1xf32>
  %11 = "bigdl.Gather"(%d, %f) {dim = 0} : (!d, tensor<f32>) -> tensor<2x1xf32>
  // CHECK: gather.elements %arg0[%arg1] axis(1) wrap_negative :
  %12 = "onnx.GatherElements"(%d, %i) {axis = 1 : si64} : (!d, !i) -> !any
  // CHECK: gather.nd %arg0[%arg1] batch_dims(1) wrap_negative :
  %13 = "onnx.GatherND"(%d, %i) {batch_dims = 1 : si64} : (!d, !i) -> !any
  // CHECK: "onnx.Relu"
  %14 = "onnx.Relu"(%13) : (!any) -> !any
  return
}

// -----

// CHECK-LABEL: @upstream
// CHECK: gather.take %arg0[%arg1] axis(1) batch_dims(1) :
// CHECK: gather.take {{.*}} axis(1) :
// CHECK-NOT: tensor.gather
func.func @upstream(%d: tensor<2x3x4xf32>, %i: tensor<2x1xi32>) -> (tensor<2x1x4xf32>, tensor<2x2x1x4xf32>) {
  %0 = tosa.gather %d, %i : (tensor<2x3x4xf32>, tensor<2x1xi32>) -> tensor<2x1x4xf32>
  %1 = tensor.gather %d[%i] gather_dims([1]) : (tensor<2x3x4xf32>, tensor<2x1xi32>) -> tensor<2x2x1x4xf32>
  return %0, %1 : tensor<2x1x4xf32>, tensor<2x2x1x4xf32>
}

// -----

// CHECK-LABEL: @stablehlo
// CHECK: gather.{{take|nd}} {{.*}} out_of_range(clamp)
// CHECK: "stablehlo.gather"
func.func @stablehlo(%d: tensor<5x4xf32>, %i: tensor<3x1xi32>) -> (tensor<3x4xf32>, tensor<3x2x4xf32>) {
  %0 = "stablehlo.gather"(%d, %i) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<5x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // expected-remark @+1 {{is left as it is: it takes a window of 2 from dimension 0}}
  %1 = "stablehlo.gather"(%d, %i) {slice_sizes = array<i64: 2, 4>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1, 2], start_index_map = [0], index_vector_dim = 1>}
    : (tensor<5x4xf32>, tensor<3x1xi32>) -> tensor<3x2x4xf32>
  return %0, %1 : tensor<3x4xf32>, tensor<3x2x4xf32>
}

// -----

!d = tensor<2x3xf32>
!i = tensor<3x2xi32>
!any = tensor<*xf32>

func.func @refused(%d: !d, %i: !i, %axis: tensor<i64>) {
  // expected-error @+1 {{match_outer needs axis >= 1, but axis is 0}}
  %0 = "caffe2.Gather"(%d, %i) {match_outer = true} : (!d, !i) -> !any
  // expected-error @+1 {{batch dimension 0 is 2 in params but 3 in indices}}
  %1 = "tf.GatherV2"(%d, %i, %axis) {batch_dims = 1} : (!d, !i, tensor<i64>) -> !any
  // expected-error @+1 {{the index must have rank 0 or 1, or be [N, 1], but has shape [3, 2]}}
  %2 = "paddle.gather"(%d, %i) : (!d, !i) -> !any
  // expected-error @+1 {{dim 3 is not in [-1, 2]; it counts from 1}}
  %3 = "bigdl.Gather"(%d, %i) {dim = 3} : (!d, !i) -> !any
  // expected-error @+1 {{indices must hold int64, not i32}}
  %4 = "onnx.GatherND"(%d, %i) : (!d, !i) -> !any
  // expected-error @+1 {{the attribute 'axis' must be an integer}}
  %5 = "ngraph.Gather"(%d, %i) {axis = "one"} : (!d, !i) -> !any
  // expected-error @+1 {{needs 3 operands and one result, but has 2 and 1}}
  %6 = "openvino.Gather"(%d, %i) : (!d, !i) -> !any
  return
}
