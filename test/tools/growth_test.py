# UNSUPPORTED: sanitized
# RUN: %python %s
"""The growth benchmark's inputs are valid, and it tells linear growth from quadratic."""

import tempfile
import unittest
from pathlib import Path

import growth
from growth_jobs import JOBS


class Growth(unittest.TestCase):
    def test_every_job_runs_and_every_pass_changes_its_input(self):
        for name, job in JOBS.items():
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                source = growth.write_input(job, 2, Path(folder))
                before, after = Path(folder, "before"), Path(folder, "after")
                growth.run(job.command.words, source, after)
                if job.command.words.startswith("gather-opt --"):
                    growth.run("gather-opt --allow-unregistered-dialect", source, before)
                    self.assertNotEqual(before.read_text(), after.read_text())

    def test_verdict(self):
        self.assertFalse(growth.is_over([0.06, 0.6, 6.5], noise=0.01))
        self.assertTrue(growth.is_over([0.06, 0.6, 9.0], noise=0.01))
        self.assertTrue(growth.is_over([0.06, 6.0], noise=0.01))


unittest.main()
