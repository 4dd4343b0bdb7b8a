# RUN: %python %s reference cpu
"""Results worked out from the manual, on each back end that the arguments name."""

import sys

import numpy as np
from gather_api import GatherError, Module, single_op, tensor_type

NAMES = {"f": "f", "i": "i", "u": "ui"}
A = np.array
ROWS = A([[1, 2], [3, 4], [5, 6]], "f4")
VECTOR, NONE = A([10, 20, 30], "i4"), np.zeros(0, "i4")

CASES = [
    ("take %0[%1]", [ROWS, A(2)], [5, 6]),
    ("take %0[%1] axis(-1) batch_dims(1)", [ROWS, A([1, 0, 1])], [2, 3, 6]),
    ("take %0[%1] wrap_negative out_of_range(zero)", [VECTOR, A([-3, -4, 3, 2])], [10, 0, 0, 30]),
    ("take %0[%1] out_of_range(clamp)", [VECTOR, A([2**64 - 1, 2**32, 0], "u8")], [30, 30, 10]),
    ("take %0[%1] out_of_range(clamp)", [VECTOR, A([np.nan, np.inf, 1.9, -0.9], "f4")], [10, 30, 20, 10]),
    ("take %0[%1]", [VECTOR, A([[0, 1], [7, 9]])], "indices[1,0] = 7 is not in [0, 3)"),
    ("take %0[%1] wrap_negative", [VECTOR, A(-4)], "indices = -4 is not in [-3, 3)"),
    ("take %0[%1]", [VECTOR, A([2**32 + 1])], "indices[0] = 4294967297 is not in [0, 3)"),
    ("take %0[%1] out_of_range(clamp)", [NONE, A([0])], "indices[0] = 0 is not in [0, 0)"),
    ("take %0[%1] out_of_range(zero)", [NONE, A([0])], [0]),
    ("take %0[%1]", [ROWS[:, :0], A([9])], [[]]),
    (
        "take %0[%1] axis(1) batch_dims(1)",
        [ROWS, A([1, 0])],
        "batch dimension 0 is 3 in data but 2 in indices",
    ),
    ("dynamic_take %0[%1] axis(%2)", [ROWS, A([1]), A(-1)], [[2], [4], [6]]),
    ("dynamic_take %0[%1] axis(%2)", [ROWS, A([1]), A(2)], "axis 2 is not in [-2, 2)"),
    ("elements %0[%1]", [ROWS, A([[2], [0]])], [[5], [1]]),
    ("nd %0[%1]", [ROWS, A([[2, 1], [0, 0]])], [6, 1]),
    ("nd %0[%1]", [VECTOR, np.zeros((2, 0), int)], [[10, 20, 30]] * 2),
    ("bag mean %0[%1] offsets(%2)", [ROWS, A([0, 2, 1]), A([0, 2, 2, 3])], [[3, 4], [0, 0], [3, 4]]),
    ("bag sum %0[%1] offsets(%2)", [ROWS, A([0, 2, 1]), A([0, 2, 1, 3])], "offsets"),
    ("bag max %0[%1]", [A([-0.0, 0.0, np.nan], "f4"), A([[0, 1], [0, 0], [2, 1]])], [0.0, -0.0, np.nan]),
    ("bag sum %0[%1]", [A([100], "i1"), A([[0, 0]])], [-56]),
    # So many indices that Vulkan sums in rounds, in the last of which one bag has nothing left.
    ("bag sum %0[%1] offsets(%2)", [VECTOR, np.zeros(40000, int), A([0, 2, 40000])], [20, 399980]),
    # Narrow floats are summed in f32 and rounded once, and f32 is rounded at every step.
    ("bag sum %0[%1]", [A([2048, 1], "f2"), A([[0, 1, 1]])], [2050]),
    ("bag sum %0[%1]", [A([[2**24] * 2, [1, 1]], "f4"), A([[0, 1, 1]])], [[2**24] * 2]),
    ("take_grad %0, %1[%2] out_of_range(clamp)", [VECTOR, VECTOR, A([9, -1, 2])], [20, 0, 40]),
    ("take_grad %0, %1[%2] out_of_range(zero)", [VECTOR, VECTOR, A([9, 1, 1])], [0, 50, 0]),
    ("elements_grad %0, %1[%2]", [ROWS[:2], ROWS, A([[2, 0], [2, 1]])], [[0, 2], [0, 4], [4, 0]]),
    ("nd_grad %0, %1[%2]", [ROWS[0], ROWS, A([[1, 1], [1, 1]])], [[0, 0], [0, 3], [0, 0]]),
    ("sparse_grad %0, %1[%2] wrap_negative", [VECTOR, VECTOR, A([-1, 0, 2])], [20, 40]),
    ("sparse_grad %0, %1[%2]", [ROWS[:2, :0], ROWS[:, :0], A([1, 9])], np.zeros((0, 0))),
]


def outcome(text, backend, inputs):
    try:
        return Module(text).function(backend, examples=inputs)(*inputs)[-1]
    except GatherError as error:
        return str(error)


for op, inputs, expected in CASES:
    elements = [NAMES[array.dtype.kind] + str(8 * array.itemsize) for array in inputs]
    results = ["tensor<?xi64>"] * op.startswith("sparse") + [f"tensor<*x{elements[0]}>"]
    for is_dynamic in (False, True):
        types = [
            tensor_type("?" * a.ndim if is_dynamic else a.shape, e)
            for a, e in zip(inputs, elements, strict=True)
        ]
        text = single_op("gather." + op, types, *results)
        for backend in sys.argv[1:]:
            found = outcome(text, backend, inputs)
            if isinstance(expected, str):
                agrees = isinstance(found, str) and expected in found
            else:
                agrees = repr(found) == repr(A(expected, inputs[0].dtype))
            assert agrees, f"{backend} gives {found!r}, not {expected!r}, for\n{text}"

# The bad index is named even where it makes an inferred type false.
types = ["tensor<1xi32>", "tensor<?xi32>", "tensor<1xi64>"]
text = single_op("gather.sparse_grad %0, %1[%2]", types, "tensor<1xi64>", "tensor<1xi32>")
for backend in sys.argv[1:]:
    assert "indices[0] = 0 is not in [0, 0)" in outcome(text, backend, [VECTOR[:1], NONE, A([0])])

# Two takes run in one kernel, and either may hold the bad index.
text = """!t = tensor<3xi32>
  func.func @main(%x: !t, %i: !t, %j: !t) -> !t {
    %0 = gather.take %x[%i] : (!t, !t) -> !t
    %1 = gather.take %x[%j] : (!t, !t) -> !t
    %2 = arith.addi %0, %1 : !t
    return %2 : !t
  }"""
for backend in sys.argv[1:]:
    for first, message in [([0, 1, 2], "indices[0] = 7"), ([0, 1, 5], "indices[2] = 5")]:
        assert message in outcome(text, backend, [VECTOR, A(first, "i4"), A([7, 0, 0], "i4")])

text = """func.func @main() -> tensor<1xcomplex<f32>> {
    %0 = complex.constant [1.5 : f32, -2.0 : f32] : complex<f32>
    %1 = tensor.from_elements %0 : tensor<1xcomplex<f32>>
    return %1 : tensor<1xcomplex<f32>>
  }"""
for backend in sys.argv[1:]:
    assert list(outcome(text, backend, [])) == [1.5 - 2j]
