// RUN: gather-opt %s --gather-infer-shapes --split-input-file --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

!any = tensor<*xf32>
!ids = tensor<?xi64, #gather.bounds<[1, 8]>>

// CHECK: @callee({{.*}}) -> tensor<?x4xf32, #gather.bounds<[1, 8], ?>>
func.func private @callee(%d: tensor<9x4xf32>, %i: !ids) -> !any {
  %0 = gather.take %d[%i] : (tensor<9x4xf32>, !ids) -> !any
  return %0 : !any
}

// CHECK: @through_calls_and_casts({{.*}}) -> tensor<?xf32, #gather.bounds<[1, 8]>>
func.func @through_calls_and_casts(%d: tensor<9x4xf32>, %i: !ids, %j: tensor<i32>) -> !any {
  %0 = call @callee(%d, %i) : (tensor<9x4xf32>, !ids) -> !any
  %1 = tensor.cast %0 : !any to tensor<?x?xf32>
  %2 = gather.take %1[%j] axis(1) : (tensor<?x?xf32>, tensor<i32>) -> !any
  return %2 : !any
}

// CHECK: @run_time_axis({{.*}}) -> tensor<?x?xf32, #gather.bounds<[2, 9], [2, 4]>>
func.func @run_time_axis(%d: tensor<9x4xf32>, %i: tensor<2xi64>, %axis: tensor<i64>) -> !any {
  %0 = gather.dynamic_take %d[%i] axis(%axis) : (tensor<9x4xf32>, tensor<2xi64>, tensor<i64>) -> !any
  return %0 : !any
}

// CHECK: @keeps_what_the_type_said({{.*}}) -> tensor<3x4xf32>
func.func @keeps_what_the_type_said(%d: tensor<9x4xf32>, %i: !ids) -> tensor<3x?xf32> {
  %0 = gather.take %d[%i] : (tensor<9x4xf32>, !ids) -> tensor<3x?xf32>
  return %0 : tensor<3x?xf32>
}

// CHECK: @bounds_never_reach_a_slice({{.*}}) -> tensor<?x4xf32> {
// CHECK: %[[PLAIN:.*]] = tensor.cast {{.*}}bounds<[1, 8], ?>> to tensor<?x4xf32>
// CHECK: tensor.extract_slice %[[PLAIN]]{{.*}} : tensor<?x4xf32> to tensor<?x4xf32>
func.func @bounds_never_reach_a_slice(%d: tensor<9x4xf32>, %i: !ids, %n: index) -> tensor<?x4xf32> {
  %0 = gather.take %d[%i] : (tensor<9x4xf32>, !ids) -> tensor<?x4xf32>
  %1 = tensor.extract_slice %0[0, 0] [%n, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK: @bounds_on_a_slice_are_not_believed({{.*}}) -> tensor<?xf32> {
func.func @bounds_on_a_slice_are_not_believed(%d: tensor<9xf32>, %i: !ids, %n: index) -> !any {
  %0 = tensor.extract_slice %i[0] [%n] [1] : !ids to !ids
  %1 = gather.take %d[%0] : (tensor<9xf32>, !ids) -> !any
  return %1 : !any
}

// -----

func.func @contradiction(%d: tensor<9x4xf32>, %i: tensor<2xi64>) -> tensor<2x5xf32> {
  %0 = gather.take %d[%i] : (tensor<9x4xf32>, tensor<2xi64>) -> tensor<*xf32>
  // expected-error @+1 {{the result has shape [2, 4], but its type says [2, 5]}}
  %1 = gather.take %0[%i] : (tensor<*xf32>, tensor<2xi64>) -> tensor<2x5xf32>
  return %1 : tensor<2x5xf32>
}

// -----

!eight = tensor<?xf32, #gather.bounds<[8, 8]>>

// CHECK: @head({{.*}}) -> tensor<?xf32> {
func.func private @head(%t: !eight, %n: index) -> !eight {
  %0 = tensor.extract_slice %t[0] [%n] [1] : !eight to !eight
  return %0 : !eight
}

// CHECK: @bounds_in_a_result_type_are_not_believed({{.*}}) -> tensor<?xf32> {
func.func @bounds_in_a_result_type_are_not_believed(%t: !eight, %n: index) -> !eight {
  %0 = call @head(%t, %n) : (!eight, index) -> !eight
  return %0 : !eight
}

// -----

!eight = tensor<?xf32, #gather.bounds<[8, 8]>>

// CHECK: @still_checks_its_argument(%arg0: tensor<?xf32, #gather.bounds<[8, 8]>>)
func.func private @still_checks_its_argument(%t: !eight) {
  return
}

func.func @passes_a_slice(%t: !eight, %n: index) {
  %0 = tensor.extract_slice %t[0] [%n] [1] : !eight to !eight
  call @still_checks_its_argument(%0) : (!eight) -> ()
  return
}

// -----

func.func private @namesake(%t: tensor<3xf32>) -> tensor<*xf32> {
  %0 = tensor.cast %t : tensor<3xf32> to tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK: gpu.module
// CHECK: call @namesake() : () -> tensor<*xf32>
gpu.module @inner {
  func.func private @namesake() -> tensor<*xf32>
  func.func @caller() {
    %0 = func.call @namesake() : () -> tensor<*xf32>
    return
  }
}
