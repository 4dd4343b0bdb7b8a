# RUN: %python %s cpu
"""A gather costs what it reads: its table is never stored, and nor is a result that has one reader."""

import sys
import unittest
from functools import reduce

import numpy as np
import whole_functions
from gather_api import GatherError, Module, single_op
from helpers import tool

BACKEND = sys.argv.pop(1)
# No machine could store a table of so many rows.
ROWS = 1 << 40
IDS = np.array([0, ROWS - 1, 5, ROWS // 3])

NUMBERED = f"""#each = affine_map<(v, d) -> (v, d)>
func.func @main(%row: tensor<6xf16>, %ids: tensor<4xi64>) -> tensor<RESULT> {{
  %wide = arith.extf %row : tensor<6xf16> to tensor<6xf32>
  %empty = tensor.empty() : tensor<{ROWS}x6xf32>
  %spread = linalg.broadcast ins(%wide : tensor<6xf32>) outs(%empty : tensor<{ROWS}x6xf32>) dimensions = [0]
  %numbered = linalg.generic {{indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}}
      ins(%spread : tensor<{ROWS}x6xf32>) outs(%empty : tensor<{ROWS}x6xf32>) {{
  ^bb0(%x: f32, %unused: f32):
    %v = linalg.index 0 : index
    %low = arith.index_cast %v : index to i8
    %number = arith.uitofp %low : i8 to f32
    %y = arith.addf %x, %number : f32
    linalg.yield %y : f32
  }} -> tensor<{ROWS}x6xf32>
  %half = arith.constant 0.5 : f32
  %halves = tensor.splat %half : tensor<{ROWS}x6xf32>
  %twos = arith.constant dense<2.0> : tensor<{ROWS}x6xf32>
  %halved = arith.mulf %numbered, %halves : tensor<{ROWS}x6xf32>
  %same = arith.mulf %halved, %twos : tensor<{ROWS}x6xf32>
  %split = tensor.expand_shape %same [[0], [1, 2]] output_shape [{ROWS}, 2, 3]
      : tensor<{ROWS}x6xf32> into tensor<{ROWS}x2x3xf32>
  %sliced = tensor.extract_slice %split[0, 0, 0] [{ROWS}, 2, 2] [1, 1, 2]
      : tensor<{ROWS}x2x3xf32> to tensor<{ROWS}x2x2xf32>
  %table = tensor.collapse_shape %sliced [[0], [1, 2]] : tensor<{ROWS}x2x2xf32> into tensor<{ROWS}x4xf32>
  GATHER
  return %r : tensor<RESULT>
}}"""


def indices_as(shape):
    return (
        f"%i = tensor.expand_shape %ids [[0, 1]] output_shape [{shape.replace('x', ', ')}]"
        f" : tensor<4xi64> into tensor<{shape}xi64>\n"
    )


def allocations(text):
    if BACKEND == "cpu":
        return tool("gather-opt", "--gather-to-loops=entries", given=text).count("memref.alloc(")
    return tool("gather-opt", "--gather-to-gpu", given=text).count("call @gather_runtime_device_allocate")


class Tables(unittest.TestCase):
    def test_every_op_reads_through_every_kind_of_producer(self):
        row = np.arange(6, dtype="f2")
        rows = row[[0, 2, 3, 5]].astype("f4") + (IDS % 256).astype("f4")[:, None]
        table = f"tensor<{ROWS}x4xf32>"
        for result, text, expected in [
            ("4x4xf32", f"%r = gather.take %table[%ids] : ({table}, tensor<4xi64>)", rows),
            ("4x4xf32", indices_as("4x1") + f"%r = gather.nd %table[%i] : ({table}, tensor<4x1xi64>)", rows),
            (
                "1x4xf32",
                indices_as("1x4") + f"%r = gather.elements %table[%i] : ({table}, tensor<1x4xi64>)",
                rows.diagonal()[None],
            ),
            (
                "2x4xf32",
                indices_as("2x2") + f"%r = gather.bag max %table[%i] : ({table}, tensor<2x2xi64>)",
                rows.reshape(2, 2, 4).max(1),
            ),
        ]:
            source = NUMBERED.replace("GATHER", text + " -> tensor<RESULT>").replace("RESULT", result)
            np.testing.assert_array_equal(Module(source).function(BACKEND)(row, IDS)[0], expected, text)

    @unittest.skipIf(BACKEND != "cpu", "a GPU needs a copy of a table that is on the host")
    def test_a_strided_table_is_not_copied(self):
        take = single_op("gather.take %0[%1]", ["tensor<?x?xf32>", "tensor<?xi64>"], "tensor<?x?xf32>")
        function, row = Module(take).function(), np.arange(64, dtype="f4")
        for view in (row, row[::-1], row[::2], row[:3], row[:1]):
            table = np.broadcast_to(view, (ROWS, len(view)))
            np.testing.assert_array_equal(function(table, IDS)[0], table[:4])

    @unittest.skipIf(BACKEND != "cpu", "the host's memory is no GPU's")
    def test_a_result_may_not_overlap_a_strided_table(self):
        take = single_op("gather.take %0[%1]", ["tensor<4x8xf32>", "tensor<1xi64>"], "tensor<1x8xf32>")
        function, memory, ids = (
            Module(take).function(),
            np.arange(64, dtype="f4").reshape(4, 16),
            np.array([2]),
        )
        with self.assertRaisesRegex(GatherError, "overlaps input 0"):
            function(memory[:, :8], ids, out=[memory[1:2, 4:12]])
        function(memory[:, :8], ids, out=[memory[:1, 8:]])
        np.testing.assert_array_equal(memory[0, 8:], memory[2, :8])

    def test_a_small_table_is_computed_once(self):
        text = """func.func @main(%t: tensor<8xf32>, %i: tensor<COUNTxi64>) -> tensor<COUNTxf32> {
          %table = arith.mulf %t, %t : tensor<8xf32>
          %r = gather.take %table[%i] : (tensor<8xf32>, tensor<COUNTxi64>) -> tensor<COUNTxf32>
          return %r : tensor<COUNTxf32>
        }"""
        for count, said in [
            ("31", "reads through"),
            ("32", "stores the result"),
            ("?", "unless at run time"),
        ]:
            function = Module(text.replace("COUNT", count)).function(BACKEND)
            self.assertIn(said, function.explanation[0])
        for count in (31, 32):
            function.check(np.arange(8, dtype="f4"), np.arange(count) % 8)


class Readers(unittest.TestCase):
    def test_no_temporary(self):
        numbers, ids = whole_functions.numbers, whole_functions.ids
        for build, arrays in [
            (
                lambda p, q, s, i: p.sum(whole_functions.dequantise(p, p.take(q, i), p.take(s, i)), 1),
                [numbers(50, 24, dtype="i1"), numbers(50), ids(50, 3, 7)],
            ),
            (
                lambda p, w, i, x, j: p.add(p.add(p.take(w, i), p.take(x, j)), p.take(x, i)),
                [numbers(9, 5), ids(9, 2, 3), numbers(9, 5), ids(4, 2, 3)],
            ),
            (
                lambda p, keys, i, query: p.contract("hc,thc->ht", query, p.take(keys, i)),
                [numbers(64, 2, 8), ids(64, 16), numbers(2, 8)],
            ),
            (
                lambda p, table, i, weights: p.contract("mk,kn->mn", p.take(table, i), weights),
                [numbers(64, 8), ids(64, 5), numbers(8, 300)],
            ),
        ]:
            program = whole_functions.program(build, *arrays)
            found = Module(program.text).function(BACKEND).check(*arrays)
            np.testing.assert_array_equal(found[0], program.results[0].array)
            self.assertEqual(allocations(program.text), 0)

    def test_what_a_matmul_would_compute_again_and_again_is_stored(self):
        left, ids = whole_functions.numbers(8, 8), whole_functions.ids(20, 8)
        for take, table, stored in [
            (lambda p, t, i: p.take(t, i), whole_functions.numbers(20, 8), 0),
            (lambda p, t, i: p.take(t, i, 1), whole_functions.numbers(8, 20), 1),
            (lambda p, t, i: p.take(p.convert(t), i), whole_functions.numbers(20, 8, dtype="f2"), 1),
        ]:
            program = whole_functions.program(
                lambda p, x, t, i, take=take: p.contract("mk,kn->mn", x, take(p, t, i)), left, table, ids
            )
            self.assertEqual(allocations(program.text), stored)

    def test_more_tables_than_one_kernel_can_bind(self):
        def summed(p, *given):
            return reduce(p.add, map(p.take, given[::2], given[1::2]))

        arrays = [whole_functions.numbers(9), whole_functions.ids(9, 4)] * 40
        program = whole_functions.program(summed, *arrays)
        np.testing.assert_array_equal(
            Module(program.text).function(BACKEND)(*arrays)[0], program.results[0].array
        )

    def test_a_reduction_longer_than_a_driver_lets_a_loop_run(self):
        arrays = [
            whole_functions.numbers(5, 2),
            whole_functions.ids(5, 70000),
            whole_functions.numbers(70000),
        ]
        program = whole_functions.program(lambda p, t, i, w: p.contract("tc,t->c", p.take(t, i), w), *arrays)
        found = Module(program.text).function(BACKEND)(*arrays)
        np.testing.assert_array_equal(found[0], program.results[0].array)

    def test_errors_keep_the_order_of_the_program(self):
        table, good = whole_functions.numbers(4, 3), np.zeros(2, int)

        def crossed(p, t, i, j, k):
            first, second, third = p.take(t, i), p.take(t, j), p.take(t, k)
            p.results.append(p.add(second, second))
            return p.add(third, first)

        function = Module(whole_functions.program(crossed, table, good, good, good).text).function(BACKEND)
        for first in range(3):
            with self.assertRaisesRegex(GatherError, rf"indices\[1\] = {10 + first} "):
                function(table, *(np.array([0, (10 + i) * (i >= first)]) for i in range(3)))


unittest.main()
