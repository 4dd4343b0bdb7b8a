# RUN: %python %s
"""The examples in the docstrings and the manual give what they say, and each public function has one."""

import contextlib
import doctest
import unittest

import gather
import numpy as np
from helpers import ROOT


class Docstrings(unittest.TestCase):
    def test_examples(self):
        runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
        for each in (gather, *(getattr(gather, name) for name in gather.__all__ if name != "Function")):
            (found,) = finder.find(each, globs={"gather": gather, "np": np})
            self.assertTrue(found.examples, found.name)
            self.assertEqual(runner.run(found).failed, 0, found.name)

    def test_the_manual(self):
        self.enterContext(contextlib.chdir(ROOT))
        for page in ("README.md", "docs/python.md"):
            text = (ROOT / page).read_text().partition("\n## PyTorch\n")[0]
            found = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
            self.assertTrue(found.examples)
            self.assertEqual(doctest.DocTestRunner().run(found).failed, 0)


unittest.main()
