// RUN: gather-opt %s --gather-import --split-input-file --verify-diagnostics | FileCheck %s

!table = tensor<6x4xf32>
!ids = tensor<3xi32>
!tests = tensor<3xi1>
!starts = tensor<3x1xi32>
!rows = tensor<3x4xf32>

// jnp.take with a fill of zeros, beside an op and a helper that have nothing to do with it.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: "stablehlo.negate"
// CHECK-NEXT: call @_where
// CHECK-NEXT: gather.take %arg0[%arg1] wrap_negative out_of_range(zero) :
// CHECK-NEXT: return
// CHECK-NOT: @_take
// CHECK: func.func private @_where
func.func @main(%x: !table, %i: !ids, %t: !tests) -> !rows {
  %unused = "stablehlo.negate"(%x) : (!table) -> !table
  %other = call @_where(%t, %i, %i) : (!tests, !ids, !ids) -> !ids
  %r = call @_take(%x, %i) : (!table, !ids) -> !rows
  return %r : !rows
}
func.func private @_take(%x: !table, %i: !ids) -> !rows {
  %zero = "stablehlo.constant"() {value = dense<0> : !ids} : () -> !ids
  %size = "stablehlo.constant"() {value = dense<6> : !ids} : () -> !ids
  %negative = "stablehlo.compare"(%i, %zero) {comparison_direction = #stablehlo<comparison_direction LT>} : (!ids, !ids) -> !tests
  %moved = "stablehlo.add"(%i, %size) : (!ids, !ids) -> !ids
  %wrapped = call @_where(%negative, %moved, %i) : (!tests, !ids, !ids) -> !ids
  %starts = "stablehlo.reshape"(%wrapped) : (!ids) -> !starts
  %first = "stablehlo.constant"() {value = dense<0> : !starts} : () -> !starts
  %last = "stablehlo.constant"() {value = dense<5> : !starts} : () -> !starts
  %above = "stablehlo.compare"(%starts, %first) {comparison_direction = "GE"} : (!starts, !starts) -> tensor<3x1xi1>
  %below = "stablehlo.compare"(%starts, %last) {comparison_direction = "LE"} : (!starts, !starts) -> tensor<3x1xi1>
  %both = "stablehlo.and"(%above, %below) : (tensor<3x1xi1>, tensor<3x1xi1>) -> tensor<3x1xi1>
  %true = "stablehlo.constant"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %fits = "stablehlo.reduce"(%both, %true) ({ ^bb0(%a: tensor<i1>, %b: tensor<i1>):
    %c = "stablehlo.and"(%a, %b) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    "stablehlo.return"(%c) : (tensor<i1>) -> ()
  }) {dimensions = array<i64: 1>} : (tensor<3x1xi1>, tensor<i1>) -> !tests
  %rows = "stablehlo.gather"(%x, %starts) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (!table, !starts) -> !rows
  %mask = "stablehlo.broadcast_in_dim"(%fits) {broadcast_dimensions = array<i64: 0>} : (!tests) -> tensor<3x4xi1>
  %fill = "stablehlo.constant"() {value = dense<0.0> : !rows} : () -> !rows
  %r = "stablehlo.select"(%mask, %rows, %fill) : (tensor<3x4xi1>, !rows, !rows) -> !rows
  return %r : !rows
}
func.func private @_where(%t: !tests, %a: !ids, %b: !ids) -> !ids {
  %r = "stablehlo.select"(%t, %a, %b) : (!tests, !ids, !ids) -> !ids
  return %r : !ids
}

// -----

!table = tensor<6x4xf32>
!ids = tensor<3xi32>
!rows = tensor<3x4xf32>
#rows = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>

// CHECK-LABEL: @another_size_is_no_wrapping
// CHECK: %[[MOVED:.*]] = "stablehlo.select"
// CHECK: gather.take %arg0[%[[MOVED]]] out_of_range(clamp) :
func.func @another_size_is_no_wrapping(%x: !table, %i: !ids) -> !rows {
  %zero = "stablehlo.constant"() {value = dense<0> : !ids} : () -> !ids
  %size = "stablehlo.constant"() {value = dense<5> : !ids} : () -> !ids
  %negative = "stablehlo.compare"(%i, %zero) {comparison_direction = "LT"} : (!ids, !ids) -> tensor<3xi1>
  %moved = "stablehlo.add"(%i, %size) : (!ids, !ids) -> !ids
  %wrapped = "stablehlo.select"(%negative, %moved, %i) : (tensor<3xi1>, !ids, !ids) -> !ids
  %r = "stablehlo.gather"(%x, %wrapped) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #rows} : (!table, !ids) -> !rows
  return %r : !rows
}

// CHECK-LABEL: @spellings
func.func @spellings(%x: !table, %i: !ids, %any: tensor<?x?xf32>, %sizes: tensor<2xi32>, %unranked: tensor<*xf32>) {
  // CHECK-NEXT: gather.take %arg0[%arg1] out_of_range(clamp) :
  %0 = "mhlo.gather"(%x, %i) {slice_sizes = dense<[1, 4]> : tensor<2xi64>, dimension_numbers = #mhlo.gather<
    offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (!table, !ids) -> !rows
  // CHECK-NEXT: gather.take %arg0[%arg1] out_of_range(clamp) :
  %1 = "xla_hlo.gather"(%x, %i) {slice_sizes = dense<[1, 4]> : tensor<2xi64>, dimension_numbers = {
    offset_dims = dense<1> : tensor<1xi64>, collapsed_slice_dims = dense<0> : tensor<1xi64>,
    start_index_map = dense<0> : tensor<1xi64>, index_vector_dim = 1}} : (!table, !ids) -> !rows
  // CHECK-NEXT: gather.take %arg0[%arg1] axis(1) :
  %2 = "stablehlo.torch_index_select"(%x, %i) {dim = 1, batch_dims = 0} : (!table, !ids) -> tensor<6x3xf32>
  // CHECK-NEXT: gather.windows %arg0[%arg1] size(2) out_of_range(clamp) :
  %3 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 2, 4>, dimension_numbers = #stablehlo.gather<
    offset_dims = [1, 2], start_index_map = [0], index_vector_dim = 1>} : (!table, !ids) -> tensor<3x2x4xf32>
  // CHECK-NEXT: gather.take %arg2[%arg1] out_of_range(clamp) :
  %one = "stablehlo.constant"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %own = "stablehlo.get_dimension_size"(%any) {dimension = 1} : (tensor<?x?xf32>) -> tensor<i32>
  %listed = "stablehlo.reshape"(%own) : (tensor<i32>) -> tensor<1xi32>
  %whole = "stablehlo.concatenate"(%one, %listed) {dimension = 0} : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %4 = "stablehlo.dynamic_gather"(%any, %i, %whole) {dimension_numbers = #rows} : (tensor<?x?xf32>, !ids, tensor<2xi32>) -> tensor<3x?xf32>
  // CHECK: tensor.extract %arg3
  // CHECK: %[[CUT:.*]] = tensor.extract_slice %arg2
  // CHECK: gather.take %[[CUT]][%arg1]
  %5 = "stablehlo.dynamic_gather"(%any, %i, %sizes) {dimension_numbers = #rows} : (tensor<?x?xf32>, !ids, tensor<2xi32>) -> tensor<3x?xf32>
  // expected-remark @+1 {{only the run tells the size of its window in dimension 0}}
  %6 = "stablehlo.dynamic_gather"(%x, %i, %sizes) {dimension_numbers = #stablehlo.gather<
    offset_dims = [1, 2], start_index_map = [0], index_vector_dim = 1>} : (!table, !ids, tensor<2xi32>) -> tensor<3x?x4xf32>
  // expected-remark @+1 {{tensor<*xf32> is no tensor of known rank}}
  %7 = "stablehlo.gather"(%unranked, %i) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #rows} : (tensor<*xf32>, !ids) -> !rows
  return
}

// -----

!table = tensor<6x4xf32>
!ids = tensor<3xi32>
!one = tensor<f32>
#rows = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
#to_rows = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>

func.func @refused(%x: !table, %i: !ids, %m: tensor<3x2xi32>, %u: tensor<3x4xf32>, %wide: tensor<3x5xf32>) {
  // expected-error @+1 {{(C17) a batching dimension must have one size}}
  %0 = "stablehlo.gather"(%x, %m) {slice_sizes = array<i64: 1, 1>, dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [0], operand_batching_dims = [1], start_indices_batching_dims = [1], start_index_map = [0],
    index_vector_dim = 2>} : (!table, tensor<3x2xi32>) -> tensor<3x2xf32>
  // expected-error @+1 {{(C21) a slice of 5 does not fit dimension 1}}
  %1 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 5>, dimension_numbers = #rows} : (!table, !ids) -> tensor<3x5xf32>
  %sizes = arith.constant dense<[2, 4]> : tensor<2xi64>
  // expected-error @+1 {{(C9, C12) a collapsed or batching dimension}}
  %2 = "stablehlo.dynamic_gather"(%x, %i, %sizes) {dimension_numbers = #rows} : (!table, !ids, tensor<2xi64>) -> tensor<3x4xf32>
  // expected-error @+1 {{the result is tensor<3x4xf32>, but its type says tensor<4x3xf32>}}
  %3 = "stablehlo.gather"(%x, %i) {slice_sizes = array<i64: 1, 4>, dimension_numbers = #rows} : (!table, !ids) -> tensor<4x3xf32>
  // expected-error @+1 {{(C19) scatter_dims_to_operand_dims must be as long as an index vector}}
  %4 = "stablehlo.scatter"(%x, %m, %u) {scatter_dimension_numbers = #to_rows} : (!table, tensor<3x2xi32>, tensor<3x4xf32>) -> !table
  // expected-error @+1 {{(C4) a slice of 5 does not fit dimension 1}}
  %5 = "stablehlo.scatter"(%x, %i, %wide) {scatter_dimension_numbers = #to_rows} : (!table, !ids, tensor<3x5xf32>) -> !table
  // expected-remark @+1 {{it does not just add its updates}}
  %6 = "stablehlo.scatter"(%x, %i, %u) ({ ^bb0(%old: !one, %new: !one):
    "stablehlo.return"(%new) : (!one) -> ()
  }) {scatter_dimension_numbers = #to_rows} : (!table, !ids, tensor<3x4xf32>) -> !table
  return
}
