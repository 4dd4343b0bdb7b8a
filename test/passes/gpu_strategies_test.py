"""Each GPU strategy, at sizes that take several blocks, tiles and pieces. Usage: BACKEND."""

# RUN: env LD_LIBRARY_PATH=%cuda-double %python %s cuda
import os
import sys

import numpy as np
from gather_api import GatherError, Module, single_op, tensor_type

backend = sys.argv[1]
random = np.random.default_rng(14)
NAMES = {"f": "f", "i": "i", "u": "ui"}


def type_of(array, is_dynamic=False):
    bits = 8 * array.itemsize
    element = f"complex<f{bits // 2}>" if array.dtype.kind == "c" else f"{NAMES[array.dtype.kind]}{bits}"
    return tensor_type(["?"] * array.ndim if is_dynamic else array.shape, element)


def numbers(shape, dtype):
    """Small integers, whose sums are exact in any order."""
    return random.integers(0, 4, shape).astype(dtype)


def build(op, inputs, results, strategy, choices="", is_dynamic=False):
    os.environ["GATHER_GPU_CHOICES"] = choices
    types = [type_of(array, is_dynamic) for array in inputs]
    function = Module(single_op(op, types, *(type_of(array, is_dynamic) for array in results))).function(
        backend
    )
    assert any(strategy in line for line in function.explanation), (op, strategy, function.explanation)
    return function


def expect(op, inputs, results, strategy, choices="", is_dynamic=False):
    function = build(op, inputs, results, strategy, choices, is_dynamic)
    for want, got in zip(results, function(*inputs), strict=True):
        assert np.array_equal(want, got), (op, strategy, choices, want, got)
    return function


def expect_first_bad_index(function, inputs, which, size):
    indices = inputs[which].copy()
    places = sorted(random.choice(indices.size, 3, replace=False))
    indices.flat[places] = [size, -1, size + 1]
    position = ",".join(map(str, np.unravel_index(places[0], indices.shape)))
    try:
        function(*inputs[:which], indices, *inputs[which + 1 :])
    except GatherError as error:
        assert str(error).endswith(f"indices[{position}] = {size} is not in [0, {size})"), error
    else:
        raise AssertionError("a bad index is not reported")


def copies():
    for dtype, columns, choices in [
        ("f4", 12, "units=4,stream=1"),
        ("f2", 602, "units=2"),
        ("u1", 3, "units=8,narrow=0"),
        ("c8", 1, "units=16,stream=1"),
    ]:
        data, indices = (
            random.integers(0, 99, (3, 41, columns)).astype(dtype),
            random.integers(0, 41, (7, 11)),
        )
        for is_dynamic in (False, True):
            inputs = [data, indices]
            take = expect(
                "gather.take %0[%1] axis(1)", inputs, [data[:, indices]], "units", choices, is_dynamic
            )
            expect_first_bad_index(take, inputs, 1, 41)


def single_elements():
    for dtype, index_type in [("u1", "i4"), ("f2", "i2"), ("f4", "i8"), ("f8", "i1"), ("c8", "i4")]:
        data = random.integers(0, 99, (3, 101)).astype(dtype)
        indices = random.integers(0, 101, (3, 8208)).astype(index_type)
        taken = np.take_along_axis(data, indices, 1)
        for strategy, choices in [
            ("packs of indices", "vectors=1,stage=0,stream=1"),
            ("shared memory", "vectors=1"),
        ]:
            op, inputs = "gather.elements %0[%1] axis(1)", [data, indices]
            expect_first_bad_index(expect(op, inputs, [taken], strategy, choices), inputs, 1, 101)
    data, indices = numbers((5, 8), "f4"), random.integers(0, 5, (9, 8))
    taken = np.take_along_axis(data, indices, 0)
    expect("gather.elements %0[%1]", [data, indices], [taken], "packs of indices", "vectors=1,stage=1", True)
    palette, pixels = numbers(256, "u1"), random.integers(0, 256, (300, 256), dtype="i4")
    expect("gather.take %0[%1]", [palette, pixels], [palette[pixels]], "shared memory")


def fixed_bags():
    for dtype, columns, length in [
        ("f4", 32, 13),
        ("f2", 256, 16),
        ("i1", 16, 5),
        ("f8", 3, 9),
        ("c8", 4, 300),
    ]:
        data, indices = numbers((50, columns), dtype), random.integers(0, 50, (5, length))
        weights = numbers(indices.shape, dtype) * (1 + 1j if dtype == "c8" else 1)
        total = (data[indices] * weights[..., None]).sum(1, dtype=dtype)
        inputs = [data, indices, weights]
        bag = expect(
            "gather.bag sum %0[%1] weights(%2)", inputs, [total], "in pieces" if length > 255 else "bag"
        )
        expect_first_bad_index(bag, inputs, 1, 50)


def ragged_bags():
    offsets = np.cumsum([0, 3, 0, 61, 64, 65, 9000, 1, 4096, 200, 0])
    data, indices = numbers((5000, 8), "f4"), random.integers(0, 5000, offsets[-1])
    data[:, 0] = random.permutation(5000) % 997
    bags = np.split(data[indices], offsets[1:-1])
    for reduction, is_dynamic in [("sum", False), ("max", True)]:
        totals = np.array([getattr(bag, reduction)(0, initial=0) for bag in bags])
        inputs = [data, indices, offsets]
        bag = expect(
            f"gather.bag {reduction} %0[%1] offsets(%2)", inputs, [totals], "in pieces", "", is_dynamic
        )
        expect_first_bad_index(bag, inputs, 1, 5000)
    for bad in ([0], [0, 1 << 40, -7, len(indices)]):
        try:
            bag(data, indices, np.array(bad))
        except GatherError as error:
            assert "but offsets must start at 0" in str(error), error
        else:
            raise AssertionError(bad)


def gradients():
    for dtype, rows, columns, count, strategy in [
        ("f4", 300, 12, 1024, "one launch"),
        ("f2", 70, 40, 33, "one launch"),
        ("i2", 3000, 1, 500, "one launch"),
        ("f4", 255, 4, 9001, "radix sort"),
        ("i4", 256, 3, 1025, "radix sort"),
        ("f8", 70000, 1, 3000, "radix sort"),
    ]:
        data = np.zeros((rows, columns), dtype)
        indices = np.where(random.random(count) < 0.6, rows - 1, random.integers(0, rows, count))
        grad, total = numbers((count, columns), dtype), data.copy()
        np.add.at(total, indices, grad)
        inputs = [grad, data, indices]
        for is_dynamic in (False, True) if count == 9001 else (False,):
            dense = expect("gather.take_grad %0, %1[%2]", inputs, [total], strategy, "", is_dynamic)
            expect_first_bad_index(dense, inputs, 2, rows)
        if count >= 3000:
            distinct = np.unique(indices)
            inputs[2] = np.concatenate([[-5], indices, [rows]])
            inputs[0] = np.concatenate([grad[:1], grad, grad[:1]])
            op = "gather.sparse_grad %0, %1[%2] out_of_range(zero)"
            expect(op, inputs, [distinct, total[distinct]], "bag", "", True)


def the_sort_is_stable():
    """Runs shorter than a piece are added in order, so rounding shows any other."""
    data, indices = np.zeros((700, 4), "f4"), random.integers(0, 700, 5000)
    grad, total = random.standard_normal((5000, 4), "f4"), data.copy()
    np.add.at(total, indices, grad)
    expect("gather.take_grad %0, %1[%2]", [grad, data, indices], [total], "radix sort")


def long_sums_repeat():
    data, indices = np.zeros((3, 4), "f4"), random.integers(0, 3, 15000)
    inputs = [random.standard_normal((15000, 4), "f4"), data, indices]
    function = build("gather.take_grad %0, %1[%2]", inputs, [data], "in pieces")
    first = function.check(*inputs)[0]
    assert all(np.array_equal(first, function(*inputs)[0]) for _ in range(2))


def a_bad_choice_is_named():
    for choices in ("units=3", "stream=2", "rows", "unit=1", "scan=1;rows=2", "scan="):
        try:
            build("gather.take %0[%1]", [np.zeros(1, "i4")] * 2, [np.zeros(1, "i4")], "", choices)
        except GatherError as error:
            assert f"GATHER_GPU_CHOICES cannot be read from '{choices}' on" in str(error), error
        else:
            raise AssertionError(choices)


copies()
single_elements()
fixed_bags()
ragged_bags()
gradients()
the_sort_is_stable()
long_sums_repeat()
a_bad_choice_is_named()
