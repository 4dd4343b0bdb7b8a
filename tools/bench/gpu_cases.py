"""Checks the bundle's cases on one back end: from host memory, and from views on the device."""

import ctypes as c
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gather_api import UNAVAILABLE, Array, Call, DataType, Entry, GatherError, Tensor, as_tensor, call
from gpu_api import bundled_entry, destroy, upload

HERE = Path(__file__).resolve().parent
INTEGER_CODES = (0, 1)


def load(case: Path, stem: str) -> list[Array]:
    arrays = [np.load(case / f"{stem}{i}.npy") for i in range(len(list(case.glob(stem + "*.npy"))))]
    return [array.astype(array.dtype.newbyteorder("=")) for array in arrays]


def is_packable(spec: Any) -> bool:
    return bool(spec.bits == 4 and spec.dtype.code in INTEGER_CODES)


def on_host(array: Array, spec: Any) -> tuple[Array, Any]:
    """Memory, and a tensor in it: packed if the type allows, and else backwards."""
    if not is_packable(spec):
        memory = array.reshape(-1)[::-1].copy().reshape(array.shape)
        return memory, as_tensor(memory, spec.dtype)
    nibbles = np.resize(array.reshape(-1).view("u1") & 15, array.size + array.size % 2)
    memory = nibbles[::2] | nibbles[1::2] << 4
    tensor = as_tensor(array, DataType(spec.dtype.code, 4, 1))
    tensor.data, tensor.strides = memory.ctypes.data, None
    return memory, tensor


def as_view(stored: Any, array: Array, spec: Any) -> Any:
    """The array as it was before on_host."""
    view = Tensor.from_buffer_copy(stored)
    if array.size and not is_packable(spec):
        view.strides = (c.c_int64 * array.ndim)(*(-stride for stride in stored.strides[: array.ndim]))
        view.offset = (array.size - 1) * array.itemsize
    return view


def read_back(stored: Any, like: Array, spec: Any) -> Array:
    memory, tensor = on_host(like, spec)
    call("tensor_copy", c.byref(tensor), c.byref(stored))
    if not is_packable(spec):
        return memory.reshape(-1)[::-1].reshape(like.shape).copy()
    return np.stack([memory & 15, memory >> 4], 1).reshape(-1)[: like.size].reshape(like.shape)


def call_on_views(entry: Entry, inputs: list[Array], like: list[Array], backend: str) -> list[Array]:
    signature, count = entry.signature, len(inputs)
    arrays = [*inputs, *map(np.zeros_like, like)]
    specs = [*signature.inputs[:count], *signature.results[: len(like)]]
    stored = []
    for array, spec in zip(arrays, specs, strict=True):
        _memory, tensor = on_host(array, spec)
        stored.append(upload(tensor, backend))
    views = list(map(as_view, stored, arrays, specs))
    results = (Tensor * signature.result_count)(*views[count:])
    try:
        request = Call(count, (Tensor * count)(*views[:count]), len(results), results)
        call("entry_call", entry.entry, c.byref(request))
        return list(map(read_back, stored[count:], like, specs[count:]))
    finally:
        destroy(stored)


def agree(want: Array, got: Array, bits: int, rounds: bool) -> bool:
    if want.shape != got.shape:
        return False
    if rounds and want.dtype.kind in "fc":
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        slack = 64 * float(np.finfo(want.dtype).eps)
        return bool(np.allclose(got, want, slack, slack * float(scale), equal_nan=True))
    mask = (1 << min(bits, 8)) - 1
    want_bytes, got_bytes = (np.frombuffer(array.tobytes(), "u1") & mask for array in (want, got))
    return bool(np.array_equal(want_bytes, got_bytes))


def passes(case: Path, entry: Entry, backend: str, on_views: bool) -> bool:
    inputs, expected = load(case, "in"), load(case, "out")
    try:
        found: Sequence[Array] = (
            call_on_views(entry, inputs, expected, backend) if on_views else entry(*inputs)
        )
    except GatherError as error:
        if error.code == UNAVAILABLE:
            raise
        return (case / "error").exists() and (case / "error").read_text().strip() in str(error)
    return not (case / "error").exists() and all(
        agree(want, got, entry.signature.results[i].bits, (case / "rounds").exists())
        for i, (want, got) in enumerate(zip(expected, found, strict=True))
    )


def main(backend: str) -> int:
    cases = json.loads((HERE / "contents.json").read_text())["cases"][backend]
    try:
        failures = [
            name + " (on views)" * on_views
            for name, number in cases.items()
            for on_views in (False, True)
            if not passes(HERE / "cases" / name, bundled_entry(number), backend, on_views)
        ]
    except GatherError as error:
        print(error)
        return UNAVAILABLE
    print(f"{2 * len(cases) - len(failures)} passed, {len(failures)} failed", *failures, sep="\n  ")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
