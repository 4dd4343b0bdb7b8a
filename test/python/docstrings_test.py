# RUN: %python %s
"""The examples in the docstrings give what they say, and each public function has one."""

import doctest
import unittest

import gather
import numpy as np


class Docstrings(unittest.TestCase):
    def test_examples(self):
        runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
        for each in (gather, *(getattr(gather, name) for name in gather.__all__ if name != "Function")):
            (found,) = finder.find(each, globs={"gather": gather, "np": np})
            self.assertTrue(found.examples, found.name)
            self.assertEqual(runner.run(found).failed, 0, found.name)


unittest.main()
