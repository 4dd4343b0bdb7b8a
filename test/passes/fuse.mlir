// RUN: gather-opt %s --gather-fuse | FileCheck %s
// RUN: gather-run %s --entry summed --check --explain 2>&1 | FileCheck %s --check-prefix=SUMMED
// RUN: gather-run %s --entry sized_by_the_take --check
// RUN: gather-run %s --entry from_one --check
// RUN: gather-run %s --entry dequantised --check --explain 2>&1 | FileCheck %s --check-prefix=ONE_PASS
// RUN: gather-run %root/docs/examples/mixed.mlir | grep 2x3xf32

!table = tensor<50x24xf32>
!ids = tensor<6x5xi64>
!rows = tensor<6x5x24xf32>
!sums = tensor<6x24xf32>

// CHECK-LABEL: @summed
// CHECK-NEXT: gather.bag sum %arg0[%arg1]
// CHECK-NEXT: return
// SUMMED: gather.bag: sums in registers
func.func @summed(%d: !table, %i: !ids) -> !sums {
  %start = arith.constant dense<0.0> : !sums
  %0 = gather.take %d[%i] : (!table, !ids) -> !rows
  %1 = linalg.reduce { arith.addf } ins(%0 : !rows) outs(%start : !sums) dimensions = [1]
  return %1 : !sums
}

// A sum that does not start from zero would round differently as a bag.
// CHECK-LABEL: @from_one
// CHECK: linalg.reduce
func.func @from_one(%d: !table, %i: !ids) -> !sums {
  %start = arith.constant dense<1.0> : !sums
  %0 = gather.take %d[%i] : (!table, !ids) -> !rows
  %1 = linalg.reduce { arith.addf } ins(%0 : !rows) outs(%start : !sums) dimensions = [1]
  return %1 : !sums
}

// ONE_PASS: gather.take: {{.*}}linalg.map
func.func @dequantised(%d: tensor<50x24xi8>, %i: !ids, %scale: f32) -> !rows {
  %0 = gather.take %d[%i] : (tensor<50x24xi8>, !ids) -> tensor<6x5x24xi8>
  %empty = tensor.empty() : !rows
  %1 = linalg.map ins(%0 : tensor<6x5x24xi8>) outs(%empty : !rows) (%x: i8, %unused: f32) {
    %wide = arith.sitofp %x : i8 to f32
    %scaled = arith.mulf %wide, %scale : f32
    linalg.yield %scaled : f32
  }
  return %1 : !rows
}

// CHECK-LABEL: @counted_from_the_end
// CHECK: gather.bag sum {{.*}} : (tensor<7xi64>, tensor<1x4xi64>)
func.func @counted_from_the_end(%d: tensor<7xi64>, %i: tensor<4xi64>) -> tensor<i64> {
  %start = arith.constant dense<0> : tensor<i64>
  %0 = gather.take %d[%i] axis(-1) batch_dims(-1) : (tensor<7xi64>, tensor<4xi64>) -> tensor<4xi64>
  %1 = linalg.reduce { arith.addi } ins(%0 : tensor<4xi64>) outs(%start : tensor<i64>) dimensions = [0]
  return %1 : tensor<i64>
}

// CHECK-LABEL: @sized_by_the_take
// CHECK: gather.bag sum
// CHECK-NOT: linalg
func.func @sized_by_the_take(%d: !table, %i: tensor<?x5xi64>) -> tensor<?x24xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %0 = gather.take %d[%i] : (!table, tensor<?x5xi64>) -> tensor<?x5x24xf32>
  %bags = tensor.dim %0, %c0 : tensor<?x5x24xf32>
  %empty = tensor.empty(%bags) : tensor<?x24xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x24xf32>) -> tensor<?x24xf32>
  %1 = linalg.reduce { arith.addf } ins(%0 : tensor<?x5x24xf32>) outs(%start : tensor<?x24xf32>) dimensions = [1]
  return %1 : tensor<?x24xf32>
}
