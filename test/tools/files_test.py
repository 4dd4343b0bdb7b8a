# RUN: %python %s
"""Files as people save them, and outputs that are whole or untouched."""

import json
import os
import resource
import subprocess
import unittest
from pathlib import Path

import numpy as np
from gather_api import BUILD, single_op
from helpers import IS_SANITIZED, InEmptyFolder, tool

DATA, INDICES = np.arange(12, dtype="f4").reshape(4, 3), np.array([3, 0])
INPUTS = ["--input", "data.npy", "--input", "indices.npy"]


def take(element="f32"):
    return single_op(
        "gather.take %0[%1]", [f"tensor<?x3x{element}>", "tensor<*xi64>"], f"tensor<*x{element}>"
    )


class Files(InEmptyFolder):
    def setUp(self):
        super().setUp()
        Path("take.mlir").write_text(take())
        np.save("data.npy", DATA)
        np.save("indices.npy", INDICES)

    def result(self, source="take.mlir", inputs=INPUTS, **options):
        tool("gather-run", source, *inputs, "--output", "out.npy", "--check", **options)
        return np.load("out.npy")

    def refusal(self, *arguments, status=1, **options):
        Path("out.npy").write_text("old")
        before = sorted(os.listdir())
        said = tool(
            "gather-run",
            *(arguments or ["take.mlir", *INPUTS]),
            "--output",
            "out.npy",
            status=status,
            **options,
        )
        self.assertEqual((Path("out.npy").read_text(), sorted(os.listdir())), ("old", before))
        return said

    def test_every_way_to_save_an_array(self):
        for version in (1, 2, 3):
            for array in (DATA, np.asfortranarray(DATA), DATA.astype(">f4"), np.asfortranarray(DATA, ">f4")):
                with open("data.npy", "wb") as file:
                    np.lib.format.write_array(file, array, (version, 0))
                np.testing.assert_array_equal(self.result(), DATA[INDICES], strict=True)

    def test_rank_0_and_empty(self):
        for indices in (np.array(2), np.zeros((2, 0), int)):
            np.save("indices.npy", indices)
            np.testing.assert_array_equal(self.result(), DATA[indices], strict=True)

    def test_how_each_type_travels(self):
        for element, dtype in [
            ("i1", "?"),
            ("i4", "i1"),
            ("ui16", "u2"),
            ("index", "i8"),
            ("f16", "f2"),
            ("bf16", "u2"),
            ("f8E5M2", "u1"),
            ("complex<f32>", ">c8"),
            ("!quant.uniform<i8:f32, 0.5:3>", "i1"),
        ]:
            data = (DATA - 5).astype(int).astype(dtype)
            np.save("data.npy", data)
            found = self.result("-", given=take(element))
            np.testing.assert_array_equal(
                found.view(dtype) if found.dtype.kind == "V" else found, data[INDICES]
            )
        np.save("data.npy", DATA.astype("i1"))
        self.assertIn("element 8 is 8", self.refusal("-", *INPUTS, given=take("i4")))

    def test_paths_with_spaces_and_accents(self):
        os.rename("data.npy", "mes données.npy")
        os.rename("take.mlir", "a b é.mlir")
        found = self.result("a b é.mlir", ["--input", "mes données.npy", "--input", "indices.npy"])
        np.testing.assert_array_equal(found, DATA[INDICES])

    def test_every_way_to_save_ir(self):
        tool("gather-opt", "take.mlir", "--emit-bytecode", "-o", "take.mlirbc")
        Path("windows.mlir").write_bytes(b"\xef\xbb\xbf// \xe9\r\n" + take().replace("\n", "\r\n").encode())
        for source in ("take.mlirbc", "windows.mlir", "-"):
            np.testing.assert_array_equal(self.result(source, given=take()), DATA[INDICES])
            self.assertEqual(tool("gather-opt", source, given=take()), tool("gather-opt", "take.mlir"))

    def test_bad_files(self):
        whole = Path("data.npy").read_bytes()
        for content, message in [
            (whole[:-1], "it is truncated: expected 48 bytes of elements, but found 47"),
            (whole[:20], "it is truncated within its header"),
            (b"", "expected a .npy file"),
            (whole.replace(b"(4, 3), }" + b" " * 18, b"(4611686018427387904, 3), }"), "overflows"),
        ]:
            Path("data.npy").write_bytes(content)
            self.assertRegex(self.refusal(), "data.npy: .*" + message)
        for array, message in [
            (DATA.astype(object), "object"),
            (DATA.astype("f8"), r"expected tensor<\?x3xf32>, but found float64 of shape \[4, 3\]"),
            (DATA.T, r"expected tensor<\?x3xf32>, but found float32 of shape \[3, 4\]"),
        ]:
            np.save("data.npy", array)
            self.assertRegex(self.refusal(), "data.npy: .*" + message)
        os.remove("data.npy")
        self.assertIn("data.npy: No such file", self.refusal())

    def test_bad_requests(self):
        self.assertIn(
            "take.mlir: expected 2 --input files for @main, but found 1",
            self.refusal("take.mlir", *INPUTS[:2]),
        )
        self.assertRegex(self.refusal("take.mlir", "--entry", "other"), "take.mlir: .*@other.*@main")
        self.assertIn("none.mlir", self.refusal("none.mlir"))
        self.assertIn("<stdin>:1:", self.refusal("-", given="func.func"))
        self.assertIn("--threads must be", self.refusal("take.mlir", "--threads", "0", status=2))
        np.save("indices.npy", [[0, 1], [4, 9]])
        self.assertIn("indices[1,0] = 4 is not in [0, 4)", self.refusal())

    def test_a_full_disk(self):
        self.assertIn("out.npy: cannot write it", self.refusal(limits=[(resource.RLIMIT_FSIZE, 140)]))
        self.assertIn(
            "No space left", tool("gather-run", "take.mlir", *INPUTS, "--output", "/dev/full", status=1)
        )

    def test_benchmark_line(self):
        line = json.loads(tool("gather-run", "take.mlir", *INPUTS, "--benchmark").splitlines()[-1])
        self.assertGreater(min(line["median_ms"], line["compile_ms"]), 0)

    @unittest.skipIf(IS_SANITIZED, "a sanitizer has memory of its own")
    def test_a_large_input_is_held_once(self):
        size = 300 << 20
        np.lib.format.open_memmap("data.npy", "w+", "f4", (size // 12, 3), fortran_order=True)
        child = subprocess.Popen([BUILD / "bin/gather-run", "take.mlir", *INPUTS, "--output", "out.npy"])
        _, child.returncode, usage = os.wait4(child.pid, 0)
        self.assertEqual(child.returncode, 0)
        self.assertLess(usage.ru_maxrss << 10, size + (200 << 20))


unittest.main()
