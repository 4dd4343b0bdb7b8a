# RUN: %python %s
"""The differential tester fails when it compared too little, though nothing disagreed."""

import subprocess
import sys
import unittest
from itertools import count
from math import comb, inf
from pathlib import Path

import floors
import host_runner
from generator import generate


class Floors(unittest.TestCase):
    def assert_too_few(self, reason, *flags):
        command = [sys.executable, Path(__file__).with_name("differential.py"), *flags]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(f"TOO FEW: {reason}", done.stdout)
        self.assertEqual(done.stdout.splitlines()[-1], "differential: 0 disagreements")

    def test_a_path_that_skips_everything(self):
        skipped = next(seed for seed in count() if not host_runner.can_run(generate(seed)))
        self.assert_too_few("linalg took 0 of 1", f"--seed={skipped}", "--count=1", "--paths", "linalg")

    def test_a_clock_that_ends_the_run_early(self):
        flags = "--seconds=0.1", "--jobs=1", "--paths", "infer"
        self.assert_too_few("the run has", *flags)

    def test_a_lost_program(self):
        needed = floors.least_programs(20000, inf)
        self.assertTrue(list(floors.shortfalls(19999, needed, {})))
        self.assertFalse(list(floors.shortfalls(20000, needed, {})))

    def test_a_path_that_skips_many(self):
        for path, share in floors.SHARES.items():
            for programs, part in [(50, 0.5), (100, 0.6), (20000, 0.8)]:
                taken = int(programs * share * part)
                self.assertTrue(list(floors.shortfalls(programs, programs, {path: taken})), path)

    def test_small_samples_seldom_fall_short_by_chance(self):
        for path, share in floors.SHARES.items():
            for n in (50, 100, 200):
                too_few = range(floors.least_taken(path, n))
                chance = sum(comb(n, k) * share**k * (1 - share) ** (n - k) for k in too_few)
                self.assertLess(chance, 1e-3, (path, n))


unittest.main()
