# RUN: %python %s
"""A program that the reference refuses is still refused once a pass has rewritten it."""

import unittest

import numpy as np
from gather_api import GatherError, Module
from helpers import tool

SUM = """func.func @main(%d: tensor<8xf32>, %i: tensor<?x2xi64>, %n: index) -> tensor<?xf32> {{
  %rows = gather.take %d[%i] : (tensor<8xf32>, tensor<?x2xi64>) -> tensor<?x2xf32>
  %zero = arith.constant 0.0 : f32
  {start}
  %sums = linalg.reduce {{ arith.addf }} ins(%rows : tensor<?x2xf32>) outs(%start : tensor<?xf32>)
      dimensions = [1]
  return %sums : tensor<?xf32>
}}"""
STARTS = [
    "%start = tensor.splat %zero[%n] : tensor<?xf32>",
    """%empty = tensor.empty(%n) : tensor<?xf32>
    %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>""",
]
DIVIDING_SUM = """func.func @main(%d: tensor<8xi64>, %i: tensor<2xi64>) -> tensor<i64> {
  %rows = gather.take %d[%i] : (tensor<8xi64>, tensor<2xi64>) -> tensor<2xi64>
  %start = arith.constant dense<0> : tensor<i64>
  %sum = linalg.reduce ins(%rows : tensor<2xi64>) outs(%start : tensor<i64>) dimensions = [0]
    (%x: i64, %y: i64) {
      %unused = arith.divsi %y, %x : i64
      %next = arith.addi %x, %y : i64
      linalg.yield %next : i64
    }
  return %sum : tensor<i64>
}"""
# Each defines %data, of which the fold needs nothing at run time, and fails unless %n is 2.
UNREAD = [
    """%list = tensor.from_elements %one : tensor<1xi64>
    %rest = tensor.splat %one[%n] : tensor<?xi64>
    %data = tensor.concat dim(0) %list, %rest : (tensor<1xi64>, tensor<?xi64>) -> tensor<3xi64>""",
    """%list = tensor.from_elements %one : tensor<1xi64>
    %rest = tensor.splat %one[%n] : tensor<?xi64>
    %both = tensor.concat dim(0) %list, %rest : (tensor<1xi64>, tensor<?xi64>) -> tensor<?xi64>
    %data = tensor.cast %both : tensor<?xi64> to tensor<3xi64>""",
]
FIRST_ENTRY = """func.func @main(%n: index) -> tensor<i64> {{
  %one = arith.constant 1 : i64
  %at = arith.constant dense<0> : tensor<i64>
  {data}
  %entry = gather.take %data[%at] : (tensor<3xi64>, tensor<i64>) -> tensor<i64>
  return %entry : tensor<i64>
}}"""
SHAPE_ONLY = """func.func @main(%n: index) -> tensor<2xf32> {
  %open = tensor.empty(%n) : tensor<?xf32>
  %like = tensor.cast %open : tensor<?xf32> to tensor<2xf32>
  %grad = arith.constant dense<1.0> : tensor<f32>
  %at = arith.constant dense<0> : tensor<i64>
  %0 = gather.take_grad %grad, %like[%at] : (tensor<f32>, tensor<2xf32>, tensor<i64>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}"""
UNUSED_CAST = """func.func @main(%n: index) -> index {
  %open = tensor.empty(%n) : tensor<?xf32>
  %unused = tensor.cast %open : tensor<?xf32> to tensor<2xf32>
  return %n : index
}"""
PAST_THE_LIST = """func.func @main(%x: i64) -> tensor<i64> {
  %list = tensor.from_elements %x : tensor<1xi64>
  %open = tensor.cast %list : tensor<1xi64> to tensor<?xi64>
  %long = tensor.cast %open : tensor<?xi64> to tensor<900xi64>
  %at = arith.constant dense<899> : tensor<i64>
  %entry = gather.take %long[%at] : (tensor<900xi64>, tensor<i64>) -> tensor<i64>
  return %entry : tensor<i64>
}"""
STALE_ARGUMENT = """!two = tensor<?xf32, #gather.bounds<[2, 2]>>
func.func private @"100%s%n"(%t: !two) { return }
func.func @main(%t: !two, %n: index) -> index {
  %part = tensor.extract_slice %t[0] [%n] [1] : !two to !two
  call @"100%s%n"(%part) : (!two) -> ()
  return %n : index
}"""


def results(function, inputs):
    return [result.tolist() for result in function(*map(np.asarray, inputs))]


class KeptChecks(unittest.TestCase):
    def check(self, flag, text, good, bad, gone=None):
        rewritten = tool("gather-opt", flag, given=text)
        if gone:
            self.assertNotIn(gone, rewritten)
        written = Module(text).function("reference")
        reference, compiled = (Module(rewritten).function(backend) for backend in ("reference", "cpu"))
        for inputs in good:
            self.assertEqual(results(reference, inputs), results(written, inputs))
            self.assertEqual(results(compiled, inputs), results(written, inputs))
        for inputs in bad:
            self.assertEqual(self.error(reference, inputs), self.error(written, inputs))
            self.assertEqual(self.error(compiled, inputs), self.error(written, inputs))

    def error(self, function, inputs):
        """Without its location. The back ends word a negative size differently."""
        with self.assertRaises(GatherError) as caught:
            results(function, inputs)
        message = str(caught.exception).split(": ", 1)[1]
        return "negative" if "negative" in message else message

    def test_the_size_of_a_start(self):
        given = [np.arange(8, dtype="f4"), np.arange(8).reshape(4, 2)]
        for start in STARTS:
            bad = [[*given, n] for n in (2, 5, -4)]
            self.check("--gather-fuse", SUM.format(start=start), [[*given, 4]], bad, gone="linalg.reduce")

    def test_other_ops_in_a_reduction(self):
        self.assertIn("arith.divsi", tool("gather-opt", "--gather-fuse", given=DIVIDING_SUM))

    def test_producers_that_a_fold_leaves_unused(self):
        for text in [*(FIRST_ENTRY.format(data=data) for data in UNREAD), SHAPE_ONLY]:
            self.check("--gather-fold", text, [[2]], [[3], [-1]], gone="gather.")

    def test_an_entry_that_only_a_cast_claims(self):
        self.assertIn("to tensor<900xi64>", tool("gather-opt", "--gather-fold", given=PAST_THE_LIST))

    def test_an_unused_cast(self):
        self.check("--gather-infer-shapes", UNUSED_CAST, [[2]], [[3]])

    def test_a_slice_that_breaks_an_arguments_bounds(self):
        two = np.zeros(2, "f4")
        self.check("--gather-infer-shapes", STALE_ARGUMENT, [[two, 2]], [[two, 1]])


unittest.main()
