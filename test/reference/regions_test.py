# RUN: %python %s
"""The interpreter on ops with regions: against NumPy, after stock tiling, and in loops that are long."""

import resource
import subprocess
import unittest

import numpy as np
from gather_api import Module
from helpers import IS_SANITIZED, LLVM_TOOLS, PLAIN_ENVIRONMENT, InEmptyFolder, tool

TILED = """module attributes {{transform.with_named_sequence}} {{
  func.func @main(%a: {0}, %b: {1}, %c: {2}) -> {2} {{
    %r = linalg.{op} ins(%a, %b : {0}, {1}) outs(%c : {2}) -> {2}
    return %r : {2}
  }}
  transform.named_sequence @__transform_main(%m: !transform.any_op {{transform.readonly}}) {{
    %op = transform.structured.match ops{{["linalg.{op}"]}} in %m : (!transform.any_op) -> !transform.any_op
    %tiled:{count} = transform.structured.{tiling} : (!transform.any_op) -> ({handles})
    transform.yield
  }}
}}"""
TILINGS = [
    ("tile_using_forall %op tile_sizes [3, 2]", 2),
    ("tile_using_for %op tile_sizes [3, 0, 2]", 3),
    ("tile_using_forall %op num_threads [5]", 2),
]
LOOP = """!t = tensor<{size}xi64>
func.func @main(%table: tensor<9xf32>, %at: !t, %late: tensor<64xi64>) -> (!t, tensor<64xf32>) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %turns = arith.constant {turns} : index
  %r = scf.for %i = %c0 to %turns step %c1 iter_args(%x = %at) -> !t {{
    %y = scf.execute_region -> !t {{
      %sum = arith.addi %x, %at : !t
      %same = tensor.cast %sum : !t to !t
      scf.yield %same : !t }}
    scf.yield %y : !t }}
  %rows = gather.take %table[%late] : (tensor<9xf32>, tensor<64xi64>) -> tensor<64xf32>
  return %r, %rows : !t, tensor<64xf32>
}}"""


def whole_numbers(*shapes):
    random = np.random.default_rng(0)
    return [random.integers(-9, 9, shape).astype("f4") for shape in shapes]


def convolved(image, window):
    return np.einsum("ijkl,kl->ij", np.lib.stride_tricks.sliding_window_view(image, window.shape), window)


class Regions(InEmptyFolder):
    def expect(self, text, inputs, expected):
        module = Module(text)
        np.testing.assert_array_equal(module.function("reference")(*inputs)[0], expected)
        module.function().check(*inputs)

    def test_tiled_programs(self):
        for op, shapes, meaning in [
            ("matmul", [(7, 5), (5, 4), (7, 4)], np.matmul),
            ("conv_2d", [(9, 6), (3, 2), (7, 5)], convolved),
        ]:
            a, b, c = whole_numbers(*shapes)
            for types in [f"tensor<{m}x{n}xf32>" for m, n in shapes], ["tensor<?x?xf32>"] * 3:
                # For a thread with no rows, upstream still cuts a convolution's window, out of range.
                for tiling, count in TILINGS[: 3 if op == "matmul" else 2]:
                    handles = ", ".join(["!transform.any_op"] * count)
                    source = TILED.format(*types, op=op, tiling=tiling, count=count, handles=handles)
                    command = [LLVM_TOOLS / "mlir-opt", "--transform-interpreter"]
                    tiled = subprocess.check_output(command, input=source, text=True, env=PLAIN_ENVIRONMENT)
                    self.assertIn("scf.for", tiled)
                    with self.subTest(op, types=types, tiling=tiling):
                        self.expect(tiled, [a, b, c], meaning(a, b) + c)

    def test_softmax(self):
        (x,) = whole_numbers((3, 4, 5))
        for d in range(3):
            module = Module(f"""!t = tensor<?x4x?xf32>
            func.func @main(%x: !t) -> !t {{
              %r = linalg.softmax dimension({d}) ins(%x : !t) outs(%x : !t) -> !t
              return %r : !t
            }}""")
            (found,) = module.function().check(x + 1000)
            np.testing.assert_allclose(found, np.exp(x) / np.exp(x).sum(d, keepdims=True), 1e-5)
            module.function().check(x[:0])

    def test_a_computed_padding_may_be_any_nan(self):
        text = """func.func @main(%x: tensor<1xf32>) -> tensor<2xf32> {
          %r = tensor.pad %x low[1] high[0] { ^bb0(%i: index):
            %zero = arith.constant 0.0 : f32
            %nan = arith.divf %zero, %zero : f32
            tensor.yield %nan : f32 } : tensor<1xf32> to tensor<2xf32>
          return %r : tensor<2xf32>
        }"""
        self.expect(text, [np.ones(1, "f4")], [np.nan, 1])

    @unittest.skipIf(IS_SANITIZED, "the sanitizer's own memory is past any cap")
    def test_a_loop_frees_its_earlier_turns(self):
        """A turn makes 2 MiB, and the cap is under all the turns' together."""
        size, turns = 1 << 17, 400
        for name, array in {
            "table": np.ones(9, "f4"),
            "at": np.arange(size),
            "late": np.zeros(64, "i8"),
        }.items():
            np.save(name, array)
        flags = "--backend reference --input table.npy --input at.npy --input late.npy --output r.npy --output s.npy"
        tool(
            "gather-run",
            "-",
            *flags.split(),
            given=LOOP.format(size=size, turns=turns),
            limits=[(resource.RLIMIT_DATA, 300 << 20)],
        )
        np.testing.assert_array_equal(np.load("r.npy"), np.arange(size) * (turns + 1))

    def test_inputs_are_made_without_running_every_turn(self):
        """Compiled code takes a second, and the interpreter would take many minutes."""
        for size, turns in [(1, 20_000_000), (4096, 200_000)]:
            flags = "--threads 1 --output r.npy --output s.npy"
            tool(
                "gather-run",
                "-",
                *flags.split(),
                given=LOOP.format(size=size, turns=turns // (20 if IS_SANITIZED else 1)),
                limits=[(resource.RLIMIT_CPU, 20)],
            )
            self.assertGreater(len(set(np.load("s.npy"))), 5, "the indices after the loop are not spread")

    def test_inputs_are_made_for_a_loop_that_never_ends_on_zeros(self):
        text = """func.func @main(%step: f32) -> f32 {
          %zero = arith.constant 0.0 : f32
          %r = scf.while (%x = %zero) : (f32) -> f32 {
            %goes = arith.cmpf oeq, %x, %zero : f32
            scf.condition(%goes) %x : f32
          } do { ^bb0(%y: f32): scf.yield %step : f32 }
          return %r : f32
        }"""
        self.assertIn(
            "agree", tool("gather-run", "-", "--check", given=text, limits=[(resource.RLIMIT_CPU, 20)])
        )


unittest.main()
