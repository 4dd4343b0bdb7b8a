# RUN: %python %s
"""Each CPU strategy just below, at and just above its thresholds, on buffers that end at an unmapped page."""

import unittest
from itertools import cycle, product
from pathlib import Path

import numpy as np
from gather_api import GatherError, Module, single_op, tensor_type
from helpers import WIDEST, guarded

random = np.random.default_rng(0)
ELEMENTS = {"u1": "ui8", "u2": "ui16", "u4": "ui32", "u8": "ui64", "i4": "i32", "i8": "i64", "f4": "f32"}
NEGATION = "(%x: i32, %unused: i32) { %z = arith.constant 0 : i32 %y = arith.subi %z, %x : i32 linalg.yield %y : i32 }"
SIZES = "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %columns = tensor.dim %0, %c1 : {} %rows = tensor.dim %1, %c0 : {}\n"
compiled = {}


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)} - {0})


def function_of(op, arrays, is_dynamic, negates, cpu=WIDEST):
    types = [tensor_type("?" * a.ndim if is_dynamic else a.shape, ELEMENTS[a.dtype.str[1:]]) for a in arrays]
    text = single_op(op, types[:-1], types[-1])
    if negates:
        sizes = "(%rows, %columns)" if is_dynamic else "()"
        text = text.replace("  %r0 =", SIZES.format(*types) + "  %r0 =")
        text = text.replace(
            "return %r0",
            f"%e = tensor.empty{sizes} : {types[-1]} %n = linalg.map ins(%r0 : {types[-1]}) outs(%e : {types[-1]}) {NEGATION} return %n",
        )
    if (text, cpu) not in compiled:
        compiled[text, cpu] = Module(text).function(cpu=cpu)
    return compiled[text, cpu]


class Thresholds(unittest.TestCase):
    def compare(self, op, inputs, expected, size, forms=(False, True), negates=False):
        """Also with a bad index in the body, and then in the tail."""
        inputs, out = [guarded(array) for array in inputs], guarded(np.ones_like(expected))
        flat = inputs[-1].reshape(-1)
        for is_dynamic in forms:
            function = function_of(op, [*inputs, out], is_dynamic, negates)
            with self.subTest(op=op, shapes=[array.shape for array in inputs], how=function.explanation):
                for threads in (1, 3):
                    out[...] = 1
                    function(*inputs, out=[out], threads=threads)
                    self.assertTrue(np.array_equal(out, expected))
                for at, bad in [(flat.size // 3, size), (flat.size - 1, -1)]:
                    kept, flat[at] = flat[at], bad
                    position = ",".join(map(str, np.unravel_index(at, inputs[-1].shape)))
                    with self.assertRaisesRegex(GatherError, rf"indices\[{position}\] = {bad} is not in"):
                        function(*inputs, out=[out], threads=3)
                    flat[at] = kept

    def take(self, shape, count, dtype="u1", axis=0, index="i4", **options):
        data = np.frombuffer(random.bytes(int(np.prod(shape)) * int(dtype[1])), dtype).reshape(shape)
        indices = random.integers(shape[axis], size=count).astype(index)
        indices[-1] = shape[axis] - 1
        self.compare(
            f"gather.take %0[%1] axis({axis})",
            [data, indices],
            data.take(indices, axis),
            shape[axis],
            **options,
        )

    def test_row_lengths(self):
        for length in around(2, 4, 8, 16, 32, 64, 128, 512, 1024, 16384, 24576):
            self.take((21, length), 37)

    def test_tables_in_registers(self):
        for dtype in ("u1", "u2", "u4"):
            for size in around(128 // int(dtype[1]), 256 // int(dtype[1])):
                self.take((size,), 1003, dtype)

    @unittest.skipUnless("avx2" in Path("/proc/cpuinfo").read_text(), "this processor has no AVX2")
    def test_shuffled_tables(self):
        rules = [
            ("", "u1"),
            ("wrap_negative", "i4"),
            ("out_of_range(zero)", "i8"),
            ("out_of_range(clamp)", "i4"),
        ]
        for (rule, index), is_dynamic in product(rules, (False, True)):
            for size, count in zip(around(2, 16, 128, 256), cycle([2048, 2049, 2079, 2047])):
                data = guarded(random.integers(256, size=(3, size), dtype="u1"))
                low, high = {"": (0, min(size, 256)), "wrap_negative": (-size, size)}.get(
                    rule, (-9, size + 9)
                )
                indices, out = (
                    guarded(random.integers(low, high, count).astype(index)),
                    np.ones((3, count), "u1"),
                )
                expected = data.take(indices, 1, mode="wrap" if "wrap" in rule else "clip")
                expected *= ("zero" not in rule) | ((indices >= 0) & (indices < size))
                op = f"gather.take %0[%1] axis(1) {rule}"
                function = function_of(op, [data, indices, out], is_dynamic, False, "x86-64-v3")
                np.testing.assert_equal(function(data, indices, out=[guarded(out)]), [expected])
                if not is_dynamic:
                    self.assertEqual("shuffles" in function.explanation[0], size <= 256 and count >= 2048)
                if "wrap" in rule:
                    indices[100] = size
                    with self.assertRaisesRegex(GatherError, rf"indices\[100\] = {size} is not in"):
                        function(data, indices)

    def test_index_counts(self):
        for dtype, size, index in [
            ("u1", 200, "i4"),
            ("u2", 999, "i8"),
            ("u4", 999, "i4"),
            ("u8", 999, "i8"),
        ]:
            for count in around(16, 32, 64, 128):
                self.take((3, size), count, dtype, 1, index, forms=[True])

    def test_prefetching(self):
        for size in around(256, 4096, 65536, 131072):
            self.take((3, size), size // 32, "u4", axis=1, forms=[True])
        for size in around(512 << 10, 8 << 20):
            self.take((size, 1), 70001, forms=[True])
            self.take((99, 1), size, forms=[True])
        for count in around(64, 65536):
            self.take((3 << 20, 3), count, index="i8", forms=[True])

    def test_streaming(self):
        """The threshold is half the cache, which is counted as at most 32 MiB."""
        for length in around(64, 256, 16384):
            for count in ((16 << 20) // length, (16 << 20) // length + 1):
                self.take((9, length), count, forms=[True])
        for length in (4, 12, 192, 1000):
            self.take((999, length), (17 << 20) // length, forms=[False])

    def test_streaming_to_each_alignment(self):
        for length, start in product((64, 80, 256, 1008), (0, 8, 16, 48)):
            data = random.integers(256, size=(9, length), dtype="u1")
            indices = random.integers(9, size=(17 << 20) // length)
            memory = np.ones(indices.size * length + 192, "u1")
            first = 64 + (start - memory.ctypes.data) % 64
            out = memory[first : first + indices.size * length].reshape(-1, length)
            function_of("gather.take %0[%1]", [data, indices, out], True, False)(data, indices, out=[out])
            self.assertTrue(np.array_equal(out, data[indices]), (length, start))
            self.assertTrue(memory[:first].all() and memory[first + out.size :].all(), (length, start))

    def test_a_streamed_gradient(self):
        for rows in around((16 << 20) // 12 + 1):
            grad, indices, expected = (
                np.ones((3, 3), "f4"),
                np.array([0, rows // 2, rows - 1]),
                np.zeros((rows, 3), "f4"),
            )
            expected[indices] = 1
            self.compare(
                "gather.take_grad %0, %1[%2]", [grad, expected, indices], expected, rows, forms=[True]
            )

    def test_a_streamed_elementwise_op(self):
        """Rows are staged if they are whole cache lines, and neither too short nor too long."""
        for length in around(64, 80, 8192):
            data, count = random.integers(99, size=(9, length)).astype("i4"), (4 << 20) // length + 1
            self.compare(
                "gather.take %0[%1]",
                [data, np.arange(count) % 9],
                -data[np.arange(count) % 9],
                9,
                negates=True,
            )

    def test_bags(self):
        for length in around(4, 16, 64, 128):
            data, indices = (
                random.integers(9, size=(50, length)).astype("f4"),
                random.integers(50, size=(300, 5)),
            )
            self.compare("gather.bag sum %0[%1]", [data, indices], data[indices].sum(1), 50)

    def test_gradients(self):
        for rows, length, count in [(99, n, 300) for n in around(2, 16, 32)] + [
            (n, 8, m) for n in around(16384) for m in around(1024, 2048)
        ]:
            grad, indices = (
                random.integers(9, size=(count, length)).astype("f4"),
                random.integers(rows, size=count),
            )
            expected = np.zeros((rows, length), "f4")
            np.add.at(expected, indices, grad)
            self.compare("gather.take_grad %0, %1[%2]", [grad, expected, indices], expected, rows)


unittest.main()
