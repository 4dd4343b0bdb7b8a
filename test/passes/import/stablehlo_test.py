# RUN: %python %s
"""Random gathers and scatters of StableHLO give what its specification says, on every path."""

import os
import re
import sys
import unittest

import numpy as np
from gather_api import Module
from helpers import tool
from stablehlo_cases import draw, gather_text, scatter_text

SEEDS = range(int(os.environ.get("STABLEHLO_SEEDS", "400")))
BACKEND, COMPILED_EVERY = (sys.argv[1:] or ["cpu"])[0], 10


def cases():
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        yield seed, random, draw(random)


class Stablehlo(unittest.TestCase):
    def check(self, seed, text, arrays, constants, expected):
        inputs = [array for i, array in enumerate(arrays) if i not in constants]
        for backend in ["reference"] + [BACKEND] * (seed % COMPILED_EVERY == 0):
            with self.subTest(seed=seed, backend=backend, text=text):
                (found,) = Module(text).function(backend)(*inputs)
                np.testing.assert_array_equal(found, expected, strict=True)

    def test_gathers(self):
        for seed, random, case in cases():
            constants = [1] * (random.random() < 0.3)
            text = gather_text(case, random.random() < 0.3, constants)
            self.check(seed, text, [case.operand, case.indices], constants, case.gathered())

    def test_scatters(self):
        for seed, random, case in cases():
            updates = np.array(random.integers(4, size=case.result_shape), case.operand.dtype)
            case.operand *= random.random() < 0.5
            constants = [i for i in (0, 1) if random.random() < 0.3]
            text = scatter_text(case, updates, constants)
            self.check(seed, text, [case.operand, case.indices, updates], constants, case.scattered(updates))

    def test_a_gather_of_constants_becomes_one_constant(self):
        given = "// -----\n".join(gather_text(case, constants=[0, 1]) for _, _, case in cases())
        for fold in ("--canonicalize", "--gather-fold"):
            folded = tool("gather-opt", "--split-input-file", "--gather-import", fold, given=given)
            for (seed, _, case), text in zip(cases(), folded.split("// -----"), strict=True):
                with self.subTest(seed=seed, fold=fold, text=text):
                    self.assertRegex(" ".join(re.findall(r"%\w+ = (\S+)", text)), "^arith.constant$")
                    np.testing.assert_array_equal(Module(text).function("reference")()[0], case.gathered())


unittest.main(argv=sys.argv[:1])
