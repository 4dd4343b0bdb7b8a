// A gather inside the host's own loop.
func.func @follow(%next: tensor<4xi64>, %start: tensor<2xi64>, %steps: index) -> tensor<2xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %steps step %c1 iter_args(%at = %start) -> tensor<2xi64> {
    %0 = gather.take %next[%at] : (tensor<4xi64>, tensor<2xi64>) -> tensor<2xi64>
    scf.yield %0 : tensor<2xi64>
  }
  return %end : tensor<2xi64>
}
