// Each kind of CPU kernel, for processors that the tests can only emulate.
func.func @all(%data: tensor<?x?xf32>, %indices: tensor<?x4xi32>)
    -> (tensor<?x4x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>) {
  %0 = gather.take %data[%indices] : (tensor<?x?xf32>, tensor<?x4xi32>) -> tensor<?x4x?xf32>
  %1 = gather.bag sum %data[%indices] : (tensor<?x?xf32>, tensor<?x4xi32>) -> tensor<?x?xf32>
  %2 = gather.take_grad %0, %data[%indices]
      : (tensor<?x4x?xf32>, tensor<?x?xf32>, tensor<?x4xi32>) -> tensor<?x?xf32>
  return %0, %1, %2 : tensor<?x4x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>
}
