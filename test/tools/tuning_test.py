# RUN: %python %s
"""--tune, and the files that it keeps. Which choice wins is up to the machine, so none is expected."""

import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from gather_api import BUILD, Module, single_op
from helpers import PLAIN_ENVIRONMENT, InEmptyFolder, tool

TAKE = single_op("gather.take %0[%1]", ["tensor<90000x64xf32>", "tensor<700xi64>"], "tensor<700x64xf32>")


def file_of(choices, name="main"):
    return f"{{version = 1, functions = {{{name} = {{{choices}}}}}}}\n"


def strategies(text, *flags):
    command = [BUILD / "bin/gather-run", "-", "--check", "--explain", "--output=/dev/null", *flags]
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, check=True, env=PLAIN_ENVIRONMENT
    )
    return done.stderr


class Tuning(InEmptyFolder):
    def test_it_shows_each_trial_and_keeps_the_winners(self):
        said = strategies(TAKE, "--tune=kept", "--tune-seconds=100", "--threads=2")
        self.assertRegex(said, r"@main takes [\d.e-]+ ms untuned")
        self.assertRegex(said, r"distance = 4 takes \d+\.\d\d of the time")
        self.assertNotRegex(said, "vector = |threads = [^1]|ran out")  # These would change nothing
        winners = dict(re.findall(r"(\w+) = (\d+) takes .*, and is kept", said))
        kept = dict(re.findall(r"(\w+) = (\d+)", Path("kept").read_text()))
        self.assertEqual(kept, {"version": "1"} | winners)
        tool("gather-compile", "-", "-o", "x.o", "--tuning", "kept", given=TAKE)

    def test_it_stops_in_time(self):
        self.assertIn("the time ran out at 'stream'", strategies(TAKE, "--tune", "--tune-seconds=1e-9"))

    def test_a_file_changes_the_code_however_it_was_saved(self):
        objects = set()
        for number, form in enumerate(["utf-8", "utf-8-sig"]):
            Path("file").write_text(
                "// mine\n" + file_of("distance = 4"), form, newline="\r\n"[-1 - number :]
            )
            tool("gather-compile", "-", "-o", "x.o", "--tuning=file", given=TAKE)
            objects.add(Path("x.o").read_bytes())
        tool("gather-compile", "-", "-o", "x.o", given=TAKE)
        self.assertEqual(len(objects), 1)
        self.assertNotIn(Path("x.o").read_bytes(), objects)

    def test_other_functions_keep_their_choices_and_any_name(self):
        odd = '"a\\22}\\0A"'
        text = TAKE + TAKE.replace("@main", f"@{odd}")
        Path("file").write_text(file_of("stream = 1, distance = 8", odd))
        strategies(text, "--tuning=file", "--tune=file", "--tune-seconds=0.01")
        self.assertIn(f"{odd} = {{stream = 1, distance = 8}}", Path("file").read_text())
        strategies(text, "--tuning=file")

    def test_it_leaves_a_table_that_is_updated(self):
        types = ["tensor<2xf32>", "tensor<4xf32>", "tensor<2xi64>"]
        inputs = [np.ones(2, "f4"), np.zeros(4, "f4"), np.array([1, 1])]
        module = Module(single_op("gather.take_grad %0, %1[%2] accumulate", types, types[1]))
        self.assertIn('"main" = {', module.tune(inputs, threads=1, seconds=0.2))
        np.testing.assert_equal(module.function()(*inputs), [[0, 2, 0, 0]])

    def test_bad_files(self):
        for text, message in [
            ("", "file: "),
            ("{version = 1", "file: expected"),
            ("[1]", "expected {version = 1"),
            ("{version = 2}", "has version 2, and this release reads version 1"),
            (file_of("", "other"), "has no function @other"),
            (file_of("speed = 1"), "no choice 'speed'"),
            (file_of("distance = 5"), "distance must be one of 4, 8, 16"),
            (file_of('stream = "yes"'), "stream must be one of 0, 1"),
            ("[" * 100000, "limit"),
        ]:
            Path("file").write_text(text)
            self.assertIn(message, tool("gather-run", "-", "--tuning=file", given=TAKE, status=1))
        self.assertIn("gone: No such file", tool("gather-run", "-", "--tuning=gone", given=TAKE, status=1))

    def test_refusals(self):
        said = tool("gather-run", "-", "--tune", "--backend=reference", given=TAKE, status=1)
        self.assertIn("only code for the CPU", said)
        said = tool("gather-compile", "-", "-ox.o", "--tune", given=TAKE.replace("700", "?"), status=1)
        self.assertIn("needs static shapes", said)
        self.assertIn("above 0", tool("gather-run", "-", "--tune-seconds=soon", given=TAKE, status=2))
        np.save("x.npy", np.zeros((90000, 64), "f4"))
        np.save("i.npy", np.full(700, -1))
        said = tool("gather-run", "-", "--input=x.npy", "--input=i.npy", "--tune=file", given=TAKE, status=1)
        self.assertIn("indices[0] = -1", said)
        self.assertFalse(Path("file").exists())


class Levels(InEmptyFolder):
    def test_an_object_holds_a_constant_once(self):
        table = np.random.default_rng(0).bytes(1 << 16)
        text = f"""func.func @main(%i: tensor<?xi64>) -> tensor<?xi8> {{
          %t = arith.constant dense<"0x{table.hex()}"> : tensor<65536xi8>
          %r = gather.take %t[%i] : (tensor<65536xi8>, tensor<?xi64>) -> tensor<?xi8>
          return %r : tensor<?xi8> }}"""
        tool("gather-compile", "-", "-o", "x.o", given=text)
        self.assertEqual(Path("x.o").read_bytes().count(table), 1)


unittest.main()
