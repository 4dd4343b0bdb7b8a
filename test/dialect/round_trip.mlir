// RUN: gather-opt %s --mlir-print-local-scope | gather-opt --mlir-print-local-scope | FileCheck %s
// RUN: gather-opt %s --mlir-print-op-generic | gather-opt --mlir-print-local-scope | FileCheck %s
// RUN: gather-opt %s --emit-bytecode | gather-opt --mlir-print-local-scope | FileCheck %s

// This file as format version 1 wrote it. It must open in every later version, so never remake it.
// RUN: gather-opt %S/Inputs/version1.mlirbc --mlir-print-local-scope | FileCheck %s

!any = tensor<*xf32>
!ids = tensor<*xi64>

// CHECK: tensor<?x?x4xf32, #gather.bounds<[2, 8], [1, ?], ?>>
func.func private @bounded(tensor<?x?x4xf32, #gather.bounds<[2, 8], [1, ?], ?>>)

func.func @all(%d: !any, %i: !ids, %n: !ids, %g: !any) {
  // CHECK: gather.take %arg0[%arg1] :
  %0 = gather.take %d[%i] axis(0) out_of_range(error) : (!any, !ids) -> !any
  // CHECK: gather.take %arg0[%arg1] axis(-1) batch_dims(1) wrap_negative out_of_range(zero) :
  %1 = gather.take %d[%i] out_of_range(zero) wrap_negative batch_dims(1) axis(-1) : (!any, !ids) -> !any
  // CHECK: gather.dynamic_take %arg0[%arg1] axis(%arg2) batch_dims(-1) out_of_range(clamp) :
  %2 = gather.dynamic_take %d[%i] axis(%n) batch_dims(-1) out_of_range(clamp) : (!any, !ids, !ids) -> !any
  // CHECK: gather.elements %arg0[%arg1] axis(2) out_of_range(unchecked) :
  %3 = gather.elements %d[%i] axis(2) out_of_range(unchecked) : (!any, !ids) -> !any
  // CHECK: gather.nd %arg0[%arg1] batch_dims(1) :
  %4 = gather.nd %d[%i] batch_dims(1) : (!any, !ids) -> !any
  // CHECK: gather.bag sum %arg0[%arg1] offsets(%arg2) weights(%arg3) :
  %5 = gather.bag sum %d[%i] weights(%g) offsets(%n) : (!any, !ids, !ids, !any) -> !any
  // CHECK: gather.bag max %arg0[%arg1] wrap_negative :
  %6 = gather.bag max %d[%i] wrap_negative : (!any, !ids) -> !any
  // CHECK: gather.take_grad %arg3, %arg0[%arg1] axis(1) batch_dims(1) :
  %7 = gather.take_grad %g, %d[%i] axis(1) batch_dims(1) : (!any, !any, !ids) -> !any
  // CHECK: gather.dynamic_take_grad %arg3, %arg0[%arg1] axis(%arg2) :
  %8 = gather.dynamic_take_grad %g, %d[%i] axis(%n) : (!any, !any, !ids, !ids) -> !any
  // CHECK: gather.elements_grad %arg3, %arg0[%arg1] axis(1) :
  %9 = gather.elements_grad %g, %d[%i] axis(1) : (!any, !any, !ids) -> !any
  // CHECK: gather.nd_grad %arg3, %arg0[%arg1] batch_dims(2) :
  %10 = gather.nd_grad %g, %d[%i] batch_dims(2) : (!any, !any, !ids) -> !any
  // CHECK: gather.bag_spread mean %arg3, %arg0[%arg1] offsets(%arg2) :
  %11 = gather.bag_spread mean %g, %d[%i] offsets(%n) : (!any, !any, !ids, !ids) -> !any
  // CHECK: gather.sparse_grad %arg3, %arg0[%arg1] wrap_negative :
  %12:2 = gather.sparse_grad %g, %d[%i] wrap_negative : (!any, !any, !ids) -> (tensor<?xi64>, !any)
  return
}
