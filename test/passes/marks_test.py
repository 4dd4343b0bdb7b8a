# RUN: %python %s
"""Whatever a user writes under the name of one of our marks, the result is right or the input is refused."""

import itertools
import re
import unittest

import numpy as np
from gather_api import GatherError, Module
from helpers import ROOT

MARKS = re.findall(r'#define \w+ "(.*)"', (ROOT / "passes/ops/marks.h").read_text())
VALUES = ["", " = 3", ' = "chunks"', ' = "%s%n"']
PROGRAM = """module attributes {mark} {{
  func.func private @same(%x: tensor<?xf32>) -> tensor<?xf32> attributes {mark} {{
    return %x : tensor<?xf32>
  }}
  func.func @main(%t: tensor<?xf32>, %i: tensor<1x3xi64>) -> tensor<3xf32> attributes {mark} {{
    %cast = tensor.cast %t {mark} : tensor<?xf32> to tensor<?xf32>
    %same = call @same(%cast) {mark} : (tensor<?xf32>) -> tensor<?xf32>
    %flat = tensor.collapse_shape %i [[0, 1]] {mark} : tensor<1x3xi64> into tensor<3xi64>
    %fixed = arith.constant {mark} dense<[2, 0, 1]> : tensor<3xi64>
    %once = gather.take %same[%flat] {mark} : (tensor<?xf32>, tensor<3xi64>) -> tensor<3xf32>
    %twice = gather.take %once[%fixed] {mark} : (tensor<3xf32>, tensor<3xi64>) -> tensor<3xf32>
    return %twice : tensor<3xf32>
  }}
}}"""
TABLE = np.arange(10, 15, dtype="f4")


class Marks(unittest.TestCase):
    def test_each_mark_on_every_op(self):
        self.assertGreater(len(MARKS), 5)
        taken = 0
        for mark, value in itertools.product(MARKS, VALUES):
            with self.subTest(mark + value):
                try:
                    function = Module(PROGRAM.format(mark=f"{{{mark}{value}}}")).function()
                except GatherError as error:
                    self.assertIn(mark, str(error))
                    continue
                taken += 1
                self.assertEqual(function(TABLE, np.array([[4, 0, 2]]))[0].tolist(), [12, 14, 10])
                with self.assertRaisesRegex(GatherError, r"= 5 is not in \[0, 5\)"):
                    function(TABLE, np.array([[4, 5, 2]]))
        self.assertGreater(taken, 0)

    def test_a_function_named_as_a_hook(self):
        for name in ("gather_runtime_input", "gather_runtime_fail", "gather_move_0", "malloc"):
            for old in ("@same", "@main"):
                with self.subTest(name, old=old):
                    text = PROGRAM.format(mark="{}").replace(old, f"@{name}")
                    try:
                        function = Module(text).function()
                    except GatherError as error:
                        self.assertIn("starts with gather_runtime_", str(error))
                        continue
                    self.assertEqual(function(TABLE, np.array([[4, 0, 2]]))[0].tolist(), [12, 14, 10])


unittest.main()
