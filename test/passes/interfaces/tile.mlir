// RUN: %mlir-opt --load-dialect-plugin=%build/lib/libGatherPlugin.so %s --split-input-file --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(transform-interpreter,canonicalize,cse)' | FileCheck %s

// Each tile of the matmul gathers its own rows, from the whole table.
// CHECK-LABEL: @fused
// CHECK-NOT: gather.take
// CHECK: scf.forall (%{{.*}}) in (16)
// CHECK: %[[IDS:.*]] = tensor.extract_slice %arg1[%{{.*}}] [8] [1]
// CHECK: gather.take %arg0[%[[IDS]]] wrap_negative {label} : (tensor<1000x64xf32>, tensor<8xi64>) -> tensor<8x64xf32>
// CHECK: linalg.matmul
module attributes {transform.with_named_sequence} {
  func.func @fused(%t: tensor<1000x64xf32>, %ids: tensor<128xi64>, %w: tensor<64x32xf32>, %o: tensor<128x32xf32>) -> tensor<128x32xf32> {
    %x = gather.take %t[%ids] wrap_negative {label} : (tensor<1000x64xf32>, tensor<128xi64>) -> tensor<128x64xf32>
    %y = linalg.matmul ins(%x, %w : tensor<128x64xf32>, tensor<64x32xf32>) outs(%o : tensor<128x32xf32>) -> tensor<128x32xf32>
    return %y : tensor<128x32xf32>
  }
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %m : (!transform.any_op) -> !transform.any_op
    %g = transform.get_producer_of_operand %mm[0] : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_forall %mm tile_sizes [8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fused, %same = transform.structured.fuse_into_containing_op %g into %loop : (!transform.any_op, !transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// No size that the tiling asks for keeps the whole take alive.
// CHECK-LABEL: @fused_with_open_sizes
// CHECK-NOT: gather.take
// CHECK: scf.forall
// CHECK: gather.take
module attributes {transform.with_named_sequence} {
  func.func @fused_with_open_sizes(%t: tensor<?x64xf32>, %ids: tensor<?xi64>, %w: tensor<64x32xf32>, %o: tensor<?x32xf32>) -> tensor<?x32xf32> {
    %x = gather.take %t[%ids] : (tensor<?x64xf32>, tensor<?xi64>) -> tensor<?x64xf32>
    %y = linalg.matmul ins(%x, %w : tensor<?x64xf32>, tensor<64x32xf32>) outs(%o : tensor<?x32xf32>) -> tensor<?x32xf32>
    return %y : tensor<?x32xf32>
  }
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %m : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.fuse %mm tile_sizes [8] {use_forall} : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// The producers of the indices and of the table's columns go into the tile too.
// CHECK-LABEL: @with_producers
// CHECK: scf.for
// CHECK: scf.for
// CHECK-DAG: linalg.exp ins(%{{.*}} : tensor<100x16xf32>)
// CHECK-DAG: linalg.add ins(%{{.*}} : tensor<4xi64>, tensor<4xi64>)
// CHECK: gather.take {{.*}} -> tensor<4x16xf32>
module attributes {transform.with_named_sequence} {
  func.func @with_producers(%t: tensor<100x64xf32>, %i: tensor<32xi64>) -> tensor<32x64xf32> {
    %table = linalg.exp ins(%t : tensor<100x64xf32>) outs(%t : tensor<100x64xf32>) -> tensor<100x64xf32>
    %ids = linalg.add ins(%i, %i : tensor<32xi64>, tensor<32xi64>) outs(%i : tensor<32xi64>) -> tensor<32xi64>
    %x = gather.take %table[%ids] : (tensor<100x64xf32>, tensor<32xi64>) -> tensor<32x64xf32>
    return %x : tensor<32x64xf32>
  }
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %g = transform.structured.match ops{["gather.take"]} in %m : (!transform.any_op) -> !transform.any_op
    %tiled, %loops:2 = transform.structured.fuse %g tile_sizes [4, 16] : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// The tiles' batch sizes agree whatever the operands' are, so those are asserted.
// CHECK-LABEL: @batched
// CHECK: cf.assert %{{.*}}rule G4: batch dimension 0 is ? in data but ? in indices
// CHECK: gather.take {{.*}} axis(1) batch_dims(1) {tiled} : (tensor<?x9xf32>, tensor<?x5xi32>) -> tensor<?x5xf32>
// CHECK-LABEL: @constant_axis
// CHECK: gather.take {{.*}} axis(1) {tiled} : (tensor<2x9xf32>, tensor<5xi32>) -> tensor<2x5xf32>
module attributes {transform.with_named_sequence} {
  func.func @batched(%t: tensor<?x9xf32>, %i: tensor<?x5xi32>) -> tensor<?x5xf32> {
    %x = gather.take %t[%i] axis(1) batch_dims(1) {tiled} : (tensor<?x9xf32>, tensor<?x5xi32>) -> tensor<?x5xf32>
    return %x : tensor<?x5xf32>
  }
  func.func @constant_axis(%t: tensor<4x9xf32>, %i: tensor<5xi32>) -> tensor<4x5xf32> {
    %axis = arith.constant dense<-1> : tensor<i64>
    %x = gather.dynamic_take %t[%i] axis(%axis) {tiled} : (tensor<4x9xf32>, tensor<5xi32>, tensor<i64>) -> tensor<4x5xf32>
    return %x : tensor<4x5xf32>
  }
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %g = transform.structured.match attributes {tiled} in %m : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_forall %g tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

module attributes {transform.with_named_sequence} {
  func.func @open_axis(%t: tensor<4x9xf32>, %i: tensor<5xi32>, %axis: tensor<i64>) -> tensor<?x?xf32> {
    // expected-error @+4 {{to tile operation}}
    // expected-error @+3 {{failed to generate tiling loops}}
    // expected-error @+2 {{cannot be tiled, since only the run tells its axis}}
    // expected-note @+1 {{when applied to this op}}
    %x = gather.dynamic_take %t[%i] axis(%axis) : (tensor<4x9xf32>, tensor<5xi32>, tensor<i64>) -> tensor<?x?xf32>
    return %x : tensor<?x?xf32>
  }
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    %g = transform.structured.match ops{["gather.dynamic_take"]} in %m : (!transform.any_op) -> !transform.any_op
    // expected-error @+1 {{failed to apply}}
    %tiled, %loop = transform.structured.tile_using_forall %g tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
