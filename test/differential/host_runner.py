"""Runs programs as a host's own functions: through one of our lowerings, and upstream's passes."""

import ctypes as c
import re
import subprocess
from pathlib import Path

import numpy as np
import tiling
from gather_api import BUILD, library, struct
from helpers import LLVM_TOOLS

# Arguments then have any layout, and get the programs' strided views.
BUFFERIZE = (
    "func.func(convert-elementwise-to-linalg),"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
)
TILE, LOOPS, FREE = "transform-interpreter", "gather-to-loops{abort}", "buffer-deallocation-pipeline"
# The "host" path takes these in turn, one for each batch.
ORDERS = [
    f"{TILE},{BUFFERIZE},{LOOPS}",
    f"{LOOPS},{BUFFERIZE},{FREE}",
    f"{BUFFERIZE},gather-to-linalg,{FREE}",
    "gather-fuse,func.func(gather-to-loops)",
    f"{BUFFERIZE},{FREE},{LOOPS}",
    f"{TILE},{BUFFERIZE},gather-to-linalg",
    f"{TILE},{LOOPS}",
    f"{BUFFERIZE},func.func(gather-to-loops),{FREE}",
]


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
    # Upstream's deallocation clones a view that is returned, and cannot lower that.
    returns_a_view = any(f"{value.name} = tensor.extract_slice" in program.text for value in program.results)
    return not (has_no_memref or returns_a_view or program.has_bad_shape or program.needs_our_lowering)


def for_upstream(program):
    """Upstream cannot translate a resource of rank 0 or of narrow integers."""
    text = re.sub(
        r"dense_resource<(\w+)>",
        lambda found: program.dense_forms[found[1]],
        program.text.partition("{-#")[0],
    )
    head, body = text.split("\n", 1)
    arguments, results = head.removesuffix("{").split(") -> ", 1)
    arguments = re.sub(r">(?=, %|$)", "> {bufferization.writable = false}", arguments)
    return f"{arguments}) -> {results} attributes {{llvm.emit_c_interface}} {{\n{body}"


def describe(array):
    """A memref's positions count from its lowest element."""
    strides = tuple(stride // array.itemsize for stride in array.strides)
    lowest = sum(min(0, (size - 1) * stride) for size, stride in zip(array.shape, strides, strict=True))
    offset = -lowest if array.size else 0
    base = array.ctypes.data - offset * array.itemsize
    return memref(array.ndim)(base, base, offset, array.shape, strides)


def read(result, dtype):
    array = np.empty(tuple(result.sizes), dtype)
    if array.size:
        first = (c.c_char * array.itemsize).from_address(result.aligned + result.offset * array.itemsize)
        strides = [stride * array.itemsize for stride in result.strides]
        array[...] = np.lib.stride_tricks.as_strided(np.frombuffer(first, dtype), array.shape, strides)
    return array


class HostRunner:
    def __init__(self, programs, folder, passes):
        self.takes_views, self.tiles = "one-shot-bufferize" in passes, TILE in passes
        text = "".join(map(for_upstream, programs))
        if self.tiles:
            text = tiling.module(*tiling.with_schedule(text, programs[0].seed))
            text = tiling.without_schedule(self.tool(BUILD / "bin/gather-opt", f"--{TILE}", given=text))
        pipeline = f"--pass-pipeline=builtin.module({passes.removeprefix(TILE + ',')},gather-to-llvm)"
        lowered = self.tool(BUILD / "bin/gather-opt", pipeline, given=text)
        code = self.tool(
            LLVM_TOOLS / "mlir-translate",
            "--mlir-to-llvmir",
            given=re.sub(r"@(abort|puts|dprintf)\b", r"@catch_\1", lowered),
        )
        self.tool(
            LLVM_TOOLS / "llc",
            "-O0",
            "-mcpu=native",
            "--relocation-model=pic",
            "--filetype=obj",
            "-o",
            folder / "host.o",
            given=code,
        )
        helpers = Path(self.tool(LLVM_TOOLS / "llvm-config", "--libdir").strip()) / "libmlir_float16_utils.so"
        sources = folder / "host.o", Path(__file__).with_name("catch_abort.c"), helpers
        runtime = [BUILD / "lib/libgather.so"] * ("gather_runtime_" in lowered)
        paths = f"-Wl,-rpath,{helpers.parent}:{BUILD / 'lib'}"
        self.tool("cc", "-shared", "-fPIC", "-o", folder / "host.so", *sources, *runtime, "-lm", paths)
        self.library = c.CDLL(str(folder / "host.so"))

    @staticmethod
    def tool(*command, given=None):
        return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout

    def __call__(self, program):
        """Gives the results, or None if an assertion failed."""
        inputs = program.views if self.takes_views else [array.copy() for array in program.inputs]
        results = struct(**{f"r{i}": memref(len(value.shape)) for i, value in enumerate(program.results)})()
        described = list(map(describe, inputs))
        arguments = (c.c_void_p * 24)(*map(c.addressof, [results, *described]))
        if self.library.catch_call(getattr(self.library, f"_mlir_ciface_p{program.seed}"), arguments):
            library.gather_host_take_failure(None)
            return None
        return [
            read(getattr(results, f"r{i}"), value.element.dtype) for i, value in enumerate(program.results)
        ]
