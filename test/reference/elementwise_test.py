# RUN: %python %s
"""A take and then each elementwise linalg op: the reference beside NumPy, and the CPU beside the reference."""

import math

import numpy as np
from gather_api import Module
from helpers import tool

UNARY = {
    "abs": np.abs,
    "ceil": np.ceil,
    "floor": np.floor,
    "round": np.round,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf),
    "rsqrt": lambda x: x**-0.5,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "powf": np.power,
}


def program(element, op):
    return f"""!t = tensor<99x{element}>
      func.func @main(%x: !t, %i: tensor<99xi64>) -> !t {{
        %y = gather.take %x[%i] : (!t, tensor<99xi64>) -> !t
        %r = linalg.{op} outs(%x : !t) -> !t
        return %r : !t
      }}"""


indices = np.arange(99)[::-1]
for element, dtype in {"f16": "f2", "f32": "f4", "f64": "f8"}.items():
    x = (np.arange(99) / 32 + 0.11).astype(dtype)
    for name, function in (UNARY | BINARY).items():
        inputs = "%y : !t" if name in UNARY else "%y, %x : !t, !t"
        (found,) = Module(program(element, f"{name} ins({inputs})")).function().check(x, indices)
        expected = function(x[indices]) if name in UNARY else function(x[indices], x)
        np.testing.assert_allclose(found, expected, 4 * np.finfo(dtype).eps, err_msg=name)

for target in ("cuda", "vulkan", "rocm"):
    text = program("f32", "exp ins(%y : !t)")
    said = tool("gather-compile", "-", "-o", "/dev/null", "--target", target, given=text, status=1)
    assert "'math.exp' op cannot be compiled for a GPU" in said, said
said = tool("gather-run", "-", given=program("i32", "softmax dimension(0) ins(%y : !t)"), status=1)
assert "<stdin>:4:14: 'linalg.softmax' op cannot be" in said and "one float type" in said, said
