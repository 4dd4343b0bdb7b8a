"""Runs `python -m gather` in this process, so that each framework is loaded only once."""

import contextlib
import importlib.util
import io
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from gather._survey.command import main

TOOLS = Path(os.environ.get("GATHER_BUILD", Path(__file__).parents[3] / "build")) / "bin"


def tool(name, *arguments):
    return subprocess.check_output([TOOLS / name, *arguments], text=True)


def needs(*libraries):
    missing = [name for name in libraries if importlib.util.find_spec(name) is None]
    return unittest.skipUnless(not missing, f"needs {', '.join(missing)}")


def column(report, key):
    return [row[key] for row in report["gathers"]]


class CommandTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, *arguments, status=0):
        """Gives what it wrote to standard output and to standard error."""
        output, errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            found = main(list(map(str, arguments)))
        self.assertEqual(found, status, output.getvalue() + errors.getvalue())
        return output.getvalue(), errors.getvalue()

    def survey(self, *arguments, status=0):
        """Gives the report, whose totals must account for each gather."""
        report = json.loads(self.command("survey", "--json", *arguments, status=status)[0])
        totals, count = report["totals"], len(report["gathers"])
        self.assertEqual(totals["gathers"], count)
        self.assertEqual(totals["fold"] + totals["stay"] + totals["left"], count)
        self.assertEqual(totals["agree"] + totals["differ"] + totals["not_run"], count)
        for row in report["gathers"]:
            if row["agreement"] == "not run":
                self.assertTrue(row["reason"], row)
                self.assertEqual((row["our_us"], row["framework_us"]), (None, None), row)
            elif row["agreement"] != "differs":
                self.assertTrue(row["our_us"] and row["framework_us"], row)
        return report

    def assert_refused(self, message, *arguments):
        _, errors = self.command(*arguments, status=1)
        self.assertEqual(errors.count("\n"), 1, errors)
        self.assertIn(message, errors)

    def given(self, name, values, dtype=None):
        """The flag for an input of these values."""
        np.save(self.folder / f"{name}.npy", np.array(values, dtype))
        return f"--input={name}={self.folder / name}.npy"

    def convert_for_the_tools(self, *arguments):
        """Has each tool take what `convert` writes, and gives the names of its functions."""
        path = self.folder / "converted.mlir"
        self.command("convert", *arguments, "-o", path)
        names = re.findall(r"func.func @(\w+)", tool("gather-opt", path))
        tool("gather-compile", path, "--cpu", "portable", "-o", self.folder / "converted.o")
        for name in names:
            self.assertIn("the results agree", tool("gather-run", path, "--entry", name, "--check"))
        return names
