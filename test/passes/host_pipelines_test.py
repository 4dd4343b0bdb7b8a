# REQUIRES: valgrind
# UNSUPPORTED: sanitized
# RUN: %python %s
"""The manual's pipeline, and the other orders that a host might choose: no leak and no stale read."""

import re
import signal
import subprocess
import unittest
from itertools import product
from pathlib import Path

import numpy as np
from gather_api import BUILD, Module, single_op
from helpers import LLVM_TOOLS, ROOT, InEmptyFolder, tool

EXAMPLE = ROOT / "docs/examples/host_pipeline"
MODEL = (EXAMPLE / "model.mlir").read_text()
DOCUMENTED = (EXAMPLE / "pipeline.txt").read_text().replace("docs/", f"{ROOT}/docs/")

COPYING = LLVM_TOOLS.parent / "lib/libmlir_c_runner_utils.so"

PREPARE = "convert-elementwise-to-linalg"
TILE = f"transform-preload-library{{transform-library-paths={EXAMPLE}/schedule.mlir}},transform-interpreter"
DECOMPOSE = "transform-preload-library{transform-library-paths=softmax.mlir},transform-interpreter"
BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
FREE = "buffer-deallocation-pipeline"
FREE_EARLY = f"{FREE},func.func(optimize-allocation-liveness)"
HOIST = "func.func(buffer-hoisting,buffer-loop-hoisting)"
# Upstream's alone, in place of --gather-to-llvm.
FINISH = (
    "convert-bufferization-to-memref,convert-linalg-to-loops,expand-strided-metadata,lower-affine,"
    "convert-scf-to-cf,convert-vector-to-llvm,convert-to-llvm,reconcile-unrealized-casts"
)
# valgrind knows no AVX-512.
LOOPS = "gather-to-loops{cpu=portable}"
LOWERINGS = [LOOPS, f"func.func({LOOPS})", "gather-to-linalg"]
ORDERS = [
    f"{DECOMPOSE},{{}},{PREPARE},{BUFFERIZE},{FREE_EARLY},{FINISH}",
    f"{DECOMPOSE},{PREPARE},{BUFFERIZE},{{}},canonicalize,cse,{FREE_EARLY},{FINISH}",
    f"{PREPARE},{TILE},{{}},canonicalize,cse,{BUFFERIZE},{FREE},func.func(llvm-request-c-wrappers),gather-to-llvm",
    f"inline,gather-fuse,{PREPARE},{TILE},{BUFFERIZE},{HOIST},{FREE_EARLY},{{}},canonicalize,{FINISH}",
]


def with_open_sizes(text):
    """@attend then takes a table of any length, and any number of rows in a group."""
    head, tail = text.split("func.func @example")
    call = """%any_table = tensor.cast %table : tensor<100x8xf16> to tensor<?x8xf16>
      %any_groups = tensor.cast %groups : tensor<2x8xi64> to tensor<2x?xi64>
      %means = call @attend(%any_table, %ids, %weights, %neighbours, %any_groups)"""

    def opened(part):
        return part.replace("<100x8x", "<?x8x").replace("<2x8xi64", "<2x?xi64")

    before, after = re.split(r"%means = call @attend\(.*\)", tail)
    return f"{opened(head)}func.func @example{before}{call}{opened(after)}"


def run(*command, given=None):
    done = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}:\n{done.stderr[-3000:]}"
    return done.stdout


def build(text, pipeline):
    plugin = f"--load-dialect-plugin={BUILD / 'lib/libGatherPlugin.so'}"
    lowered = run(LLVM_TOOLS / "mlir-opt", plugin, f"--pass-pipeline={pipeline}", given=text)
    code = run(LLVM_TOOLS / "mlir-translate", "--mlir-to-llvmir", given=lowered)
    run(LLVM_TOOLS / "llc", "-O1", "--relocation-model=pic", "--filetype=obj", "-o", "model.o", given=code)
    # Upstream copies a strided memref with a function of its own.
    copying = [COPYING, f"-Wl,-rpath,{COPYING.parent}"] * ("@memrefCopy" in lowered)
    run(
        "cc", EXAMPLE / "main.c", "model.o", BUILD / "lib/libgather_runtime.a", *copying, "-lm", "-o", "model"
    )


def checked_run():
    printed = run("valgrind", "-q", "--leak-check=full", "--error-exitcode=9", "./model")
    return np.array(printed.split(), float).reshape(2, 4)


class Pipelines(InEmptyFolder):
    def setUp(self):
        super().setUp()
        schedule = (EXAMPLE / "schedule.mlir").read_text()
        Path("softmax.mlir").write_text(re.sub(r"(?s)%matmul =.*?%softmax =", "%softmax =", schedule))
        (self.expected,) = Module(MODEL).function("reference")()

    def test_the_manuals(self):
        for text in (MODEL, with_open_sizes(MODEL)):
            build(text, DOCUMENTED)
            np.testing.assert_allclose(checked_run(), self.expected, atol=2e-4)

    def test_other_orders(self):
        for number, (order, lowering) in enumerate(product(ORDERS, LOWERINGS)):
            with self.subTest(order=order, lowering=lowering):
                passes = order.replace("{}", lowering)
                build(with_open_sizes(MODEL) if number % 2 else MODEL, f"builtin.module({passes})")
                np.testing.assert_allclose(checked_run(), self.expected, atol=2e-4)

    def test_abort_with_the_message(self):
        build(MODEL.replace("[3, 14, 15, 92, 65, 35,", "[3, 14, 15, 92, 65, 135,"), DOCUMENTED)
        done = subprocess.run("./model", capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout), (-signal.SIGABRT, ""))
        # The sixth index is the second of its tile.
        self.assertRegex(done.stderr, r"\A<stdin>:5:11: indices\[1\] = 135 is not in \[0, 100\)\n\Z")

    def test_abort_for_a_shape_that_tiles_would_hide(self):
        text = MODEL.replace("%groups: tensor<2x8xi64>", "%groups: tensor<?x8xi64>")
        text = text.replace("tensor<2x8xi64>) -> tensor<2x4xf32>", "tensor<?x8xi64>) -> tensor<2x4xf32>")
        one = (
            "%groups = tensor.extract_slice %both[0, 0] [%one, 8] [1, 1] : tensor<2x8xi64> to tensor<?x8xi64>"
        )
        text = text.replace("%groups = arith", "%one = arith.constant 1 : index %both = arith")
        build(text.replace("%means = call", one + " %means = call"), DOCUMENTED)
        done = subprocess.run("./model", capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertIn("rule G5", done.stderr)

    def test_deallocation_takes_every_kernel(self):
        """With open sizes all the strategies are there. It refuses an op whose effects are unknown."""
        lowering = "gather-to-loops{cpu=x86-64-v4 triple=x86_64-linux-gnu}"
        types = ["tensor<?x?xf32>", "tensor<?xi32>"]
        for text in [
            single_op("gather.take %0[%1]", types, types[0]),
            single_op("gather.take_grad %0, %1[%2]", [types[0], *types], types[0]),
        ]:
            for passes in (lowering, f"func.func({lowering})"):
                pipeline = f"--pass-pipeline=builtin.module({passes},{BUFFERIZE},{FREE})"
                self.assertIn("sfence", tool("gather-opt", pipeline, given=text))

    def test_scratch_is_freed_once_when_its_size_folds(self):
        text = """func.func @main(%g: tensor<2x4xf16>, %t: tensor<6x4xf16>, %i: tensor<2xi32>) -> tensor<?x4xf16> {
          %any = tensor.cast %t : tensor<6x4xf16> to tensor<?x4xf16>
          %r = gather.take_grad %g, %any[%i] : (tensor<2x4xf16>, tensor<?x4xf16>, tensor<2xi32>) -> tensor<?x4xf16>
          return %r : tensor<?x4xf16>
        }"""
        for lowering in LOWERINGS:
            freed = tool(
                "gather-opt", f"--pass-pipeline=builtin.module({BUFFERIZE},{lowering},{FREE})", given=text
            )
            self.assertEqual(freed.count("memref.dealloc"), freed.count("memref.alloc(") - 1, freed)
            self.assertIn("memref.dealloc", freed)

    def test_a_host_that_runs_on_reads_zeros(self):
        bad = with_open_sizes(MODEL).replace("[3, 14,", "[-3, 14,")
        for order in ORDERS[:2]:
            build(bad, f"builtin.module({order.replace('{}', LOOPS)})")
            self.assertFalse(checked_run().any())


unittest.main()
