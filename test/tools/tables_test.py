# RUN: %python %s
"""Embedding tables: updates in place, many tables in one function, gradients, and quantised imports."""

import unittest
from itertools import product

import numpy as np
from gather_api import UNAVAILABLE, GatherError, Module, single_op, tensor_type
from helpers import tool

random = np.random.default_rng(5)
TABLE, IDS = "tensor<?x4xf32>", "tensor<?xi64>"
STEP = f"""!t = {TABLE}
func.func @main(%table: !t, %grad: !t, %ids: {IDS}, %later: {IDS}) -> (!t, !t) {{
  %new = gather.take_grad %grad, %table[%ids] accumulate padding(-1) : (!t, !t, {IDS}) -> !t
  %old = gather.take %table[%later] : (!t, {IDS}) -> !t
  return %new, %old : !t, !t
}}"""


def numbers(*shape):
    return random.integers(-9, 10, shape).astype("f4")


class OnEachBackEnd(unittest.TestCase):
    def check_each(self, text, check, entry=""):
        for backend in ("reference", "cpu", "vulkan"):
            with self.subTest(backend):
                try:
                    function = Module(text).function(backend, entry)
                    check(function)
                except GatherError as error:
                    if error.code != UNAVAILABLE:
                        raise
                    self.skipTest("there is no driver")

    def check_results(self, text, inputs, expected, entry=""):
        self.check_each(text, lambda function: np.testing.assert_equal(function(*inputs), expected), entry)


class InPlace(OnEachBackEnd):
    def test_other_ops_read_the_old_rows(self):
        def check(step):
            for rows, count in product((5, 3000), (3, 9000)):
                table, grad, ids = numbers(rows, 4), numbers(count, 4), random.integers(-1, rows, count)
                expected, before, old = table.copy(), table.copy(), numbers(count, 4)
                np.add.at(expected, ids[ids >= 0], grad[ids >= 0])
                step(table, grad, ids, abs(ids), out=[table, old])
                np.testing.assert_equal([table, old], [expected, before[abs(ids)]])

        self.check_each(STEP, check)

    def test_a_failure_leaves_the_table(self):
        def check(step):
            good, bad = np.array([0, 1, 2]), np.array([0, 1, 5])
            for table, ids in product([numbers(5, 4), numbers(5, 8)[:, ::2]], [(bad, good), (good, bad)]):
                before = table.copy()
                with self.assertRaisesRegex(GatherError, r"indices\[2\] = 5"):
                    step(table, numbers(3, 4), *ids, out=[table, numbers(3, 4)])
                np.testing.assert_equal(table, before)

        self.check_each(STEP, check)

    def test_no_other_overlap_is_allowed(self):
        def check(step):
            memory, ids = numbers(6, 4), np.arange(5)
            with self.assertRaisesRegex(GatherError, "overlap"):
                step(memory[:5], numbers(5, 4), ids, ids, out=[memory[1:], numbers(5, 4)])
            with self.assertRaisesRegex(GatherError, "overlap"):
                step(memory[:5], memory[:5], ids, ids, out=[memory[:5], numbers(5, 4)])

        self.check_each(STEP, check)


class Padding(unittest.TestCase):
    def test_shapes_alone_do_not_fail_on_an_empty_table(self):
        """All the indices may be padding."""
        op = "gather.bag sum %0[%1] padding(-1)"
        bag = Module(single_op(op, [TABLE, "tensor<?x?xi64>"], TABLE)).function()
        table, ids = numbers(0, 4), np.full((2, 3), -1)
        self.assertEqual(bag.shapes(table, ids), [(2, 4)])
        np.testing.assert_equal(bag.prepare_and_call(table, ids), [np.zeros((2, 4))])
        with self.assertRaisesRegex(GatherError, r"indices\[0,0\] = 1 is not in \[0, 0\)"):
            bag.prepare_and_call(table, -ids)


class ManyTables(OnEachBackEnd):
    def test_the_first_op_with_a_bad_index_is_named(self):
        count, ids = 6, "tensor<?x8xi64>"
        arguments = ", ".join(f"%t{i}: {TABLE}, %i{i}: {ids}" for i in range(count))
        types = ", ".join([TABLE] * count)
        ops = [f"%{i} = gather.bag sum %t{i}[%i{i}] : ({TABLE}, {ids}) -> {TABLE}\n" for i in range(count)]
        results = ", ".join(f"%{i}" for i in range(count))
        text = f"func.func @main({arguments}) -> ({types}) {{\n{''.join(ops)}return {results} : {types}\n}}"

        def check(function):
            for bags in (2, 3000):
                pairs = [(numbers(10 + i, 4), random.integers(10, size=(bags, 8))) for i in range(count)]
                inputs = [each for pair in pairs for each in pair]
                np.testing.assert_equal(function(*inputs, threads=2), [t[i].sum(1) for t, i in pairs])
                pairs[4][1][0, 0], pairs[2][1][1, 7] = 99, 77
                with self.assertRaisesRegex(GatherError, r"source:4:.*\[1,7\] = 77 is not in \[0, 12\)"):
                    function(*inputs, threads=2)

        self.check_each(text, check)


class Checks(OnEachBackEnd):
    def test_a_long_sum_of_a_take_may_round_as_a_bag(self):
        rows, sums = "tensor<1x5000x4xf32>", "tensor<1x4xf32>"
        text = f"""func.func @main(%table: {TABLE}, %ids: tensor<1x5000xi64>) -> {sums} {{
          %rows = gather.take %table[%ids] : ({TABLE}, tensor<1x5000xi64>) -> {rows}
          %zeros = arith.constant dense<0.0> : {sums}
          %sums = linalg.reduce {{ arith.addf }} ins(%rows : {rows}) outs(%zeros : {sums}) dimensions = [1]
          return %sums : {sums} }}"""
        table, ids = random.normal(size=(99, 4)).astype("f4"), random.integers(99, size=(1, 5000))

        def check(function):
            np.testing.assert_allclose(function.check(table, ids)[0], table[ids].sum(1), atol=0.01)

        self.check_each(text, check)


class Gradients(OnEachBackEnd):
    def check_gradient(self, op, types, inputs, expected, options=""):
        text = tool("gather-opt", f"--gather-differentiate={options}", given=single_op(op, *types))
        self.check_results(text, [np.array(each) for each in inputs], expected, "main_grad")

    def test_the_first_maximum_gets_it(self):
        types = ["tensor<3x2xf64>", "tensor<1x4xi64>"], "tensor<1x2xf64>"
        inputs = [[1.0, 7], [5, 7], [9, 9]], [[2, 1, 0, 1]], [[10.0, 20]]
        self.check_gradient("gather.bag max %0[%1] padding(2)", types, inputs, [[[0, 0], [10, 20], [0, 0]]])

    def test_padding_does_not_count_in_a_mean(self):
        types = ["tensor<2xf64>", "tensor<2x3xi64>"], "tensor<2xf64>"
        inputs = [0.0, 0], [[0, -1, 1], [-1, -1, -1]], [6.0, 50]
        self.check_gradient("gather.bag mean %0[%1] padding(-1)", types, inputs, [[3, 3]])

    def test_weights_get_one_only_if_asked(self):
        op = "gather.bag sum %0[%1] weights(%2)"
        types = ["tensor<2x2xf64>", "tensor<1x2xi64>", "tensor<1x2xf64>"], "tensor<1x2xf64>"
        inputs = [[1.0, 2], [3, 4]], [[1, 0]], [[2.0, 3]], [[10.0, 1]]
        of_table = [[30, 3], [20, 2]]
        self.check_gradient(op, types, inputs, [of_table])
        self.check_gradient(op, types, inputs, [of_table, [[34, 12]]], "weights=true")


class Imports(OnEachBackEnd):
    def test_dcast(self):
        ids = np.array([2, 0])
        for storage, (channels, shape) in product(
            ("u4", "i4", "u8", "i8"), [("", ()), ("1", (3, 1)), ("2", (2,))]
        ):
            bits, is_signed = int(storage[1]), storage[0] == "i"
            low = -is_signed << bits - 1
            codes = random.integers(low, low + 2**bits, (4, 3, 2), "i1" if is_signed else "u1")
            scales, zeros = random.random(shape) + 0.1, random.integers(low, low + 2**bits, shape)
            pairs = ", ".join(f"{s}:{z}" for s, z in zip(np.ravel(scales), np.ravel(zeros), strict=True))
            layout = f":{channels}, {{{pairs}}}" if channels else f", {pairs}"
            element = f"!quant.uniform<{storage}:f32{layout}>"
            expected = ((codes.astype(int) - zeros).astype("f4") * np.float32(scales))[ids]
            table, rows = (tensor_type([size, 3, 2], element) for size in (4, "?"))
            floats, result = "tensor<4x3x2xf32>", "tensor<?x3x2xf32>"
            for body in (
                f"%0 = gather.take %q[%i] : ({table}, {IDS}) -> {rows} %r = quant.dcast %0 : {rows} to {result}",
                f"%0 = quant.dcast %q : {table} to {floats} %r = gather.take %0[%i] : ({floats}, {IDS}) -> {result}",
            ):
                text = (
                    f"func.func @main(%q: {table}, %i: {IDS}) -> {result} {{ {body} return %r : {result} }}"
                )
                self.assertNotIn("dcast", tool("gather-opt", "--gather-import", given=text))
                self.check_results(text, [codes, ids], [expected])

    def test_a_dcast_of_no_table_stays_in_a_host(self):
        codes = "tensor<2x!quant.uniform<u8:f32, 0.5>>"
        text = f"""func.func @main(%q: {codes}) -> tensor<2xf32> {{
          %r = quant.dcast %q : {codes} to tensor<2xf32> return %r : tensor<2xf32> }}"""
        self.assertIn("dcast", tool("gather-opt", "--gather-import", given=text))
        self.check_results(text, [np.array([255, 2], "u1")], [[127.5, 1]])

    def test_blocks_with_a_short_last_one(self):
        op = '"onnx.GatherBlockQuantized"(%0, %1, %2, %3) {block_size = 16}'
        operands = ["tensor<3x20xui8>", IDS, "tensor<3x3xf32>", "tensor<3x2xui8>"]
        codes, zeros = (
            random.integers(16, size=(3, 40), dtype="u1"),
            random.integers(16, size=(3, 4), dtype="u1"),
        )
        scales, block = numbers(3, 3), np.arange(40) // 16
        table = (codes.astype("f4") - zeros[:, block]) * scales[:, block]
        codes, zeros = (each[:, ::2] | each[:, 1::2] << 4 for each in (codes, zeros))
        inputs = [codes, np.array([-1, 3, 0]), scales, zeros]
        expected = np.stack([table[2], np.zeros(40), table[0]])
        self.check_results(single_op(op, operands, "tensor<?x40xf32>"), inputs, [expected])

    def test_each_row_of_blocks_needs_its_scales(self):
        op, result = '"onnx.GatherBlockQuantized"(%0, %1, %2) {block_size = 16}', "tensor<?x16xf32>"
        with self.assertRaisesRegex(GatherError, "scales must have the size of data in dimension 0"):
            Module(single_op(op, ["tensor<3x8xui8>", IDS, "tensor<2x1xf32>"], result))

        def check(function):
            with self.assertRaisesRegex(GatherError, "must have the sizes of data"):
                function(np.zeros((3, 8), "u1"), np.array([0]), numbers(2, 1))

        self.check_each(single_op(op, ["tensor<?x8xui8>", IDS, "tensor<?x1xf32>"], result), check)

    def test_rows_that_end_with_their_scale_and_bias(self):
        table, ids, result = (
            "!torch.vtensor<[5,12],ui8>",
            "!torch.vtensor<[2,3],si64>",
            "!torch.vtensor<[2,4],f32>",
        )
        no, none = "!torch.bool", "!torch.none"
        text = f"""func.func @main(%t: {table}, %i: {ids}) -> {result} {{
          %no = "torch.constant.bool"() {{value = false}} : () -> {no}
          %mean = "torch.constant.int"() {{value = 1}} : () -> !torch.int
          %none = "torch.constant.none"() : () -> {none}
          %r = "torch.operator"(%t, %i, %none, %no, %mean, %no, %none, %none, %no)
            {{name = "torch.quantized.embedding_bag_byte_rowwise_offsets"}}
            : ({table}, {ids}, {none}, {no}, !torch.int, {no}, {none}, {none}, {no}) -> {result}
          return %r : {result} }}"""
        codes, floats = random.integers(256, size=(5, 4), dtype="u1"), numbers(5, 2) / 4
        chosen = random.integers(5, size=(2, 3))
        expected = (codes * floats[:, :1] + floats[:, 1:])[chosen].sum(1)
        self.check_results(text, [np.hstack([codes, floats.view("u1")]), chosen], [expected])


unittest.main()
