# RUN: %python %s
"""Gradients of upstream's ops, against the Jacobian that running the function on unit inputs gives."""

import unittest
from itertools import product

import numpy as np
from gather_api import Module
from helpers import tool

random = np.random.default_rng(2)

WINDOW = "%o: index, %n: index, %s: index, %t: index"
EXTRACT = f"""func.func @main(%x: tensor<?x5xf64>, {WINDOW}) -> tensor<?x3xf64> {{
  %r = tensor.extract_slice %x[%o, 2] [%n, 3] [%s, %t] : tensor<?x5xf64> to tensor<?x3xf64>
  return %r : tensor<?x3xf64>
}}"""
INSERT = f"""func.func @main(%x: tensor<?x3xf64>, %y: tensor<?x5xf64>, {WINDOW}) -> tensor<?x5xf64> {{
  %r = tensor.insert_slice %x into %y[%o, 2] [%n, 3] [%s, %t] : tensor<?x3xf64> into tensor<?x5xf64>
  return %r : tensor<?x5xf64>
}}"""
STATIC = """func.func @main(%x: tensor<4x2x3xf64>) -> tensor<4x2x3xf64> {
  %0 = tensor.extract_slice %x[1, 1, 0] [3, 1, 2] [0, 0, 2] : tensor<4x2x3xf64> to tensor<3x2xf64>
  %1 = tensor.extract_slice %x[0, 0, 1] [3, 1, 2] [1, 1, 0] : tensor<4x2x3xf64> to tensor<3x2xf64>
  %2 = tensor.insert_slice %0 into %x[0, 0, 2] [3, 1, 2] [1, 1, 0] : tensor<3x2xf64> into tensor<4x2x3xf64>
  %3 = tensor.insert_slice %1 into %2[3, 1, 0] [3, 1, 2] [0, 1, 1] : tensor<3x2xf64> into tensor<4x2x3xf64>
  return %3 : tensor<4x2x3xf64>
}"""
BROADCAST = """!t = tensor<?x3xf64>
func.func @main(%x: !t, %y: tensor<f64>) -> !t {
  %0 = linalg.add ins(%x, %y : !t, tensor<f64>) outs(%x : !t) -> !t
  %scalar = tensor.extract %y[] : tensor<f64>
  %1 = linalg.add ins(%scalar, %0 : f64, !t) outs(%x : !t) -> !t
  return %1 : !t
}"""
WINDOWS = list(product([0, 1, 3], [-1, 0, 2], [-1, 0, 1]))


def numbers(*shape):
    return random.integers(-9, 10, shape).astype("f8")


def transposed_jacobian(forward, data, others, grad):
    """Each function is linear, so a unit input gives a column."""
    inputs = [np.zeros_like(x) for x in data]
    expected = [np.zeros_like(x) for x in data]
    for x, gradient in zip(inputs, expected, strict=True):
        for at in np.ndindex(x.shape):
            x[at] = 1
            gradient[at] = np.vdot(forward(*inputs, *others)[0], grad)
            x[at] = 0
    return expected


class Adjoints(unittest.TestCase):
    def check(self, text, cases):
        module = Module(tool("gather-opt", "--gather-differentiate", given=text))
        forward = module.function("reference", "main")
        backwards = [module.function(backend, "main_grad") for backend in ("reference", "cpu")]
        for data, sizes in cases:
            others = [np.array(size) for size in sizes]
            grad = numbers(*forward(*data, *others)[0].shape)
            expected = transposed_jacobian(forward, data, others, grad)
            for backward in backwards:
                for found, wanted in zip(backward(*data, *others, grad), expected, strict=True):
                    np.testing.assert_array_equal(found, wanted, str(sizes))

    def test_reading_with_any_stride(self):
        self.check(EXTRACT, [([numbers(7, 5)], (2, *window)) for window in WINDOWS])

    def test_writing_with_any_stride(self):
        self.check(INSERT, [([numbers(w[0], 3), numbers(7, 5)], (2, *w)) for w in WINDOWS])

    def test_static_strides_of_zero(self):
        self.check(STATIC, [([numbers(4, 2, 3)], ())])

    def test_a_broadcast_addition(self):
        self.check(BROADCAST, [([numbers(rows, 3), np.array(1.0)], ()) for rows in (0, 2)])


unittest.main()
