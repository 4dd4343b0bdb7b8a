// DEFINE: %{opt} = %mlir-opt --load-dialect-plugin=%build/lib/libGatherPlugin.so %s
// RUN: %{opt} --sccp | FileCheck %s --check-prefix=SCCP
// RUN: %{opt} --pass-pipeline='builtin.module(func.func(affine-simplify-min-max),canonicalize)' | FileCheck %s --check-prefix=BOUNDS

// The indices are constant only by way of the call.
// SCCP-LABEL: @looked_up
// SCCP: %[[ROWS:.*]] = arith.constant dense<[30, 10]>
// SCCP: return %[[ROWS]]
func.func private @looked_up(%ids: tensor<2xi64>) -> tensor<2xi32> {
  %table = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
  %r = gather.take %table[%ids] wrap_negative : (tensor<3xi32>, tensor<2xi64>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

// SCCP-LABEL: @caller
// SCCP-DAG: arith.constant dense<[0, 2]> : tensor<2xi64>
// SCCP-DAG: arith.constant dense<[10, 30]> : tensor<2xi32>
// SCCP-NOT: gather.
// SCCP: return
func.func @caller(%table: tensor<3xi32>) -> (tensor<2xi64>, tensor<2xi32>) {
  %ids = arith.constant dense<[-1, 0]> : tensor<2xi64>
  %r = call @looked_up(%ids) : (tensor<2xi64>) -> tensor<2xi32>
  %rows, %values = gather.sparse_grad %r, %table[%ids] wrap_negative
      : (tensor<2xi32>, tensor<3xi32>, tensor<2xi64>) -> (tensor<2xi64>, tensor<2xi32>)
  return %rows, %values : tensor<2xi64>, tensor<2xi32>
}

// SCCP-LABEL: @bad_index_stays
// SCCP: gather.take
func.func @bad_index_stays() -> tensor<1xi32> {
  %table = arith.constant dense<[10, 20, 30]> : tensor<3xi32>
  %ids = arith.constant dense<3> : tensor<1xi64>
  %r = gather.take %table[%ids] : (tensor<3xi32>, tensor<1xi64>) -> tensor<1xi32>
  return %r : tensor<1xi32>
}

// BOUNDS-LABEL: @bags_are_one_fewer
// BOUNDS-NOT: affine.min
// BOUNDS: return
func.func @bags_are_one_fewer(%t: tensor<9xf32>, %i: tensor<?xi64>, %offsets: tensor<?xi64>) -> index {
  %c0 = arith.constant 0 : index
  %r = gather.bag sum %t[%i] offsets(%offsets) : (tensor<9xf32>, tensor<?xi64>, tensor<?xi64>) -> tensor<?xf32>
  %bags = tensor.dim %r, %c0 : tensor<?xf32>
  %entries = tensor.dim %offsets, %c0 : tensor<?xi64>
  %least = affine.min affine_map<()[x, y] -> (x, y)>()[%bags, %entries]
  return %least : index
}

// BOUNDS-LABEL: @rows_are_at_most_the_tables
// BOUNDS-NOT: affine.min
// BOUNDS: %[[STAYS:.*]] = affine.min
// BOUNDS: return %dim, %[[STAYS]]
func.func @rows_are_at_most_the_tables(%g: tensor<?xf32>, %t: tensor<9xf32>, %i: tensor<?xi64>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %rows, %values = gather.sparse_grad %g, %t[%i] : (tensor<?xf32>, tensor<9xf32>, tensor<?xi64>) -> (tensor<?xi64>, tensor<?xf32>)
  %n = tensor.dim %rows, %c0 : tensor<?xi64>
  %known = affine.min affine_map<()[x] -> (x, 10)>()[%n]
  %open = affine.min affine_map<()[x] -> (x, 5)>()[%n]
  return %known, %open : index, index
}
