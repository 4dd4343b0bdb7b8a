# RUN: %python %s
"""What gather-compile refuses, what it writes into a header, and each tool's --help."""

import os
import re
import subprocess
import unittest
from pathlib import Path

import numpy as np
from gather_api import single_op
from helpers import PLAIN_ENVIRONMENT, ROOT, InEmptyFolder, tool

TAKE = single_op("gather.take %0[%1]", ["tensor<4xf32>", "tensor<?xi64>"], "tensor<?xf32>")


class Compile(InEmptyFolder):
    def test_refusals_leave_no_file(self):
        for text, flags, message in [
            (TAKE.replace("@main", '@"a.b"'), [], "'a.b' is not a C identifier"),
            (TAKE.replace("<4xf32>", "<*xf32>"), [], "argument 0.*rank"),
            (TAKE, ["--prefix", "*/"], "is not a C identifier"),
            (TAKE, ["--cpu", "abacus"], "no processor 'abacus'"),
            (TAKE, ["--triple", "mips-linux"], "x86_64 or aarch64"),
            (TAKE, ["--header", "missing/x.h"], "missing/x.h: cannot write it"),
        ]:
            self.assertRegex(tool("gather-compile", "-", "-o", "x.o", *flags, given=text, status=1), message)
            self.assertEqual(os.listdir(), [])

    def test_a_file_name_stays_text_in_a_compiled_message(self):
        name = '%s%n%d {0} $i \\ "é".mlir'
        Path(name).write_text(TAKE)
        np.save("data.npy", np.zeros(4, "f4"))
        np.save("indices.npy", [4])
        said = tool("gather-run", name, "--input", "data.npy", "--input", "indices.npy", status=1)
        self.assertRegex(said, re.escape(name) + r":2:\d+: .*indices\[0\] = 4 is not in")

    def test_the_header_serves_c_and_cpp(self):
        awkward = TAKE.replace("@main", "@free")
        tool("gather-compile", "-", "-o", "x.o", "--header", "x.h", "--prefix", "my_", given=awkward)
        Path("use.c").write_text('#include "x.h"\nconst void *use(void) { return my_free_entry(); }\n')
        for compiler in (["cc", "-std=c11"], ["c++", "-xc++"]):
            flags = ["-Wall", "-Werror", "-fsyntax-only", f"-I{ROOT}/lib/include"]
            subprocess.run([*compiler, *flags, "use.c"], check=True, env=PLAIN_ENVIRONMENT)

    def test_help_and_the_manual_name_every_flag(self):
        manual = (ROOT / "docs/tools.md").read_text()
        for name, source in [("gather-run", "run/options.c"), ("gather-compile", "compile.c")]:
            flags = re.findall(r'\{"(\w+)", \w+_argument', (ROOT / "tools" / source).read_text())
            shown = tool(name, "--help")
            self.assertGreater(len(flags), 5)
            self.assertEqual([f for f in flags if f"--{f}" not in shown or f"--{f}" not in manual], [])
        passes = set(re.findall(r"--gather-[\w-]+", tool("gather-opt", "--help")))
        self.assertEqual(passes, set(re.findall(r"--gather-[\w-]+", (ROOT / "docs/passes.md").read_text())))


unittest.main()
