// DEFINE: %{opt} = %mlir-opt --load-dialect-plugin=%build/lib/libGatherPlugin.so --split-input-file
// RUN: %{opt} %s --verify-diagnostics -o %t \
// RUN:   --one-shot-bufferize='bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map'
// RUN: FileCheck %s --implicit-check-not='tensor<' --implicit-check-not=memref.alloc --implicit-check-not=memref.copy < %t
// RUN: %{opt} %t --pass-pipeline='builtin.module(gather-to-loops)' | not grep -E 'tensor<|gather\.into'
// RUN: %{opt} %t --pass-pipeline='builtin.module(gather-to-linalg)' | not grep -E 'tensor<|gather\.into'
// RUN: gather-opt %t --emit-bytecode | gather-opt | grep 'gather.into "sparse_grad"'

!table = tensor<9x4xf32>
!ids = tensor<2xi64>
!rows = tensor<2x4xf32>

// CHECK-LABEL: @fresh
// CHECK: %[[NEW:.*]] = memref.alloc(%{{.*}}) {{.*}} memref<?x4xf32>
// CHECK: gather.into "take" %arg0[%arg1] wrap_negative out_of_range(zero) outs(%[[NEW]])
// CHECK: return %[[NEW]]
func.func @fresh(%t: !table, %i: tensor<?xi64>) -> tensor<?x4xf32> {
  %r = gather.take %t[%i] wrap_negative out_of_range(zero) : (!table, tensor<?xi64>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: @side_by_side
// CHECK: %[[LEFT:.*]] = memref.subview %arg2[0, 0] [2, 4]
// CHECK: gather.into "take" {{.*}} outs(%[[LEFT]])
// CHECK: %[[RIGHT:.*]] = memref.subview %arg2[0, 4] [2, 4]
// CHECK: gather.into "take" {{.*}} out_of_range(clamp) outs(%[[RIGHT]])
func.func @side_by_side(%t: !table, %i: !ids, %out: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = gather.take %t[%i] : (!table, !ids) -> !rows
  %b = gather.take %t[%i] out_of_range(clamp) : (!table, !ids) -> !rows
  %half = tensor.insert_slice %a into %out[0, 0] [2, 4] [1, 1] : !rows into tensor<2x8xf32>
  %both = tensor.insert_slice %b into %half[0, 4] [2, 4] [1, 1] : !rows into tensor<2x8xf32>
  return %both : tensor<2x8xf32>
}

// CHECK-LABEL: @asked_its_size
// CHECK: %[[PART:.*]] = memref.subview %arg2[1, 0, 0] [1, %{{.*}}, 4]
// CHECK: gather.into "take" {{.*}} outs(%[[PART]])
func.func @asked_its_size(%t: !table, %i: tensor<?xi64>, %out: tensor<3x8x4xf32>) -> tensor<3x8x4xf32> {
  %r = gather.take %t[%i] : (!table, tensor<?xi64>) -> tensor<?x4xf32>
  %c0 = arith.constant 0 : index
  %n = tensor.dim %r, %c0 : tensor<?x4xf32>
  %s = tensor.insert_slice %r into %out[1, 0, 0] [1, %n, 4] [1, 1, 1] : tensor<?x4xf32> into tensor<3x8x4xf32>
  return %s : tensor<3x8x4xf32>
}

// CHECK-LABEL: @materialized
// CHECK: gather.into "take" %arg0[%arg1] outs(%arg2)
// CHECK: gather.into "take_grad" %arg0[%arg1] grad(%arg3) outs(%arg4)
func.func @materialized(%t: !table, %i: !ids, %out: memref<2x4xf32>, %g: !rows, %sums: !table) -> !table {
  %r = gather.take %t[%i] : (!table, !ids) -> !rows
  bufferization.materialize_in_destination %r in restrict writable %out : (!rows, memref<2x4xf32>) -> ()
  %d = gather.take_grad %g, %t[%i] : (!rows, !table, !ids) -> !table
  %s = bufferization.materialize_in_destination %d in %sums : (!table, !table) -> !table
  return %s : !table
}

// A gather must not write what it still reads, whatever a mark of the user's says.
// CHECK-LABEL: @into_its_own_table
// CHECK: %[[NEW:.*]] = memref.alloc()
// CHECK: gather.into "take" {{.*}} outs(%[[NEW]])
// CHECK: memref.copy %[[NEW]]
func.func @into_its_own_table(%t: !table, %i: !ids) -> !table {
  %r = gather.take %t[%i] {gather.writes_destination} : (!table, !ids) -> !rows
  %s = tensor.insert_slice %r into %t[0, 0] [2, 4] [1, 1] : !rows into !table
  return %s : !table
}

// Nor may it wait for its destination while its table changes.
// CHECK-LABEL: @table_changes_between
// CHECK: %[[NEW:.*]] = memref.alloc()
// CHECK: gather.into "take" {{.*}} outs(%[[NEW]])
// CHECK: linalg.fill
// CHECK: memref.copy %[[NEW]]
func.func @table_changes_between(%t: !table, %i: !ids, %out: !table, %x: f32) -> (!table, !table) {
  %r = gather.take %t[%i] : (!table, !ids) -> !rows
  %filled = linalg.fill ins(%x : f32) outs(%t : !table) -> !table
  %s = tensor.insert_slice %r into %out[0, 0] [2, 4] [1, 1] : !rows into !table
  return %s, %filled : !table, !table
}

// CHECK-LABEL: @sparse
// CHECK-COUNT-2: memref.alloc()
// CHECK: %[[COUNT:.*]] = gather.into "sparse_grad" {{.*}} -> index
// CHECK: memref.reinterpret_cast %{{.*}} sizes: [%[[COUNT]], 4]
func.func @sparse(%g: !rows, %t: !table, %i: !ids) -> (tensor<?xi64>, tensor<?x4xf32>) {
  %rows, %values = gather.sparse_grad %g, %t[%i] : (!rows, !table, !ids) -> (tensor<?xi64>, tensor<?x4xf32>)
  return %rows, %values : tensor<?xi64>, tensor<?x4xf32>
}

// CHECK-LABEL: @bounded
// CHECK: memref.alloc
// CHECK: cf.assert {{.*}}rule G5
func.func @bounded(%t: !table, %i: tensor<?xi64>) -> tensor<?x4xf32, #gather.bounds<[0, 8], ?>> {
  %r = gather.take %t[%i] : (!table, tensor<?xi64>) -> tensor<?x4xf32, #gather.bounds<[0, 8], ?>>
  return %r : tensor<?x4xf32, #gather.bounds<[0, 8], ?>>
}

// -----

func.func @unranked(%t: tensor<*xf32>, %i: tensor<2xi64>) -> tensor<*xf32> {
  // expected-error @+2 {{has unranked data; run --gather-infer-shapes, or cast it}}
  // expected-error @+1 {{failed to bufferize op}}
  %r = gather.take %t[%i] : (tensor<*xf32>, tensor<2xi64>) -> tensor<*xf32>
  return %r : tensor<*xf32>
}
