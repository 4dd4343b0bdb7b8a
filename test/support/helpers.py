"""What the Python tests share."""

import ctypes
import mmap
import os
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from gather_api import BUILD

ROOT = Path(__file__).parents[2]
LLVM_TOOLS = Path(re.search(r'llvm_tools = r"(.*)"', (BUILD / "test/lit.site.cfg.py").read_text())[1])
# Some processors with AVX-512 would get no vector gather under their own name.
WIDEST = "x86-64-v4" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "native"
IS_SANITIZED = "ASAN_OPTIONS" in os.environ

# Python itself needed these under a sanitizer. The tools that it starts are checked for leaks.
PLAIN_ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("LD_PRELOAD", "LSAN_OPTIONS")}


def tool(name, *arguments, given="", status=0, limits=(), **options):
    """Gives what the tool printed: its errors, if it is meant to fail."""

    def set_limits():
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    done = subprocess.run(
        [BUILD / "bin" / name, *map(str, arguments)],
        input=given,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
        check=False,
        preexec_fn=set_limits,
        env=PLAIN_ENVIRONMENT | options.pop("env", {}),
        **options,
    )
    assert done.returncode == status, f"{name} {arguments} gave {done.returncode}:\n{done.stderr[-3000:]}"
    return done.stderr if status else done.stdout


def call_chain(depth, calls=1):
    """@main calls @f1, which calls @f2, and so on."""
    body = "".join(f"  %{i + 1} = call @f{{next}}(%{i}) : (f32) -> f32\n" for i in range(calls))
    function = "func.func private @f{n}(%0: f32) -> f32 {{\n" + body + f"  return %{calls} : f32\n}}}}\n"
    text = "".join(function.format(n=n, next=n + 1) for n in range(depth))
    return (
        text.replace("private @f0", "@main")
        + f"func.func private @f{depth}(%0: f32) -> f32 {{ return %0 : f32 }}\n"
    )


def guarded(array):
    """A copy that ends at an unmapped page."""
    length = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, length + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + length), mmap.PAGESIZE, 0) == 0
    copy = memory[length - array.nbytes : length].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class InEmptyFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, ROOT)
        os.chdir(folder.name)
