// Gathers among a matmul, a softmax and a loop.
func.func private @attend(%table: tensor<100x8xf16>, %ids: tensor<16xi64>, %weights: tensor<8x4xf32>,
                          %neighbours: tensor<16xi64>, %groups: tensor<2x8xi64>) -> tensor<2x4xf32> {
  %wide = arith.extf %table : tensor<100x8xf16> to tensor<100x8xf32>
  %rows = gather.take %wide[%ids] : (tensor<100x8xf32>, tensor<16xi64>) -> tensor<16x8xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<16x4xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x4xf32>) -> tensor<16x4xf32>
  %logits = linalg.matmul ins(%rows, %weights : tensor<16x8xf32>, tensor<8x4xf32>)
      outs(%zeros : tensor<16x4xf32>) -> tensor<16x4xf32>
  %shares = linalg.softmax dimension(1) ins(%logits : tensor<16x4xf32>)
      outs(%empty : tensor<16x4xf32>) -> tensor<16x4xf32>

  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %spread = scf.for %step = %c0 to %c3 step %c1 iter_args(%own = %shares) -> tensor<16x4xf32> {
    %others = gather.take %own[%neighbours] : (tensor<16x4xf32>, tensor<16xi64>) -> tensor<16x4xf32>
    %both = linalg.add ins(%own, %others : tensor<16x4xf32>, tensor<16x4xf32>)
        outs(%own : tensor<16x4xf32>) -> tensor<16x4xf32>
    scf.yield %both : tensor<16x4xf32>
  }
  %means = gather.bag mean %spread[%groups] : (tensor<16x4xf32>, tensor<2x8xi64>) -> tensor<2x4xf32>
  return %means : tensor<2x4xf32>
}

func.func @example() -> tensor<2x4xf32> attributes {llvm.emit_c_interface} {
  %table = tensor.generate {
  ^bb0(%row: index, %column: index):
    %product = arith.muli %row, %column : index
    %whole = arith.index_cast %product : index to i32
    %angle = arith.sitofp %whole : i32 to f32
    %sine = math.sin %angle : f32
    %narrow = arith.truncf %sine : f32 to f16
    tensor.yield %narrow : f16
  } : tensor<100x8xf16>
  %ids = arith.constant dense<[3, 14, 15, 92, 65, 35, 89, 79, 32, 38, 46, 26, 43, 38, 32, 79]> : tensor<16xi64>
  %weights = arith.constant dense<[[1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 2.0], [0.0, 0.0, 1.0, 0.0], [2.0, 0.0, 0.0, 1.0],
                                   [0.0, 2.0, 0.0, 0.0], [0.0, 0.0, 2.0, 1.0], [1.0, 1.0, 0.0, 0.0], [0.0, 1.0, 1.0, 0.0]]> : tensor<8x4xf32>
  %neighbours = arith.constant dense<[5, 0, 9, 1, 2, 15, 3, 3, 12, 8, 7, 10, 4, 6, 11, 13]> : tensor<16xi64>
  %groups = arith.constant dense<[[0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]]> : tensor<2x8xi64>
  %means = call @attend(%table, %ids, %weights, %neighbours, %groups)
      : (tensor<100x8xf16>, tensor<16xi64>, tensor<8x4xf32>, tensor<16xi64>, tensor<2x8xi64>) -> tensor<2x4xf32>
  return %means : tensor<2x4xf32>
}
