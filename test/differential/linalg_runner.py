"""Runs programs through --gather-to-linalg and upstream's passes, with none of our runtime."""

import ctypes as c
import re
import subprocess
from pathlib import Path

import numpy as np
from gather_api import BUILD, struct
from helpers import LLVM_TOOLS


def memref(rank):
    return struct(
        allocated=c.c_void_p,
        aligned=c.c_void_p,
        offset=c.c_int64,
        sizes=c.c_int64 * rank,
        strides=c.c_int64 * rank,
    )


def can_run(program):
    """A memref has no unranked form in C, and holds no quantised type."""
    has_no_memref = "tensor<*" in program.text or "!quant" in program.text
    return not (has_no_memref or program.has_bad_shape or program.needs_our_lowering)


def for_upstream(program):
    """Upstream cannot translate a resource of rank 0 or of narrow integers."""
    text = re.sub(
        r"dense_resource<(\w+)>",
        lambda found: program.dense_forms[found[1]],
        program.text.partition("{-#")[0],
    )
    return text.replace(") {\n", ") attributes {llvm.emit_c_interface} {\n", 1)


class LinalgRunner:
    def __init__(self, programs, folder):
        (folder / "linalg.mlir").write_text("".join(map(for_upstream, programs)))
        lowered = self.tool(
            BUILD / "bin/gather-opt", folder / "linalg.mlir", "--gather-to-linalg", "--gather-to-llvm"
        )
        code = self.tool(
            LLVM_TOOLS / "mlir-translate",
            "--mlir-to-llvmir",
            given=re.sub(r"@(abort|puts)\b", r"@catch_\1", lowered),
        )
        self.tool(
            LLVM_TOOLS / "llc",
            "-O0",
            "--relocation-model=pic",
            "--filetype=obj",
            "-o",
            folder / "linalg.o",
            given=code,
        )
        helpers = Path(self.tool(LLVM_TOOLS / "llvm-config", "--libdir").strip()) / "libmlir_float16_utils.so"
        sources = folder / "linalg.o", Path(__file__).with_name("catch_abort.c"), helpers
        self.tool(
            "cc", "-shared", "-fPIC", "-o", folder / "linalg.so", *sources, f"-Wl,-rpath,{helpers.parent}"
        )
        self.library = c.CDLL(str(folder / "linalg.so"))

    @staticmethod
    def tool(*command, given=None):
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout

    def __call__(self, program):
        """Gives the results, or None if an assertion failed."""
        inputs = [array.copy() for array in program.inputs]
        results = struct(**{f"r{i}": memref(len(value.shape)) for i, value in enumerate(program.results)})()
        described = [
            memref(array.ndim)(
                array.ctypes.data,
                array.ctypes.data,
                0,
                array.shape,
                tuple(s // array.itemsize for s in array.strides),
            )
            for array in inputs
        ]
        arguments = (c.c_void_p * 24)(*map(c.addressof, [results, *described]))
        if self.library.catch_call(getattr(self.library, f"_mlir_ciface_p{program.seed}"), arguments):
            return None
        arrays = []
        for i, value in enumerate(program.results):
            result = getattr(results, f"r{i}")
            arrays.append(np.empty(tuple(result.sizes), value.element.dtype))
            c.memmove(arrays[-1].ctypes.data, result.aligned, arrays[-1].nbytes)
        return arrays
