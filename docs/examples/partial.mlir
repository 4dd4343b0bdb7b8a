// Even with the axis unknown, the result's rank and bounds are not.
!ids = tensor<?xi64, #gather.bounds<[1, 8]>>
func.func @main(%table: tensor<100x16xf32>, %ids: !ids, %axis: tensor<i64>) -> tensor<*xf32> {
  %0 = gather.dynamic_take %table[%ids] axis(%axis)
      : (tensor<100x16xf32>, !ids, tensor<i64>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
