// RUN: gather-opt %s --inline=default-pipeline= --cse --loop-invariant-code-motion \
// RUN:   --resolve-ranked-shaped-type-result-dims | FileCheck %s

!data = tensor<5x4xf32>
!ids = tensor<?xi64>
!rows = tensor<?x4xf32>

func.func private @helper(%d: !data, %i: !ids) -> !rows {
  %0 = gather.take %d[%i] : (!data, !ids) -> !rows
  return %0 : !rows
}

// CHECK-LABEL: @inlined_shared_and_removed
// CHECK-NEXT: %[[ROWS:.*]] = gather.take %arg0[%arg1] :
// CHECK-NEXT: return %[[ROWS]], %[[ROWS]]
func.func @inlined_shared_and_removed(%d: !data, %i: !ids) -> (!rows, !rows) {
  %0 = call @helper(%d, %i) : (!data, !ids) -> !rows
  %1 = gather.take %d[%i] : (!data, !ids) -> !rows
  %unused = gather.take %d[%i] wrap_negative : (!data, !ids) -> !rows
  return %0, %1 : !rows, !rows
}

// CHECK-LABEL: @hoisted_only_if_it_cannot_fail
// CHECK-NEXT: gather.take {{.*}} out_of_range(clamp)
// CHECK-NEXT: scf.for
// CHECK-NEXT: gather.take %arg0[%arg1] :
// CHECK-NEXT: gather.take {{.*}} out_of_range(unchecked)
func.func @hoisted_only_if_it_cannot_fail(%d: !data, %i: !ids, %n: index) {
  scf.for %turn = %n to %n step %n {
    %0 = gather.take %d[%i] : (!data, !ids) -> !rows
    %1 = gather.take %d[%i] out_of_range(clamp) : (!data, !ids) -> !rows
    %2 = gather.take %d[%i] out_of_range(unchecked) : (!data, !ids) -> !rows
    func.call @use(%0, %1, %2) : (!rows, !rows, !rows) -> ()
  }
  return
}
func.func private @use(!rows, !rows, !rows)

// CHECK-LABEL: @dimension_of_a_result
// CHECK: %[[SIZE:.*]] = tensor.dim %arg1
// CHECK-NEXT: return %[[SIZE]]
func.func @dimension_of_a_result(%d: !data, %i: !ids) -> index {
  %c0 = arith.constant 0 : index
  %0 = gather.take %d[%i] : (!data, !ids) -> !rows
  %size = tensor.dim %0, %c0 : !rows
  return %size : index
}
