# RUN: %python %s
"""The ops on NumPy's arrays, beside NumPy's own spellings."""

import gc
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from unittest import mock

import gather
import numpy as np
from gather import _modules
from numpy.testing import assert_allclose, assert_array_equal

random = np.random.default_rng(0)
TABLE = np.arange(24, dtype="f4").reshape(6, 4)


def same(found, expected):
    assert type(found) is np.ndarray and found.flags.writeable
    assert_array_equal(found, expected, strict=True)


class Gathers(unittest.TestCase):
    def test_element_types(self):
        for dtype, index in [("?", "i1"), ("u2", "u8"), ("f2", "i4"), ("c16", "f4"), ("q", "q")]:
            same(gather.take(TABLE.astype(dtype), np.array([5, 0], index)), TABLE.astype(dtype)[[5, 0]])

    def test_axes_and_ranks(self):
        data = random.random((3, 4, 5))
        for axis, shape in [(0, ()), (1, (2, 3)), (-1, (0,))]:
            indices = random.integers(3, size=shape)
            same(gather.take(data, indices, axis), data.take(indices, axis))
        indices = random.integers(4, size=(3, 7))
        same(gather.take(data, indices, 1, batch_dims=1), data[np.arange(3)[:, None], indices])
        same(gather.take(data[0, 0], 2), np.array(data[0, 0, 2]))

    def test_the_index_rule(self):
        same(gather.take(TABLE, [-1], wrap_negative=True), TABLE[[5]])
        same(gather.take(TABLE, [-1, 9], out_of_range="clamp"), TABLE[[0, 5]])
        same(gather.take(TABLE, [9, 1], out_of_range="zero"), TABLE[[0, 1]] * np.float32([[0], [1]]))

    def test_elements_and_tuples_of_each_length(self):
        indices = random.integers(4, size=(6, 9))
        same(gather.elements(TABLE, indices, 1), np.take_along_axis(TABLE, indices, 1))
        same(gather.nd(TABLE, [[5, 1], [0, 3]]), TABLE[[5, 0], [1, 3]])
        same(gather.nd(TABLE, [[5], [0]]), TABLE[[5, 0]])

    def test_bags(self):
        ids, weights = np.array([[1, 2], [5, 5]]), np.float32([[1, 2], [3, 4]])
        same(gather.bag(TABLE, ids, reduction="max"), TABLE[ids].max(1))
        same(gather.bag(TABLE, ids, weights=weights.tolist()), (TABLE[ids] * weights[..., None]).sum(1))
        same(gather.bag(TABLE, ids, reduction="mean", padding=2), TABLE[[1, 5]])
        same(gather.bag(TABLE.astype("f2"), ids, widen=True), TABLE[ids].sum(1))
        for offsets, is_closed in [([0, 0, 3, 4], True), (np.int32([0, 0, 3]), False)]:
            found = gather.bag(TABLE, ids.ravel(), offsets, include_last_offset=is_closed)
            same(found, np.stack([TABLE[0] * 0, TABLE[[1, 2, 5]].sum(0), TABLE[5]]))

    def test_any_layout(self):
        fields = np.zeros((6, 4), [("flag", "u1"), ("value", "f4")])
        fields["value"] = TABLE
        frozen = np.frombuffer(TABLE.tobytes(), "f4").reshape(6, 4)
        views = [np.asfortranarray(TABLE), TABLE[::-1], np.broadcast_to(TABLE[1], (6, 4)), frozen]
        for data in [*views, TABLE.astype(">f4"), fields["value"], TABLE.view(np.recarray)]:
            for indices in (np.array([5, 9, 0])[::2], np.array([5, 0], ">i8")):
                same(gather.take(data, indices), np.asarray(data, "f4")[[5, 0]])

    def test_out(self):
        wide = np.zeros((2, 8), "f4")
        for out in (wide[:, ::2], np.empty((2, 4), "f4").view(np.recarray)):
            self.assertIs(gather.take(TABLE, [3, 1], out=out), out)
            assert_array_equal(out, TABLE[[3, 1]])
        self.assertFalse(wide[:, 1::2].any())

    def test_new_sizes_do_not_compile(self):
        gather.take(TABLE, [0])
        with mock.patch.object(_modules, "parse", side_effect=AssertionError):
            for rows, columns, count in product((1, 300), (0, 1, 17, 5000), (0, 3, 400)):
                data, indices = random.random((rows, columns), "f4"), random.integers(rows, size=count)
                same(gather.take(data, indices), data[indices])


class Gradients(unittest.TestCase):
    def test_each_is_the_adjoint_of_its_gather(self):
        data = random.integers(9, size=(6, 4)).astype("f8")
        for forward, backward, indices, clauses in [
            (gather.take, gather.take_grad, [[3, -1], [3, 0]], {"axis": 1, "wrap_negative": True}),
            (gather.elements, gather.elements_grad, [[5, 9], [5, 0]], {"out_of_range": "zero"}),
            (gather.nd, gather.nd_grad, [[1, 2], [1, 2], [0, 3]], {}),
            (gather.bag, gather.bag_grad, [1, 1, 4], {"offsets": [0, 1, 3], "weights": [2.0, 3.0, 5.0]}),
            (gather.bag, gather.bag_grad, [[1, -1, 4]], {"reduction": "mean", "padding": -1}),
            (gather.bag, gather.bag_grad, [[1, 2, 4], [0, 0, 5]], {"reduction": "max"}),
        ]:
            result = forward(data, indices, **clauses)
            grad = random.random(result.shape)
            assert_allclose((backward(grad, data, indices, **clauses) * data).sum(), (grad * result).sum())

    def test_a_shape_stands_for_a_table_that_would_not_fit(self):
        rows, sums = gather.sparse_grad(TABLE[:3], (1 << 50, 4), [1 << 49, 7, 7])
        same(rows, np.array([7, 1 << 49]))
        same(sums, np.stack([TABLE[1] + TABLE[2], TABLE[0]]))

    def test_a_sparse_bag(self):
        ids, weights, grad = (
            random.integers(6, size=(9, 3)),
            random.random((9, 3), "f4"),
            random.random((9, 4), "f4"),
        )
        rows, sums = gather.sparse_bag_grad(grad, TABLE.shape, ids, weights=weights, padding=0)
        same(rows, np.unique(ids[ids != 0]))
        same(sums, gather.bag_grad(grad, TABLE, ids, weights=weights, padding=0)[rows])
        found = gather.bag_weights_grad(grad, TABLE, ids, weights=weights)
        assert_allclose(found, (TABLE[ids] * grad[:, None]).sum(2), rtol=1e-6)

    def test_in_place(self):
        table, expected = TABLE.copy(), TABLE.copy()
        expected[2] += TABLE[0] + TABLE[1]
        self.assertIs(gather.take_grad(TABLE[:2], table, [2, 2], accumulate=True, out=table), table)
        with self.assertRaises(IndexError):
            gather.take_grad(TABLE[:2], table, [2, 6], accumulate=True, out=table)
        same(table, expected)


class Errors(unittest.TestCase):
    def test_each_names_its_cause(self):
        frozen, shared = np.broadcast_to(TABLE[:1], (1, 4)), TABLE.copy()
        for kind, message, call in [
            (IndexError, r"^indices\[1\] = 6 is not in \[0, 6\)$", lambda: gather.take(TABLE, [0, 6])),
            (IndexError, r"^indices = -1 is not in", lambda: gather.take(TABLE, -1)),
            (IndexError, r"^indices\[0\] = nan is not in", lambda: gather.take(TABLE, [np.nan])),
            (IndexError, r"^indices\[0\] = 7 is not in \[0, 0\)", lambda: gather.take(TABLE[:0], [7])),
            (IndexError, r"^indices\[0,1\] = 9 ", lambda: gather.bag_grad(TABLE[:1], TABLE, [[0, 9]])),
            (ValueError, r"axis 2 is not in \[-2, 2\)", lambda: gather.take(TABLE, [0], 2)),
            (ValueError, "offsets must start at 0", lambda: gather.bag(TABLE, [0], [1, 1])),
            (ValueError, "rule B1", lambda: gather.bag(TABLE, [[0]], [0], include_last_offset=False)),
            (ValueError, "rule D1", lambda: gather.take_grad(TABLE, (6, 4), [0])),
            (
                ValueError,
                "out_of_range must be one of",
                lambda: gather.take(TABLE, [0], out_of_range="x) y("),
            ),
            (ValueError, "reduction must be one of", lambda: gather.bag(TABLE, [[0]], reduction="min")),
            (ValueError, "does not fit 64 bits", lambda: gather.take(TABLE, [0], 1 << 63)),
            (ValueError, r"float32\[6, 4\]", lambda: gather.take(TABLE, [0], out=shared)),
            (ValueError, "read-only", lambda: gather.take(TABLE, [0], out=frozen)),
            (ValueError, "overlaps input 0", lambda: gather.take(shared, [0], out=shared[:1])),
            (ValueError, "byte order", lambda: gather.take(TABLE, [0], out=np.empty((1, 4), ">f4"))),
            (ValueError, "negative", lambda: gather.set_num_threads(-1)),
            (TypeError, "axis must be an integer", lambda: gather.take(TABLE, [0], None)),
            (TypeError, "booleans", lambda: gather.take(TABLE, [True])),
            (TypeError, "rule G6", lambda: gather.take(TABLE, [1j])),
            (TypeError, "rule B7", lambda: gather.bag(TABLE, [[0]], weights=np.ones((1, 1)))),
            (TypeError, "rule B7", lambda: gather.bag(TABLE.astype("i4"), [[0]], weights=[[0.5]])),
            (TypeError, "uint8", lambda: gather.bag(TABLE > 3, [[0]], reduction="max")),
            (TypeError, "uint8", lambda: gather.take_grad([True], (2,), [0])),
            (TypeError, "real floats", lambda: gather.bag_grad([1], [1, 2], [[0]])),
            (TypeError, "not a shape", lambda: gather.bag_grad([1.0], (2,), [[0]], reduction="max")),
            (TypeError, "<U1 are not supported", lambda: gather.take(np.array(["a"]), [0])),
            (TypeError, "object are not supported", lambda: gather.take(TABLE, [1 << 70])),
            (TypeError, "mask", lambda: gather.take(np.ma.masked_less(TABLE, 3), [0])),
            (TypeError, "indices must be an array", lambda: gather.take(TABLE, None)),
            (TypeError, "out must be an array", lambda: gather.take(TABLE, [0], out=[0])),
            (TypeError, "not a shape", lambda: gather.take_grad(TABLE[:1], (6, 4), [0], accumulate=True)),
            (MemoryError, "out of memory", lambda: gather.take_grad(TABLE[:1], (1 << 50, 4), [0])),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()


class Memory(unittest.TestCase):
    def test_a_large_result_is_used_again_only_when_it_has_gone(self):
        data = random.random((2, 1 << 18))
        first = gather.take(data, [0])
        address, part = first.ctypes.data, first[0, :9]
        del first
        second = gather.take(data, [1])
        self.assertNotEqual(second.ctypes.data, address)
        same(part, data[0, :9])
        del part
        self.assertEqual(gather.take(data, [1]).ctypes.data, address)

    def test_no_reference_is_kept(self):
        indices, out = np.array([0, 6]), np.empty((2, 4), "f4")
        before = [sys.getrefcount(each) for each in (TABLE, indices, out)]
        gather.take(TABLE, indices, out_of_range="clamp", out=out)
        gather.sparse_grad(out, TABLE, indices, out_of_range="zero")
        self.assertRaises(IndexError, gather.take, TABLE, indices, out=out)
        gc.collect()
        self.assertEqual([sys.getrefcount(each) for each in (TABLE, indices, out)], before)


class Threads(unittest.TestCase):
    def test_many_share_a_kernel(self):
        def work(seed):
            own = np.random.default_rng(seed)
            for count in own.integers(1, 30000, 40):
                indices = own.integers(6, size=count)
                same(gather.take(TABLE, indices), TABLE[indices])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(8)))

    def test_only_a_large_call_lets_others_run(self):
        """With so long a switch interval, a waiting thread runs only if this one lets go of the GIL."""
        small, large = np.zeros(8, "i8"), np.zeros(1 << 20, "i8")
        gather.take(TABLE, small)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        gate, ran = threading.Lock(), []
        gate.acquire()
        waiter = threading.Thread(target=lambda: ran.append(gate.acquire()))
        waiter.start()
        gate.release()
        for _ in range(20000):
            gather.take(TABLE, small)
        self.assertFalse(ran)
        self.assertTrue(any(gather.take(TABLE, large) is None or ran for _ in range(1000)))
        waiter.join()


unittest.main()
