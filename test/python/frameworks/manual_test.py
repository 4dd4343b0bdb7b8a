"""All of the manual's Python page runs. The part that needs only NumPy is in docstrings_test.py too."""

import contextlib
import doctest
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[3]


class Manual(unittest.TestCase):
    def test_examples(self):
        with contextlib.chdir(ROOT):
            outcome = doctest.testfile("docs/python.md", module_relative=False)
        self.assertEqual(outcome.failed, 0)
        self.assertGreater(outcome.attempted, 15)


if __name__ == "__main__":
    unittest.main()
