// What version 2 added, beside round_trip.mlir's ops.
// RUN: gather-opt %s | gather-opt | FileCheck %s --check-prefixes=CHECK,TWO
// RUN: gather-opt %s --mlir-print-op-generic | gather-opt | FileCheck %s --check-prefixes=CHECK,TWO
// RUN: gather-opt %s --emit-bytecode | gather-opt | FileCheck %s --check-prefixes=CHECK,TWO
// RUN: gather-opt %s --emit-bytecode --emit-bytecode-version=5 | gather-opt | FileCheck %s --check-prefixes=CHECK,TWO

// These must open in every later version, so never remake them. The first is this file. The others are its first
// function as version 1 wrote it, in MLIR's own formats 6, 5 and 4, which each keep properties in their own way.
// RUN: gather-opt %S/Inputs/version2.mlirbc | FileCheck %s --check-prefixes=CHECK,TWO
// RUN: gather-opt %S/Inputs/version1_in_6.mlirbc | FileCheck %s
// RUN: gather-opt %S/Inputs/version1_in_5.mlirbc | FileCheck %s
// RUN: gather-opt %S/Inputs/version1_in_4.mlirbc | FileCheck %s

!any = tensor<*xf32>
!ids = tensor<*xi64>
!bytes = tensor<*xui8>
!floats = memref<?xf32>
!places = memref<?xi64>

func.func @one(%d: !any, %i: !ids, %m: !floats, %n: !places) {
  // CHECK: gather.windows %arg0[%arg1] axis(1) size(3) :
  %0 = gather.windows %d[%i] axis(1) size(3) : (!any, !ids) -> !any
  // CHECK: gather.bag mean %arg0[%arg1] offsets(%arg1) wrap_negative out_of_range(zero) :
  %1 = gather.bag mean %d[%i] offsets(%i) wrap_negative out_of_range(zero) : (!any, !ids, !ids) -> !any
  // CHECK: gather.into "bag" %arg2[%arg3] reduction(max) offsets(%arg3) wrap_negative outs(%arg2) :
  gather.into "bag" %m[%n] reduction(max) offsets(%n) wrap_negative outs(%m) : (!floats, !places, !places, !floats) -> ()
  return
}

func.func @two(%d: !any, %i: !ids, %m: !floats, %n: !places, %q: !bytes) {
  // TWO: gather.take %arg0[%arg1] padding(0) :
  %0 = gather.take %d[%i] padding(0) : (!any, !ids) -> !any
  // TWO: gather.bag sum %arg0[%arg1] weights(%arg0) padding(-1) wrap_negative :
  %1 = gather.bag sum %d[%i] wrap_negative padding(-1) weights(%d) : (!any, !ids, !any) -> !any
  // TWO: gather.take_grad %arg0, %arg0[%arg1] axis(1) padding(3) accumulate :
  %2 = gather.take_grad %d, %d[%i] accumulate axis(1) padding(3) : (!any, !any, !ids) -> !any
  // TWO: gather.dynamic_take_grad %arg0, %arg0[%arg1] axis(%arg1) accumulate :
  %3 = gather.dynamic_take_grad %d, %d[%i] axis(%i) accumulate : (!any, !any, !ids, !ids) -> !any
  // TWO: gather.elements_grad %arg0, %arg0[%arg1] padding(4) :
  %4 = gather.elements_grad %d, %d[%i] padding(4) : (!any, !any, !ids) -> !any
  // TWO: gather.nd_grad %arg0, %arg0[%arg1] accumulate out_of_range(clamp) :
  %5 = gather.nd_grad %d, %d[%i] accumulate out_of_range(clamp) : (!any, !any, !ids) -> !any
  // TWO: gather.sparse_grad %arg0, %arg0[%arg1] padding(5) :
  %6:2 = gather.sparse_grad %d, %d[%i] padding(5) : (!any, !any, !ids) -> (tensor<?xi64>, !any)
  // TWO: gather.dequantize %arg4 scales(%arg0) zero_points(%arg4) biases(%arg0) bits(4) :
  %7 = gather.dequantize %q bits(4) scales(%d) zero_points(%q) biases(%d) : (!bytes, !any, !bytes, !any) -> !any
  // TWO: gather.into "take_grad" %arg2[%arg3] grad(%arg2) padding(6) accumulate outs(%arg2) :
  gather.into "take_grad" %m[%n] grad(%m) padding(6) accumulate outs(%m) : (!floats, !floats, !places, !floats) -> ()
  return
}
