# UNSUPPORTED: sanitized
# RUN: %python %s
"""Memory lives as long as it is read and little longer, and compiling a long function needs little."""

import resource
import subprocess
import unittest
from pathlib import Path

import growth
import numpy as np
from gather_api import BUILD, Module
from helpers import LLVM_TOOLS, InEmptyFolder, tool

COMPUTED_TABLE = """!t = tensor<4xf32>
func.func @lookup(%t: !t, %u: !t, %ids: tensor<4xi64>) -> !t {
  %empty = tensor.empty() : !t
  %table = linalg.add ins(%t, %u : !t, !t) outs(%empty : !t) -> !t
  %first = gather.take %table[%ids] : (!t, tensor<4xi64>) -> !t
  %other = linalg.mul ins(%first, %u : !t, !t) outs(%empty : !t) -> !t
  %second = gather.take %other[%ids] : (!t, tensor<4xi64>) -> !t
  %again = gather.take %table[%ids] : (!t, tensor<4xi64>) -> !t
  %r = linalg.add ins(%second, %again : !t, !t) outs(%empty : !t) -> !t
  return %r : !t
}
func.func @main() -> f32 {
  %ids = arith.constant dense<[3, 2, 1, 0]> : tensor<4xi64>
  %t = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : !t
  %u = arith.constant dense<2.0> : !t
  %r = call @lookup(%t, %u, %ids) : (!t, !t, tensor<4xi64>) -> !t
  %last = arith.constant 3 : index
  %x = tensor.extract %r[%last] : !t
  return %x : f32
}"""
BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map}"
)
FREE_EARLY = "buffer-deallocation-pipeline,func.func(optimize-allocation-liveness)"
FINISH = (
    "convert-bufferization-to-memref,convert-linalg-to-loops,convert-vector-to-scf,expand-strided-metadata,"
    "lower-affine,convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
)

LOOP = """!t = tensor<?xi64>
func.func @main(%next: !t, %turns: index) -> !t {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  {}
  return %end : !t
}}"""
HOP = "%hop = gather.take %next[%at] : (!t, !t) -> !t"
FOR = "%end = scf.for %i = %c0 to %turns step %c1 iter_args(%at = %next) -> !t {{ {} }}"
LOOPS = {
    "for": FOR.format(f"{HOP}\nscf.yield %hop : !t"),
    "while": f"""%end, %count = scf.while (%now = %next, %i = %c0) : (!t, index) -> (!t, index) {{
        %goes = arith.cmpi slt, %i, %turns : index
        scf.condition(%goes) %now, %i : !t, index
      }} do {{ ^bb0(%at: !t, %j: index):
        {HOP}
        %k = arith.addi %j, %c1 : index
        scf.yield %hop, %k : !t, index }}""",
    "nested": FOR.replace("%at", "%outer").format(
        f"""%inner = scf.for %j = %c0 to %c1 step %c1 iter_args(%at = %outer) -> !t {{
          {HOP}
          scf.yield %hop : !t }}
        scf.yield %inner : !t"""
    ),
    "upstream's memory": FOR.format(
        f"""{HOP}
        %first = tensor.extract %hop[%c0] : !t
        %same = tensor.insert %first into %hop[%c0] : !t
        %padded = tensor.pad %same low[0] high[%c0] {{ ^bb0(%p: index): tensor.yield %first : i64 }} : !t to !t
        scf.yield %padded : !t"""
    ),
}


def takes(count, first):
    return "\n".join(
        f"%v{k + 1} = gather.take %v{k}[%next] : (!t, !t) -> !t".replace("%v0[", f"{first}[")
        for k in range(count)
    )


class Memory(InEmptyFolder):
    def test_a_hosts_deallocation_waits_for_the_kernels(self):
        for before in ("", "cse,", "canonicalize,cse,"):
            passes = f"gather-to-loops{{cpu=portable}},{before}{BUFFERIZE},{before}{FREE_EARLY},{FINISH}"
            lowered = tool("gather-opt", f"--pass-pipeline=builtin.module({passes})", given=COMPUTED_TABLE)
            self.assertIn("@free", lowered)
            printed = subprocess.check_output(
                [LLVM_TOOLS / "mlir-runner", f"--shared-libs={BUILD}/lib/libgather.so"],
                input=lowered,
                text=True,
                env={"MALLOC_PERTURB_": "165"},
            )
            self.assertEqual(float(printed), 2 * 42 + 12, before)

    def test_a_loop_frees_its_earlier_turns(self):
        """A turn makes 1 MiB, and the cap is far under all the turns' together."""
        size, turns = 1 << 17, 1500
        np.save("next", np.roll(np.arange(size), -1))
        np.save("turns", turns)
        for name, loop in LOOPS.items():
            with self.subTest(name):
                flags = ["--input", "next.npy", "--input", "turns.npy", "--output", "end.npy", "--threads", 2]
                tool(
                    "gather-run",
                    "-",
                    *flags,
                    given=LOOP.format(loop),
                    limits=[(resource.RLIMIT_DATA, 600 << 20)],
                )
                np.testing.assert_array_equal(np.load("end.npy"), np.roll(np.arange(size), -1 - turns))

    def test_a_view_keeps_what_it_shows(self):
        view = """%size = tensor.dim %hop, %c0 : !t
          %view = tensor.extract_slice %hop[0] [%size] [1] : !t to !t
          %cast = tensor.cast %view : !t to !t"""
        function = Module(LOOP.format(FOR.format(f"{HOP}\n{view}\nscf.yield %cast : !t"))).function()
        (end,) = function(np.roll(np.arange(50000), -1), np.array(40))
        np.testing.assert_array_equal(end, np.roll(np.arange(50000), -41))

    def test_long_blocks(self):
        """They are cut into short ones, in a function and in a loop."""
        hops, following = 12, np.roll(np.arange(100), -1)
        flat = f"{takes(hops, '%next')}\n%end = tensor.cast %v{hops} : !t to !t"
        for body, turns in [(flat, 1), (FOR.format(f"{takes(hops, '%at')}\nscf.yield %v{hops} : !t"), 3)]:
            (end,) = Module(LOOP.format(body)).function()(following, np.array(turns))
            np.testing.assert_array_equal(end, np.roll(following, -hops * turns))

    def test_compiling_takes_linear_memory(self):
        peaks = []
        for count in (1, 30, 150):
            Path("m.mlir").write_text(
                LOOP.format(FOR.format(f"{takes(count, '%at')}\nscf.yield %v{count} : !t"))
            )
            peaks.append(growth.run("gather-opt --gather-cpu-pipeline", Path("m.mlir"), Path("out")).mib)
        self.assertLess(peaks[2] - peaks[0], 7 * max(peaks[1] - peaks[0], 10), peaks)


unittest.main()
