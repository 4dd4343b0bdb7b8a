# RUN: %python %s reference cpu
"""<f(x), g> = <x, f_grad(g)> in every mode. The numbers are small integers, so both sides are exact."""

import sys
from itertools import product

import numpy as np
from gather_api import Module, single_op, tensor_type
from helpers import tool

random = np.random.default_rng(1)

# The op, the shapes of data and indices, and any further operand.
CASES = [
    ("take %0[%1] axis(1) batch_dims(1)", (2, 5, 3), (2, 4), []),
    ("dynamic_take %0[%1] axis(%2)", (2, 5, 3), (3, 2), [np.array(-2)]),
    ("elements %0[%1] axis(1)", (4, 5), (3, 7), []),
    ("nd %0[%1]", (5, 5, 2), (6, 2), []),
    ("bag sum %0[%1] weights(%2)", (5, 3), (4, 2), [np.arange(8.0).reshape(4, 2)]),
    ("bag mean %0[%1] offsets(%2)", (5, 3), (7,), [np.array([0, 4, 4, 6, 7])]),
]
CHAIN = """func.func @main(%x: tensor<5x4xf64>, %i: tensor<6xi64>) -> (tensor<4x3x2xf64>, tensor<2x4xf64>) {
  %0 = gather.take %x[%i] : (tensor<5x4xf64>, tensor<6xi64>) -> tensor<6x4xf64>
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [3, 2, 4] : tensor<6x4xf64> into tensor<3x2x4xf64>
  %empty = tensor.empty() : tensor<4x3x2xf64>
  %2 = linalg.transpose ins(%1 : tensor<3x2x4xf64>) outs(%empty : tensor<4x3x2xf64>) permutation = [2, 0, 1]
  %none = tensor.extract_slice %x[0, 0] [0, 4] [1, 1] : tensor<5x4xf64> to tensor<0x4xf64>
  %3 = tensor.concat dim(0) %x, %0, %none : (tensor<5x4xf64>, tensor<6x4xf64>, tensor<0x4xf64>) -> tensor<11x4xf64>
  %4 = tensor.extract_slice %3[3, 0] [2, 4] [4, 1] : tensor<11x4xf64> to tensor<2x4xf64>
  return %2, %4 : tensor<4x3x2xf64>, tensor<2x4xf64>
}"""


def numbers(shape):
    return random.integers(-9, 10, shape).astype("f8")


def check(text, x, others, option=""):
    module = Module(tool("gather-opt", "--gather-differentiate" + option, given=text))
    results = module.function("reference", "main")(x, *others)
    grads = [numbers(result.shape) for result in results]
    forward = sum(np.vdot(result, grad) for result, grad in zip(results, grads, strict=True))
    for backend in sys.argv[1:]:
        inputs = [x, *others, *grads]
        found = module.function(backend, "main_grad", examples=inputs)(*inputs)
        backward = np.vdot(x[found[0]], found[1]) if option else np.vdot(x, found[0])
        assert forward == backward, f"{backend}: {forward} != {backward}\n{text}"


for (op, shape, index_shape, more), mode, wraps in product(
    CASES, ("error", "zero", "clamp", "unchecked"), (0, 1)
):
    reach = 3 if mode in ("zero", "clamp") else 0
    data, indices = numbers(shape), random.integers(-5 * wraps - reach, 5 + reach, index_shape)
    types = [
        tensor_type(
            "?" * (a.ndim - 1) + "".join(map(str, a.shape[-1:])) if wraps else a.shape, a.dtype.kind + "64"
        )
        for a in (data, indices, *more)
    ]
    text = single_op(f"gather.{op} {'wrap_negative' * wraps} out_of_range({mode})", types, "tensor<*xf64>")
    check(text, data, [indices, *more])
    if op.startswith("bag"):
        check(text, data, [indices, *more], "=sparse")
check(CHAIN, numbers((5, 4)), [random.integers(5, size=6)])
