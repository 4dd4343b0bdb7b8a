// The stock tools, with the plugin, carry both lowerings to the right numbers.
// DEFINE: %{opt} = %mlir-opt --load-dialect-plugin=%build/lib/libGatherPlugin.so %s --pass-pipeline
// DEFINE: %{finish} = %mlir-opt --one-shot-bufferize=bufferize-function-boundaries \
// DEFINE:   --convert-bufferization-to-memref --convert-linalg-to-loops --convert-vector-to-scf \
// DEFINE:   --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-vector-to-llvm \
// DEFINE:   --convert-to-llvm --reconcile-unrealized-casts
// DEFINE: %{run} = %mlir-runner --entry-point-result=void \
// DEFINE:   --shared-libs=%llvm-libraries/libmlir_runner_utils.so,%llvm-libraries/libmlir_c_runner_utils.so

// RUN: %{opt}='builtin.module(gather-to-linalg)' | %{finish} | %{run} | FileCheck %s
// RUN: %{opt}='builtin.module(gather-to-loops)' | %{finish} | %{run},%build/lib/libgather.so | FileCheck %s
// RUN: %{opt}='builtin.module(inline,canonicalize)' | FileCheck %s --check-prefix=FOLDED

// CHECK: [41, 43]
// CHECK-NEXT: [1, 3]
// FOLDED-NOT: gather.take
// FOLDED: dense<{{\[\[}}2.000000e+01, 2.100000e+01], [0.000000e+00, 1.000000e+00]]>

func.func private @printMemrefF32(tensor<*xf32>)

func.func private @lookup(%table: tensor<3x2xf32>, %ids: tensor<2xi32>) -> tensor<2x2xf32> {
  %rows = gather.take %table[%ids] wrap_negative : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  %empty = tensor.empty() : tensor<2x2xf32>
  %result = linalg.map ins(%rows : tensor<2x2xf32>) outs(%empty : tensor<2x2xf32>) (%x: f32, %unused: f32) {
    %one = arith.constant 1.0 : f32
    %twice = arith.addf %x, %x : f32
    %y = arith.addf %twice, %one : f32
    linalg.yield %y : f32
  }
  return %result : tensor<2x2xf32>
}

func.func @main() {
  %table = arith.constant dense<[[0.0, 1.0], [10.0, 11.0], [20.0, 21.0]]> : tensor<3x2xf32>
  %ids = arith.constant dense<[-1, 0]> : tensor<2xi32>
  %result = call @lookup(%table, %ids) : (tensor<3x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  %shown = tensor.cast %result : tensor<2x2xf32> to tensor<*xf32>
  call @printMemrefF32(%shown) : (tensor<*xf32>) -> ()
  return
}
