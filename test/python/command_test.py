# RUN: %python %s
"""`python -m gather`, as far as it goes without a framework. frameworks/survey_test.py has the rest."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gather
import numpy as np
from gather._survey.analysis import analyse
from gather._survey.inputs import Wishes, make_inputs
from gather._survey.measure import compare
from gather._survey.model import Gather, Input, Problem
from gather._survey.snippet import Snippet
from gather._survey.timing import LoadMeter

# None in sys.modules makes an import fail, as if the library were not installed.
WITHOUT_FRAMEWORKS = """import runpy, sys
sys.modules.update(dict.fromkeys(["onnx", "onnxruntime", "torch", "torch_mlir", "jax", "jaxlib", "tensorflow"]))
runpy.run_module("gather", run_name="__main__")"""
INT64 = np.dtype("int64")


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Command(InFolder):
    def check(self, status, message, *arguments):
        command = [sys.executable, "-c", WITHOUT_FRAMEWORKS, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(message, done.stderr if status else done.stdout)
        if status == 1:
            self.assertEqual((done.stdout, done.stderr.count("\n")), ("", 1), done.stderr)

    def test_usage(self):
        self.check(0, gather.__version__, "--version")
        self.check(0, "--shape NAME=SIZES", "survey", "--help")
        self.check(2, "required")
        self.check(2, "is not like input_ids=2x128", "survey", "model.onnx", "--shape", "ids=2x-1")
        self.check(2, "is not like input_ids=ids.npy", "convert", "model.onnx", "--input", "ids.npy")

    def test_what_is_no_model(self):
        path = self.folder / "notes.txt"
        self.check(1, "notes.txt: No such file", "survey", path)
        self.check(1, "Is a directory", "survey", self.folder)
        path.write_text("a shopping list")
        self.check(1, "is not a model that we read", "convert", path, "-o", self.folder / "out.mlir")
        self.check(1, "would replace the model", "convert", path, "-o", path)
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_a_missing_library_names_its_extra(self):
        for name, content, extra in (
            ("a.onnx", b"", "onnx"),
            ("a.pt2", b"PK\x03\x04", "torch"),
            ("a.mlir", b"%0 = stablehlo.add %a, %b", "jax"),
            ("b.mlir", b"%a: !torch.vtensor", "torch-mlir"),
            ("c.mlir", b'"tf.GatherV2"(%a)', "tensorflow"),
        ):
            (self.folder / name).write_bytes(content)
            self.check(1, f"pip install 'gather[{extra}]'", "survey", self.folder / name)


class Inputs(InFolder):
    MODEL = (
        Input("ids", INT64, ("batch", "length"), table_sizes=[900, 7]),
        Input("mask", INT64, ("batch", "past + length"), table_sizes=[5]),
        Input("offsets", INT64, (3,), offsets_into="length"),
    )

    def made(self, seed=0, files=None, **shapes):
        made = make_inputs(list(self.MODEL), Wishes(shapes, files or {}, seed))
        return [each.array for each in made.values()]

    def file(self, values):
        np.save(self.folder / "ids.npy", values)
        return {"ids": str(self.folder / "ids.npy")}

    def test_sizes_and_values(self):
        ids, mask, offsets = self.made(ids=(4, 100), past=(2,))
        self.assertEqual((ids.shape, mask.shape), ((4, 100), (4, 102)))
        self.assertEqual((set(ids.flat), set(mask.flat), list(offsets)), (set(range(7)), {1}, [0, 50, 100]))
        self.assertEqual(self.made()[0].shape, (1, 16))

    def test_saved_offsets_follow_their_indices(self):
        ids, offsets = np.arange(6), np.array([0, 1, 6])
        model = [Input("ids", INT64, ("n",), ids), Input("offsets", INT64, (3,), offsets, offsets_into="n")]
        for shapes, expected in (({}, [0, 1, 6]), ({"n": (10,)}, [0, 5, 10])):
            self.assertEqual(make_inputs(model, Wishes(shapes))["offsets"].array.tolist(), expected)

    def test_seed(self):
        first, again, other = (self.made(seed)[0].tolist() for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_file_sizes_the_others(self):
        ids, mask, _ = self.made(files=self.file(np.array([[1, 2], [3, 4]], ">i2", order="F")))
        self.assertEqual((ids.dtype, ids.tolist(), mask.shape), (INT64, [[1, 2], [3, 4]], (2, 18)))

    def test_refusals(self):
        for message, wishes in (
            ("no input or dimension named size", {"size": (2,)}),
            ("takes one size", {"batch": (2, 2)}),
            (r"cannot be \[4\]", {"offsets": (4,)}),
            ("batch is 2", {"batch": (2,), "ids": (3, 1)}),
            ("cannot make ids", {"batch": (2**62,)}),
            ("no input named other", {"files": {"other": "other.npy"}}),
            ("as a .npy file", {"files": {"ids": __file__}}),
            ("does not fit", {"files": self.file([[0.5]])}),
        ):
            with self.assertRaisesRegex(Problem, message):
                self.made(**wishes)


class Judging(unittest.TestCase):
    def test_a_copy_must_keep_its_bits(self):
        zeros = np.zeros((2, 2), "f4")
        self.assertEqual(compare(zeros + np.nan, zeros + np.nan, rounds=False), ("exact", None))
        self.assertEqual(compare(zeros, -zeros, rounds=False)[0], "differs")
        self.assertIn("float32[4]", compare(zeros.ravel(), zeros, rounds=True)[1])

    def test_a_sum_may_round(self):
        sums = np.array([[1, 2], [3, 4]], "f4")
        self.assertEqual(compare(np.nextafter(sums, sums + 1), sums, rounds=True), ("rounding", None))
        wrong = np.array([[1, 2], [3.5, 4]], "f4")
        self.assertEqual(
            compare(wrong, sums, True), ("differs", "at [1, 0] we give 3.5, and the framework 3.0")
        )

    def test_other_programs_are_noticed(self):
        load = LoadMeter()
        subprocess.run(
            [sys.executable, "-c", "import time\nwhile time.process_time() < 0.4: pass"], check=True
        )
        self.assertGreater(load.cores(), 0)

    def test_the_passes_decide(self):
        def analysed(indices, axis=0):
            snippet = Snippet()
            operands = [
                snippet.argument("tensor<3x2xf32>"),
                snippet.constant(np.array(indices, INT64), "i64"),
            ]
            snippet.op("onnx.Gather", operands, "tensor<*xf32>", attributes={"axis": str(axis)})
            return analyse(Gather("", "", snippet))

        self.assertEqual(
            [analysed(each).folds_to for each in ([0, 1, 2], 1, [2, 0, 0])], ["data", "slice", None]
        )
        self.assertEqual(analysed([0], axis=-1).type, "tensor<3x1xf32>")
        self.assertIn("fails when it is run", analysed([3]).notes[0])
        self.assertIn("axis", analysed([0], axis=2).why_left)


unittest.main()
