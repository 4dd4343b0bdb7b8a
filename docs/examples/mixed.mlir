// An embedding lookup, then a bias and a projection that upstream compiles.
func.func @main(%table: tensor<100x8xf32>, %ids: tensor<2xi64>, %bias: tensor<2x8xf32>,
                %weights: tensor<8x3xf32>) -> tensor<2x3xf32> {
  %rows = gather.take %table[%ids] : (tensor<100x8xf32>, tensor<2xi64>) -> tensor<2x8xf32>
  %empty = tensor.empty() : tensor<2x8xf32>
  %sum = linalg.add ins(%rows, %bias : tensor<2x8xf32>, tensor<2x8xf32>)
                    outs(%empty : tensor<2x8xf32>) -> tensor<2x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x3xf32>
  %product = linalg.matmul ins(%sum, %weights : tensor<2x8xf32>, tensor<8x3xf32>)
                           outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %product : tensor<2x3xf32>
}
