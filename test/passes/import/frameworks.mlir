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

// CHECK-LABEL: @other_names
func.func @other_names(%d: tensor<6x4xf32>, %i: tensor<3x1xi32>, %v: tensor<3xi32>,
                       %variable: tensor<!tf_type.resource<tensor<6x4xf32>>>, %ng: !ng.tensor<6x4xf32>,
                       %ng_ids: !ng.tensor<3x!ng.i64>) -> !ng.tensor<3x4xf32> {
  // CHECK: gather.nd %arg0[%arg1] out_of_range(zero) :
  %0 = "tf.GatherNd"(%d, %i) {bad_indices_policy = "IGNORE"} : (tensor<6x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // CHECK: gather.nd %arg0[%arg1] :
  // GPU-LABEL: @other_names
  // GPU: gather.nd %arg0[%arg1] :
  %1 = "tf.GatherNd"(%d, %i) {bad_indices_policy = "ERROR"} : (tensor<6x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // CHECK: %[[READ:.*]] = "tf.ReadVariableOp"(%arg3) : {{.*}} -> tensor<6x4xf32>
  // CHECK: gather.take %[[READ]][%arg2] :
  %2 = "tf.ResourceGather"(%variable, %v) : (tensor<!tf_type.resource<tensor<6x4xf32>>>, tensor<3xi32>) -> tensor<*xf32>
  // CHECK: gather.take %arg0[%arg2] axis(1) :
  %3 = "tfl.gather"(%d, %v) {axis = 1 : i32} : (tensor<6x4xf32>, tensor<3xi32>) -> tensor<6x3xf32>
  // CHECK: gather.nd %arg0[%arg1] :
  %4 = "tfl.gather_nd"(%d, %i) : (tensor<6x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // CHECK: gather.take %arg0[%arg2] :
  %5 = "tfl.embedding_lookup"(%v, %d) : (tensor<3xi32>, tensor<6x4xf32>) -> tensor<3x4xf32>
  // CHECK-NEXT: gather.take %arg0[%arg2] axis(1) wrap_negative :
  %axis = "pd_op.full"() {value = 1 : i32} : () -> tensor<1xi32>
  %6 = "pd_op.gather"(%d, %v, %axis) : (tensor<6x4xf32>, tensor<3xi32>, tensor<1xi32>) -> tensor<6x3xf32>
  // CHECK: gather.take %arg0[%arg2] axis(1) :
  %7 = "caffe2.BatchGather"(%d, %v) : (tensor<6x4xf32>, tensor<3xi32>) -> tensor<6x3xf32>
  // CHECK: gather.nd %arg0[%arg1] wrap_negative :
  %8 = "onnx.GatherND"(%d, %i) : (tensor<6x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  // CHECK: gather.take {{.*}} wrap_negative : (tensor<6x4xf32>, tensor<3xi64>) -> tensor<3x4xf32>
  // CHECK: unrealized_conversion_cast {{.*}} to !ng.tensor<3x4xf32>
  %9 = "ng.gather"(%ng, %ng_ids) {axis = 0} : (!ng.tensor<6x4xf32>, !ng.tensor<3x!ng.i64>) -> !ng.tensor<3x4xf32>
  // expected-remark @+1 {{'tfl.embedding_lookup' is left as it is: it dequantises the rows that it takes}}
  %10 = "tfl.embedding_lookup"(%v, %i) : (tensor<3xi32>, tensor<3x1xi32>) -> tensor<3x1xf32>
  // expected-remark @+1 {{'acme.BatchedGather' is left as it is: no import is known}}
  %11 = "acme.BatchedGather"(%d, %v) : (tensor<6x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  %12 = "stablehlo.all_gather"(%d) : (tensor<6x4xf32>) -> tensor<12x4xf32>
  return %9 : !ng.tensor<3x4xf32>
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
  // expected-error @+1 {{indices must hold int32 or int64, not f32}}
  %4 = "onnx.GatherND"(%d, %d) : (!d, !d) -> !any
  // expected-error @+1 {{bad_indices_policy must be "", "DEFAULT", "ERROR" or "IGNORE", not "ignore"}}
  %7 = "tf.GatherNd"(%d, %i) {bad_indices_policy = "ignore"} : (!d, !i) -> !any
  // expected-error @+1 {{the attribute 'axis' must be an integer}}
  %5 = "ngraph.Gather"(%d, %i) {axis = "one"} : (!d, !i) -> !any
  // expected-error @+1 {{needs 3 operands and one result, but has 2 and 1}}
  %6 = "openvino.Gather"(%d, %i) : (!d, !i) -> !any
  return
}
