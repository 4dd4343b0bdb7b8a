# RUN: %python %s cpu
# RUN: env LD_LIBRARY_PATH=%cuda-double %python %s cuda
"""Infinities, NaN and signed zeros, where a compiler or a driver is tempted to simplify. Usage: BACKEND."""

import sys
from itertools import product

import numpy as np
from gather_api import Module, single_op

backend = sys.argv[1]
OPS = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide}
EDGES = [np.nan, np.inf, -1, 2, 0.0, -0.0]


def expect_same(want, got, case):
    is_nan = np.isnan(want)
    assert np.array_equal(is_nan, np.isnan(got)), (case, want, got)
    assert want[~is_nan].tobytes() == got[~is_nan].tobytes(), (case, want, got)


def arithmetic_with_constants(element, dtype):
    tensor = f"tensor<{len(EDGES)}x{element}>"
    values = {"%x": np.array(EDGES, dtype), "%zero": dtype(0.0), "%minus_zero": dtype(-0.0)}
    cases = [(op, *pair) for op in OPS for pair in product(values, repeat=2) if "%x" in pair]
    lines = [f"%r{i} = arith.{op} {left}, {right} : {tensor}" for i, (op, left, right) in enumerate(cases)]
    types = ", ".join([tensor] * len(cases))
    text = f"""func.func @main(%x: {tensor}) -> ({types}) {{
      %zero = arith.constant dense<0.0> : {tensor}
      %minus_zero = arith.constant dense<-0.0> : {tensor}
      {" ".join(lines)}
      return {", ".join(f"%r{i}" for i in range(len(cases)))} : {types}
    }}"""
    for (op, left, right), got in zip(cases, Module(text).function(backend)(values["%x"]), strict=True):
        with np.errstate(all="ignore"):
            expect_same(OPS[op](values[left], values[right]), got, (element, op, left, right))


def a_short_sum_starts_from_plus_zero():
    text = single_op("gather.bag sum %0[%1]", ["tensor<1x4xf32>", "tensor<1x2xi64>"], "tensor<1x4xf32>")
    (got,) = Module(text).function(backend)(np.full((1, 4), -0.0, "f4"), np.zeros((1, 2), "i8"))
    expect_same(np.zeros((1, 4), "f4"), got, "sum")


def the_check_allows_rounding_beside_a_part_that_is_not_finite():
    random = np.random.default_rng(0)
    types = ["tensor<3x4xcomplex<f64>>", "tensor<8x257xi64>"]
    function = Module(single_op("gather.bag sum %0[%1]", types, "tensor<8x4xcomplex<f64>>")).function(backend)
    table, indices = random.standard_normal((3, 4)).astype("c16"), random.integers(0, 3, (8, 257))
    table.imag[0] = [np.nan, np.inf, -np.inf, 0]
    (got,) = function.check(table, indices)
    assert np.allclose(got.real, table.real[indices].sum(1))
    expect_same(table.imag[indices].sum(1), got.imag, "complex")


for types in (("f16", np.float16), ("f32", np.float32), ("f64", np.float64)):
    arithmetic_with_constants(*types)
a_short_sum_starts_from_plus_zero()
the_check_allows_rounding_beside_a_part_that_is_not_finite()
