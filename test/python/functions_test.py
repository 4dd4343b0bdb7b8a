# RUN: %python %s
"""gather.compile, gather.run_passes, and the cache of compiled code."""

import os
import pickle
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import gather
import numpy as np
from gather_api import BUILD, single_op
from helpers import ROOT, InEmptyFolder, tool
from numpy.testing import assert_array_equal

LOOKUP = ROOT / "docs/examples/lookup.mlir"
TABLE = np.arange(24, dtype="f4").reshape(6, 4)
UNRANKED = single_op("gather.take %0[%1]", ["tensor<*xf32>", "tensor<*xi32>"], "tensor<*xf32>")
SPARSE = """!v = tensor<?xf32>
func.func @main(%g: !v, %i: tensor<?xi64>) -> (tensor<?xi64>, !v) {
  %r, %s = gather.sparse_grad %g, %g[%i] : (!v, !v, tensor<?xi64>) -> (tensor<?xi64>, !v)
  return %r, %s : tensor<?xi64>, !v
}"""


class Functions(InEmptyFolder):
    def test_sources(self):
        Path("a {b}.mlir").write_bytes(b"\xef\xbb\xbf" + LOOKUP.read_bytes().replace(b"\n", b"\r\n"))
        tool("gather-opt", LOOKUP, "--emit-bytecode", "-o", "lookup.mlirbc")
        one_line = " ".join(line for line in LOOKUP.read_text().splitlines() if not line.startswith("//"))
        for source in (LOOKUP, "a {b}.mlir", one_line, Path("lookup.mlirbc").read_bytes()):
            assert_array_equal(gather.compile(source, backend="reference")(TABLE, [-1]), TABLE[[5]])

    def test_each_back_end_raises_the_same(self):
        for backend in ("cpu", "reference"):
            with self.assertRaisesRegex(
                IndexError, r"lookup.mlir:2:11: indices\[0\] = 6 is not in \[-6, 6\)"
            ):
                gather.compile(LOOKUP, backend=backend)(TABLE, [6])

    def test_a_function_can_be_pickled(self):
        copied = pickle.loads(pickle.dumps(gather.compile(LOOKUP, backend="reference")))
        assert_array_equal(copied(TABLE, [-1]), TABLE[[5]])

    def test_ranks_come_from_the_arguments(self):
        function = gather.compile(UNRANKED)
        assert_array_equal(function(TABLE, [[1, 2]]), TABLE[None, 1:3])
        assert_array_equal(function(TABLE[1], 2), TABLE[1, 2])
        self.assertEqual(function.inputs, ("tensor<*xf32>", "tensor<*xi32>"))

    def test_several_results(self):
        function, out = gather.compile(SPARSE), (np.empty(1, "i8"), np.empty(1, "f4"))
        self.assertEqual([each.tolist() for each in function([1, 2], [1, 0])], [[0, 1], [2, 1]])
        self.assertEqual([each.tolist() for each in function([1, 2], [1, 1], out=out)], [[1], [3]])
        self.assertEqual(out[1], 3)
        with self.assertRaisesRegex(ValueError, "2 results, but out has 1"):
            function([1, 2], [1, 1], out=out[0])

    def test_many_arguments_and_none(self):
        names, types = [f"%a{i}" for i in range(12)], ", ".join(["i32"] * 12)
        head = f"func.func @f({', '.join(f'{name}: i32' for name in names)}) -> ({types})"
        reverse = gather.compile(f"{head} {{ return {', '.join(names[::-1])} : {types} }}")
        self.assertEqual(reverse(*range(12)), tuple(range(12))[::-1])
        self.assertEqual(
            gather.compile("func.func @f() -> i8 { %c = arith.constant 3 : i8 return %c : i8 }")(), 3
        )

    def test_errors(self):
        lookup = gather.compile(LOOKUP)
        for kind, message, call in [
            (FileNotFoundError, "missing.mlir", lambda: gather.compile("missing.mlir")),
            (ValueError, "<text>:1:", lambda: gather.compile("func.func @f( {}")),
            (ValueError, "expected a function @other", lambda: gather.compile(LOOKUP, entry="other")),
            (ValueError, "backend must be one of", lambda: gather.compile(LOOKUP, backend="tpu")),
            (TypeError, "takes 2 inputs, but got 1", lambda: lookup(TABLE)),
            (TypeError, "input 0: .* but got float64", lambda: lookup(TABLE.astype("f8"), [0])),
            (TypeError, "input 1: .* but got None", lambda: lookup(TABLE, None)),
            (ValueError, r"but got float32\[5, 4\]", lambda: lookup(TABLE[:5], [0])),
            (ValueError, "not all of the numbers fit", lambda: gather.compile(UNRANKED)(TABLE, [1 << 32])),
            (ValueError, "not all of the numbers fit", lambda: lookup(TABLE, [0.5])),
            (ValueError, "no-such-pass", lambda: gather.run_passes(LOOKUP, "no-such-pass")),
            (
                ValueError,
                "must be a number of bytes",
                lambda: gather.run_passes(LOOKUP, "gather-fold{growth-limit=x}"),
            ),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                call()

    def test_passes_give_what_the_tool_does(self):
        expected = tool("gather-opt", LOOKUP, "--gather-differentiate", "--canonicalize")
        self.assertEqual(
            gather.run_passes(LOOKUP, "gather-differentiate", "--canonicalize").strip(), expected.strip()
        )
        self.assertIn('"gather.take"', gather.run_passes(LOOKUP, generic=True))
        self.assertIn('lookup.mlir":2:11', gather.run_passes(LOOKUP, locations=True))
        remarks = []
        gather.run_passes(LOOKUP, "gather-to-loops{explain}", on_remark=remarks.append)
        self.assertRegex(remarks[0], "lookup.mlir:2:11: gather.take: ")


class Cache(InEmptyFolder):
    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, GATHER_CACHE_DIR="cache"))

    def files(self):
        return {path.name: path.stat().st_ino for path in Path("cache").iterdir()}

    def look_up(self, source=LOOKUP):
        assert_array_equal(gather.compile(source)(TABLE, np.array([-1])), TABLE[[5]])

    def test_processes_share_it(self):
        script = "import gather, numpy; assert gather.take(numpy.arange(3), [2])[0] == 2"
        racers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
        self.assertEqual([racer.wait() for racer in racers], [0] * 4)
        before = self.files()
        subprocess.check_call([sys.executable, "-c", script])
        self.assertEqual((len(before), self.files()), (1, before))

    def test_another_build_has_its_own_files(self):
        original = (BUILD / "lib/libgather.so.0").read_bytes()
        at = original.index(b"\3\0\0\0GNU\0") + 8
        Path("libgather.so.0").write_bytes(original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :])
        for folder in ("/none", "."):
            script = f"import gather; gather.compile({str(LOOKUP)!r})"
            subprocess.check_call(
                [sys.executable, "-c", script], env=os.environ | {"LD_LIBRARY_PATH": folder}
            )
        self.assertEqual(len(self.files()), 2)

    def test_other_code_has_its_own_file(self):
        self.look_up(LOOKUP.read_text())
        with self.assertRaises(IndexError):
            self.look_up(LOOKUP.read_text().replace("wrap_negative", ""))
        for _ in range(2):
            function = gather.compile(UNRANKED)
            self.assertEqual((function(TABLE, 1).shape, function(TABLE, [1]).shape), ((4,), (1, 4)))
            self.assertEqual(gather.compile(SPARSE)([1, 2], [1, 1])[1], 3)
        self.assertEqual(len(self.files()), 5)

    def test_a_damaged_or_exposed_file_is_replaced(self):
        self.look_up()
        (path,) = Path("cache").iterdir()
        whole = path.read_bytes()
        for spoil in (
            lambda: path.write_bytes(whole[:-1]),
            lambda: path.write_bytes(b""),
            lambda: path.write_bytes(whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]),
            lambda: path.chmod(0o666),
        ):
            spoil()
            self.look_up()
            self.assertEqual((path.read_bytes(), path.stat().st_mode & 0o777), (whole, 0o600))

    def test_large_constants_are_read_from_the_module(self):
        table = np.arange(1 << 15, dtype="i4")
        text = f"""!t = tensor<{table.size}xi32>
        func.func @main(%i: tensor<?xi64>) -> tensor<?xi32> {{
          %t = arith.constant dense<"0x{table.tobytes().hex()}"> : !t
          %r = gather.take %t[%i] : (!t, tensor<?xi64>) -> tensor<?xi32>
          return %r : tensor<?xi32>
        }}"""
        for _ in range(2):
            self.assertEqual(gather.compile(text)([30000]), 30000)

    def test_a_folder_that_cannot_be_used(self):
        Path("cache").mkdir()
        Path("cache").chmod(0o777)
        with self.assertWarnsRegex(UserWarning, "no one else may write it"):
            self.look_up()
        self.assertEqual(self.files(), {})
        os.environ["GATHER_CACHE_DIR"] = str(LOOKUP / "cache")
        with self.assertWarnsRegex(UserWarning, "Not a directory"):
            self.look_up()


unittest.main()
