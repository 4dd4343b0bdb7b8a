"""Checks the bundle's results on an NVIDIA GPU, then times it. Needs NumPy, and PyTorch to compare with."""

import argparse
import ctypes as c
import importlib.util
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import contenders
import numpy as np
import workloads
from gather_api import (
    BACKENDS,
    UNAVAILABLE,
    Array,
    Call,
    Entry,
    GatherError,
    Tensor,
    as_tensor,
    call,
    library,
    take_array,
)
from report import table
from workloads import Workload

HERE = Path(__file__).resolve().parent


@cache
def load_driver() -> c.CDLL:
    return c.CDLL("libcuda.so.1")


def driver(name: str, *arguments: object) -> None:
    if code := getattr(load_driver(), name)(*arguments):
        raise RuntimeError(f"{name} gave CUDA error {code}")


def entry_of(number: int) -> Entry:
    library.bundle_entry.restype = c.c_void_p
    return Entry(library.bundle_entry(number))


def passes(case: Path, entry: Entry) -> bool:
    inputs = [np.load(path) for path in sorted(case.glob("in*.npy"))]
    try:
        results = entry(*(array.astype(array.dtype.newbyteorder("=")) for array in inputs))
    except GatherError as error:
        return (case / "error").exists() and (case / "error").read_text().strip() in str(error)
    expected = [np.load(path) for path in sorted(case.glob("out*.npy"))]
    return [(a.shape, a.tobytes()) for a in results] == [(a.shape, a.tobytes()) for a in expected]


def on_device(array: Array) -> Any:
    host, tensor = as_tensor(array), Tensor()
    call("tensor_create", BACKENDS["cuda"], host.dtype, host.ndim, host.shape, c.byref(tensor))
    call("tensor_copy", c.byref(tensor), c.byref(host))
    return tensor


def milliseconds(action: Callable[[], object], repeats: int) -> float:
    """Our call waits for its stream, to learn of a bad index, so every contender is waited for."""
    start, end, elapsed, samples = c.c_void_p(), c.c_void_p(), c.c_float(), []
    for event in (start, end):
        driver("cuEventCreate", c.byref(event), 0)
    for _ in range(repeats):
        driver("cuEventRecord", start, None)
        action()
        driver("cuStreamSynchronize", None)
        driver("cuEventRecord", end, None)
        driver("cuEventSynchronize", end)
        driver("cuEventElapsedTime", c.byref(elapsed), start, end)
        samples.append(elapsed.value)
    return median(samples)


def time_pytorch(w: Workload, inputs: list[Array], expected: Array, options: argparse.Namespace) -> float:
    import torch

    out, *resident = (torch.tensor(array, device=options.torch_device) for array in (expected + 1, *inputs))
    times = []
    for spelling in contenders.torch_spellings(w, resident, out):
        if np.array_equal(spelling().cpu().numpy().reshape(expected.shape), expected):
            times.append(milliseconds(spelling, options.repeats))
    return min(times)


def measure(w: Workload, entry: Entry, options: argparse.Namespace) -> list[Any]:
    inputs = workloads.make_inputs(w)
    expected = workloads.expected(w, *inputs)
    moved = np.zeros(w.moved, expected.dtype)
    result, *others = map(on_device, [expected + 1, moved, moved, *inputs])
    arguments = workloads.arguments(w, others[2:], result)
    request = Call(len(arguments), (Tensor * len(arguments))(*arguments), 1, c.pointer(result))
    ours = milliseconds(partial(call, "entry_call", entry.entry, c.byref(request)), options.repeats)
    pointers = [c.c_void_p(tensor.data) for tensor in others[:2]]
    copy = milliseconds(
        partial(driver, "cuMemcpyDtoDAsync_v2", *pointers, c.c_size_t(moved.nbytes), None), options.repeats
    )
    is_right = np.array_equal(take_array(result), expected)
    for tensor in others:
        library.gather_tensor_destroy(c.byref(tensor))
    ratio = time_pytorch(w, inputs, expected, options) / ours if options.torch_device else "-"
    print(f"{w.name}: {ours:.4f} ms", flush=True)
    return [w.name, "right" if is_right else "WRONG", f"{ours:.4f}", ratio, copy / ours]


def enter_first_device() -> str:
    library.gather_tensor_destroy(c.byref(on_device(np.zeros(1))))
    context, name = c.c_void_p(), c.create_string_buffer(100)
    driver("cuDevicePrimaryCtxRetain", c.byref(context), 0)
    driver("cuCtxSetCurrent", context)
    driver("cuDeviceGetName", name, len(name), 0)
    return name.value.decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases-only", action="store_true")
    parser.add_argument("--no-sanitizer", action="store_true")
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument(
        "--torch-device", default="cuda" if importlib.util.find_spec("torch") else "", help="empty for none"
    )
    options = parser.parse_args()
    contents = json.loads((HERE / "contents.json").read_text())
    try:
        print("Device:", enter_first_device())
    except GatherError as error:
        print(error, file=sys.stderr)
        return UNAVAILABLE
    failures = [
        name
        for name, number in contents["cases"].items()
        if not passes(HERE / "cases" / name, entry_of(number))
    ]
    print(
        f"cases: {len(contents['cases']) - len(failures)} passed, {len(failures)} failed",
        *failures,
        flush=True,
    )
    if options.cases_only:
        return bool(failures)
    if options.no_sanitizer or not shutil.which("compute-sanitizer"):
        print("compute-sanitizer: skipped")
    elif subprocess.call(
        ["compute-sanitizer", "--error-exitcode=1", sys.executable, __file__, "--cases-only"]
    ):
        failures.append("compute-sanitizer")
    rows = [
        measure(Workload(**fields), entry_of(number), options) for fields, number in contents["workloads"]
    ]
    print(table(["workload", "result", "ms", "ratio to PyTorch", "share of a copy"], rows))
    mean = f"{geometric_mean(row[3] for row in rows):.2f}" if options.torch_device else "skipped"
    print("Geometric mean of the ratios to PyTorch:", mean)
    return bool(failures) or any(row[1] != "right" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
