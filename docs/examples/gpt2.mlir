func.func @embed(%table: tensor<50257x768xf32>, %tokens: tensor<?xi64>) -> tensor<?x768xf32> {
  %0 = gather.take %table[%tokens] : (tensor<50257x768xf32>, tensor<?xi64>) -> tensor<?x768xf32>
  return %0 : tensor<?x768xf32>
}
