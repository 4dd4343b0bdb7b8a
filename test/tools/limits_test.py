# RUN: %python %s
"""Input past a limit is refused, under a cap on memory and time, and never crashes a tool."""

import mmap
import resource
import unittest
from pathlib import Path

import numpy as np
from gather_api import Module, single_op, tensor_type
from helpers import IS_SANITIZED, ROOT, InEmptyFolder, call_chain, tool

CAPS = [(resource.RLIMIT_CPU, 20)] + [(resource.RLIMIT_AS, 4 << 30)] * (not IS_SANITIZED)
TAKE = "gather.take %0[%1] out_of_range(zero)"


class Limits(InEmptyFolder):
    def refused(self, text, message, *arguments):
        for backend in ("reference", "cpu"):
            said = tool(
                "gather-run", "-", "--backend", backend, *arguments, given=text, status=1, limits=CAPS
            )
            self.assertRegex(said, message)

    def test_rank(self):
        def of_rank(rank):
            return single_op(TAKE, [tensor_type([1] * rank, "f32"), "tensor<1xi32>"], "tensor<*xf32>")

        self.assertIn("agree", tool("gather-run", "-", "--check", given=of_rank(32)))
        self.refused(of_rank(33), "rank 33 is past the limit of 32")

    def test_calls(self):
        self.assertIn("agree", tool("gather-run", "-", "--check", given=call_chain(90)))
        self.refused(call_chain(5000), "deeper than the limit of 100")

    def test_sizes(self):
        def gathering(rows, length):
            return single_op(TAKE, [f"tensor<{rows}x{length}xf64>", "tensor<1000000xi32>"], "tensor<*xf64>")

        self.refused(gathering(0, 1 << 60), "overflows")
        self.refused(gathering(0, 1 << 30), "out of memory")
        self.refused(gathering(1 << 40, 1 << 10), "out of memory")

    def test_an_unknown_op(self):
        self.refused(
            single_op('"other.op"(%0)', ["tensor<2xf32>"], "tensor<2xf32>"), "<stdin>:2:.*'other.op'"
        )

    def test_strings_are_not_compiled(self):
        text = single_op(TAKE, ["tensor<2x!tf.string>", "tensor<1xi32>"], "tensor<1x!tf.string>")
        self.assertIn("!tf.string", tool("gather-compile", "-", "-o", "x.o", given=text, status=1))

    def test_a_short_resource(self):
        text = """func.func @main() -> tensor<f32> {
          %0 = arith.constant dense_resource<short> : tensor<100000000xf32>
          %1 = arith.constant dense<99999999> : tensor<i32>
          %2 = gather.take %0[%1] : (tensor<100000000xf32>, tensor<i32>) -> tensor<f32>
          return %2 : tensor<f32>
        }
        {-# dialect_resources: { builtin: { short: "0x0400000001000000" } } #-}"""
        self.refused(text, "the resource holds 4 bytes, but .* needs 400000000")
        self.assertIn("dense_resource<short>", tool("gather-opt", "--canonicalize", given=text))

    def test_bytecode_of_a_later_version(self):
        stored = (ROOT / "test/dialect/Inputs/version2.mlirbc").read_bytes()
        section = b"\x07\x03\x05"  # dialect versions, one byte long, holding 2
        self.assertEqual(stored.count(section), 1)
        Path("later.mlirbc").write_bytes(stored.replace(section, b"\x07\x03\x07"))
        self.assertIn("has gather dialect version 3", tool("gather-opt", "later.mlirbc", status=1))

    def test_a_table_past_4_gib_with_i32_indices(self):
        rows, length = 4200000, 1024
        table, untouched = np.empty((2, rows, length), "u1")
        indices = np.array([rows - 1, 1 << 21, 1 << 22, 5, rows - 1], "i4")
        table[indices] = np.arange(1, 6, dtype="u1")[:, None]
        types = ["tensor<?x?xui8>", "tensor<?xi32>"]
        take = Module(single_op("gather.take %0[%1]", types, types[0]))
        for backend in ("reference", "cpu"):
            (taken,) = take.function(backend)(table, indices)
            np.testing.assert_array_equal(taken, table[indices])
        gradient = Module(single_op("gather.take_grad %0, %1[%2]", [types[0], *types], types[0])).function()
        gradient(taken, untouched, indices, out=[table])
        np.testing.assert_array_equal(table[indices, -1], [10, 2, 3, 4, 10])
        self.assertEqual(np.count_nonzero(table[:, 0]), 4)

    def test_a_sparse_gradient_does_not_follow_the_table(self):
        table = np.frombuffer(mmap.mmap(-1, 4 * 10**12, mmap.MAP_PRIVATE, mmap.PROT_READ), "f4")
        types = ["tensor<?xf32>", "tensor<?xi64>"]
        text = single_op("gather.sparse_grad %0, %1[%2]", [types[0], *types], *types[::-1])
        for backend in ("reference", "cpu"):
            rows, values = Module(text).function(backend)(
                np.float32([1, 2, 4]), table, np.array([10**11, 7, 10**11])
            )
            self.assertEqual((list(rows), list(values)), ([7, 10**11], [2, 5]))


unittest.main()
