// RUN: gather-opt %s --canonicalize --allow-unregistered-dialect | FileCheck %s
// RUN: gather-opt %s --canonicalize=top-down=false --allow-unregistered-dialect | FileCheck %s
// RUN: gather-opt %s --gather-fold --allow-unregistered-dialect --verify-diagnostics | FileCheck %s
// RUN: gather-opt %s --gather-fold=growth-limit=4000000 --allow-unregistered-dialect \
// RUN:   --mlir-elide-elementsattrs-if-larger=9 | FileCheck %s --check-prefix=RAISED

// CHECK-LABEL: @packed_bits_nibbles_and_strings
// CHECK-DAG: dense<[true, false]> : tensor<2xi1>
// CHECK-DAG: dense<[-8, 7]> : tensor<2xi4>
// CHECK-DAG: dense<["c", "a"]> : tensor<2x!tf.string>
// CHECK-NOT: gather.
func.func @packed_bits_nibbles_and_strings() -> (tensor<2xi1>, tensor<2xi4>, tensor<2x!tf.string>) {
  %i = arith.constant dense<[-1, 0]> : tensor<2xi32>
  %bits = arith.constant dense<[false, false, false, false, false, false, false, false, true]> : tensor<9xi1>
  %nibbles = arith.constant dense<[7, 0, -8]> : tensor<3xi4>
  %words = arith.constant dense<["a", "b", "c"]> : tensor<3x!tf.string>
  %0 = gather.take %bits[%i] wrap_negative : (tensor<9xi1>, tensor<2xi32>) -> tensor<2xi1>
  %1 = gather.take %nibbles[%i] wrap_negative : (tensor<3xi4>, tensor<2xi32>) -> tensor<2xi4>
  %2 = gather.take %words[%i] wrap_negative : (tensor<3x!tf.string>, tensor<2xi32>) -> tensor<2x!tf.string>
  return %0, %1, %2 : tensor<2xi1>, tensor<2xi4>, tensor<2x!tf.string>
}

// CHECK-LABEL: @resource_and_gradient
// CHECK-NEXT: dense<[0, 0, 6]> : tensor<3xi32>
// CHECK-NEXT: return
func.func @resource_and_gradient(%like: tensor<3xi32>) -> tensor<3xi32> {
  %table = arith.constant dense_resource<table> : tensor<3xi32>
  %i = arith.constant dense<2> : tensor<2xi64>
  %0 = gather.take %table[%i] : (tensor<3xi32>, tensor<2xi64>) -> tensor<2xi32>
  %1 = gather.take_grad %0, %like[%i] : (tensor<2xi32>, tensor<3xi32>, tensor<2xi64>) -> tensor<3xi32>
  return %1 : tensor<3xi32>
}

// CHECK-LABEL: @growth
// CHECK: gather.take
// RAISED-LABEL: @growth
// RAISED-NOT: gather.take
// RAISED: return
func.func @growth() -> tensor<200000x2xf32> {
  %table = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xf32>
  %i = arith.constant dense<0> : tensor<200000xi8>
  // expected-remark @+1 {{1600000}}
  %0 = gather.take %table[%i] : (tensor<1x2xf32>, tensor<200000xi8>) -> tensor<200000x2xf32>
  return %0 : tensor<200000x2xf32>
}

// CHECK-LABEL: @bad_index
// CHECK: gather.take
func.func @bad_index() -> tensor<2xf32> {
  %table = arith.constant dense<1.0> : tensor<3xf32>
  %i = arith.constant dense<[0, 3]> : tensor<2xi64>
  // expected-warning @+1 {{indices[1] = 3 is not in [0, 3)}}
  %0 = gather.take %table[%i] : (tensor<3xf32>, tensor<2xi64>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @partly_known_shape
// CHECK-DAG: dense<7> : tensor<index>
// CHECK-DAG: tensor.dim %arg0
// CHECK-NOT: gather.
func.func @partly_known_shape(%x: tensor<?x7xf32>) -> (tensor<index>, tensor<1xindex>) {
  %shape = shape.shape_of %x : tensor<?x7xf32> -> tensor<2xindex>
  %last = arith.constant dense<-1> : tensor<i64>
  %first = arith.constant dense<0> : tensor<1xi64>
  %0 = gather.take %shape[%last] wrap_negative : (tensor<2xindex>, tensor<i64>) -> tensor<index>
  %1 = gather.take %shape[%first] : (tensor<2xindex>, tensor<1xi64>) -> tensor<1xindex>
  return %0, %1 : tensor<index>, tensor<1xindex>
}

!d = tensor<3x6xf32>
!r = tensor<3x3xf32>
!i = tensor<3xi64>

// CHECK-LABEL: @constant_axis
// CHECK-NEXT: gather.take %arg0[%arg1] axis(1) :
func.func @constant_axis(%d: !d, %i: !i) -> !r {
  %axis = arith.constant dense<-1> : tensor<i32>
  %0 = gather.dynamic_take %d[%i] axis(%axis) : (!d, !i, tensor<i32>) -> !r
  return %0 : !r
}

// CHECK-LABEL: @identity_steps_and_valid_indices
// CHECK: %[[SLICE:.*]] = tensor.extract_slice %arg0[0, 1] [3, 3] [1, 2]
// CHECK: %[[TAKE:.*]] = gather.take {{.*}} axis(1) out_of_range(unchecked)
// CHECK: return %arg0, %[[SLICE]], %[[TAKE]]
func.func @identity_steps_and_valid_indices(%d: !d) -> (!d, !r, !r) {
  %identity = arith.constant dense<[0, 1, 2]> : !i
  %steps = arith.constant dense<[1, 3, 5]> : !i
  %valid = arith.constant dense<[4, 0, 5]> : !i
  %0 = gather.take %d[%identity] : (!d, !i) -> !d
  %1 = gather.take %d[%steps] axis(1) : (!d, !i) -> !r
  %2 = gather.take %d[%valid] axis(1) : (!d, !i) -> !r
  return %0, %1, %2 : !d, !r, !r
}

// CHECK-LABEL: @slice_of_nothing
// CHECK: tensor.empty({{.*}}) : tensor<?x0xf32>
func.func @slice_of_nothing(%d: tensor<2x?x0xf32>) -> tensor<?x0xf32> {
  %i = arith.constant dense<1> : tensor<i64>
  %0 = gather.take %d[%i] : (tensor<2x?x0xf32>, tensor<i64>) -> tensor<?x0xf32>
  return %0 : tensor<?x0xf32>
}

// CHECK-LABEL: @composed
// CHECK: %[[INDICES:.*]] = gather.take %arg1[%arg2]
// CHECK: gather.take %arg0[%[[INDICES]]]
func.func @composed(%d: tensor<99x64xf32>, %i: tensor<50xi64>, %j: !i) -> tensor<3x64xf32> {
  %0 = gather.take %d[%i] out_of_range(clamp) : (tensor<99x64xf32>, tensor<50xi64>) -> tensor<50x64xf32>
  %1 = gather.take %0[%j] : (tensor<50x64xf32>, !i) -> tensor<3x64xf32>
  return %1 : tensor<3x64xf32>
}

// CHECK-LABEL: @composed_to_another_rank
// CHECK: gather.take %arg0[%{{.*}}] out_of_range(clamp) : (tensor<99x64xf32>, tensor<3x3xi64>)
func.func @composed_to_another_rank(%d: tensor<99x64xf32>, %i: tensor<50xi64>, %j: tensor<3x3xi64>) -> tensor<3x3x64xf32> {
  %0 = gather.take %d[%i] batch_dims(-1) out_of_range(clamp) : (tensor<99x64xf32>, tensor<50xi64>) -> tensor<50x64xf32>
  %1 = gather.take %0[%j] : (tensor<50x64xf32>, tensor<3x3xi64>) -> tensor<3x3x64xf32>
  return %1 : tensor<3x3x64xf32>
}

// CHECK-LABEL: @not_composed_if_an_error_would_be_lost
// CHECK: gather.take %arg0[%arg1]
func.func @not_composed_if_an_error_would_be_lost(%d: tensor<99x64xf32>, %i: tensor<50xi64>, %j: !i) -> tensor<3x64xf32> {
  %0 = gather.take %d[%i] : (tensor<99x64xf32>, tensor<50xi64>) -> tensor<50x64xf32>
  %1 = gather.take %0[%j] : (tensor<50x64xf32>, !i) -> tensor<3x64xf32>
  return %1 : tensor<3x64xf32>
}

// CHECK-LABEL: @from_a_splat
// CHECK-DAG: %[[SPLAT:.*]] = arith.constant dense<2.000000e+00> : tensor<3x3xf32>
// CHECK: %[[ZERO:.*]] = gather.take {{.*}} out_of_range(zero)
// CHECK: return %[[SPLAT]], %[[ZERO]]
func.func @from_a_splat(%i: !i) -> (!r, !r) {
  %d = arith.constant dense<2.0> : !d
  %0 = gather.take %d[%i] axis(1) out_of_range(clamp) : (!d, !i) -> !r
  %1 = gather.take %d[%i] axis(1) out_of_range(zero) : (!d, !i) -> !r
  return %0, %1 : !r, !r
}

// CHECK-LABEL: @tuples_of_one
// CHECK: gather.take {{.*}} out_of_range(zero)
// CHECK: gather.nd %arg0[%arg1] :
func.func @tuples_of_one(%d: !d, %i: tensor<3x1xi64>) -> (!d, !d) {
  %0 = gather.nd %d[%i] out_of_range(zero) : (!d, tensor<3x1xi64>) -> !d
  %1 = gather.nd %d[%i] : (!d, tensor<3x1xi64>) -> !d
  return %0, %1 : !d, !d
}

// CHECK-NOT: table:
{-#
  dialect_resources: { builtin: { table: "0x04000000010000000200000003000000" } }
#-}
