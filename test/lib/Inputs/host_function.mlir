func.func @follow(%start: i64, %steps: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %next = arith.constant dense<[2, 3, 1, 7]> : tensor<4xi64>
  %end = scf.for %i = %c0 to %steps step %c1 iter_args(%at = %start) -> i64 {
    %index = tensor.from_elements %at : tensor<1xi64>
    %found = gather.take %next[%index] : (tensor<4xi64>, tensor<1xi64>) -> tensor<1xi64>
    %value = tensor.extract %found[%c0] : tensor<1xi64>
    scf.yield %value : i64
  }
  return %end : i64
}
