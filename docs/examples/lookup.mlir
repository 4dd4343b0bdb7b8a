func.func @lookup(%table: tensor<6x4xf32>, %ids: tensor<?xi64>) -> tensor<?x4xf32> {
  %rows = gather.take %table[%ids] wrap_negative
      : (tensor<6x4xf32>, tensor<?xi64>) -> tensor<?x4xf32>
  return %rows : tensor<?x4xf32>
}
