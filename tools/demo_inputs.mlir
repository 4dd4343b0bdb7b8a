// The inputs that demo.sh gives to lookup.mlir. An element's tens say which row it is from.
func.func @table() -> tensor<6x4xf32> {
  %table = arith.constant dense<[
    [0.0, 1.0, 2.0, 3.0], [10.0, 11.0, 12.0, 13.0], [20.0, 21.0, 22.0, 23.0],
    [30.0, 31.0, 32.0, 33.0], [40.0, 41.0, 42.0, 43.0], [50.0, 51.0, 52.0, 53.0]]> : tensor<6x4xf32>
  return %table : tensor<6x4xf32>
}

func.func @ids() -> tensor<3xi64> {
  %ids = arith.constant dense<[4, 1, -1]> : tensor<3xi64>
  return %ids : tensor<3xi64>
}
