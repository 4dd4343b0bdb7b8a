"""Tensors on a GPU, queued calls and clocks, through ctypes."""

import ctypes as c
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from statistics import median
from typing import Any

import numpy as np
from gather_api import BACKENDS, Array, Call, Entry, Tensor, as_tensor, call, library

Action = Callable[[], object]


@cache
def load_driver() -> c.CDLL:
    return c.CDLL("libcuda.so.1")


def driver(name: str, *arguments: object) -> None:
    if code := getattr(load_driver(), name)(*arguments):
        raise RuntimeError(f"{name} gave CUDA error {code}")


def created(name: str, *arguments: object) -> c.c_void_p:
    """What a function of the driver gives through its first argument."""
    handle = c.c_void_p()
    driver(name, c.byref(handle), *arguments)
    return handle


def bundled_entry(number: int) -> Entry:
    library.bundle_entry.restype = c.c_void_p
    return Entry(library.bundle_entry(number))


def create(shape: Sequence[int], dtype: Any, backend: str = "cuda") -> Any:
    tensor, sizes = Tensor(), (c.c_int64 * len(shape))(*shape)
    call("tensor_create", BACKENDS[backend], dtype, len(shape), sizes, c.byref(tensor))
    return tensor


def upload(host: Any, backend: str = "cuda") -> Any:
    tensor = create(host.shape[: host.ndim], host.dtype, backend)
    call("tensor_copy", c.byref(tensor), c.byref(host))
    return tensor


def destroy(tensors: Sequence[Any]) -> None:
    for tensor in tensors:
        library.gather_tensor_destroy(c.byref(tensor))


def fill(tensor: Any, size: int) -> None:
    driver("cuMemsetD8Async", c.c_void_p(tensor.data), 0xA5, c.c_size_t(size), None)


class Gpu:
    """The first CUDA device. Work goes on its default stream, as PyTorch's does."""

    def __init__(self, flushed_bytes: int, repeats: int) -> None:
        self.record = c.c_void_p()
        call("record_create", 0, c.byref(self.record))
        driver("cuCtxPushCurrent_v2", created("cuDevicePrimaryCtxRetain", 0))
        name = c.create_string_buffer(100)
        driver("cuDeviceGetName", name, len(name), 0)
        self.name, self.repeats, self.flushed_bytes = name.value.decode(), repeats, flushed_bytes
        self.flushed = create([flushed_bytes], as_tensor(np.zeros(1, "u1")).dtype)
        self.events = [created("cuEventCreate", 0) for _ in range(2)]
        self.stream = created("cuStreamCreate", 0)
        self.pinned: Array = np.empty(0, "u1")

    def enqueuer(self, entry: Entry, inputs: Sequence[Any], result: Any, stream: Any = None) -> Action:
        """It has been called once, which has raised any refusal."""
        request = Call(len(inputs), (Tensor * len(inputs))(*inputs), 1, c.pointer(result), stream=stream)
        call("entry_enqueue", entry.entry, c.byref(request), self.record)
        return partial(library.gather_entry_enqueue, entry.entry, c.byref(request), self.record, None)

    def finish(self, stream: Any = None) -> None:
        """Raises what the queued calls have recorded."""
        call("record_take", self.record, stream)

    def replay_in_a_graph(self, entry: Entry, inputs: Sequence[Any], result: Any, size: int) -> None:
        strictest_mode = 0
        driver("cuStreamBeginCapture_v2", self.stream, strictest_mode)
        graph = c.c_void_p()
        try:
            self.enqueuer(entry, inputs, result, self.stream)
        finally:
            driver("cuStreamEndCapture", self.stream, c.byref(graph))
        executable = created("cuGraphInstantiateWithFlags", graph, c.c_ulonglong(0))
        for _ in range(2):
            fill(result, size)
            self.finish()
            driver("cuGraphLaunch", executable, self.stream)
            self.finish(self.stream)
        driver("cuGraphExecDestroy", executable)
        driver("cuGraphDestroy", graph)

    def holds(self, tensor: Any, expected: Array) -> bool:
        """Through pinned memory, since a run downloads hundreds of gigabytes."""
        if self.pinned.size < expected.nbytes:
            size = 2 * expected.nbytes
            address = created("cuMemHostAlloc", c.c_size_t(size), 0)
            self.pinned = np.ctypeslib.as_array(c.cast(address, c.POINTER(c.c_uint8)), [size])
        found = self.pinned[: expected.nbytes].view(expected.dtype).reshape(expected.shape)
        call("tensor_copy", c.byref(as_tensor(found)), c.byref(tensor))
        return not c.CDLL(None).memcmp(found.ctypes, expected.ctypes, c.c_size_t(expected.nbytes))

    def device_time(self, action: Action) -> float:
        """In microseconds. Filling a large buffer empties the cache, and lets the host get ahead."""
        (start, end), elapsed, samples = self.events, c.c_float(), []
        for _ in range(self.repeats):
            fill(self.flushed, self.flushed_bytes)
            driver("cuEventRecord", start, None)
            action()
            driver("cuEventRecord", end, None)
            driver("cuEventSynchronize", end)
            driver("cuEventElapsedTime", c.byref(elapsed), start, end)
            samples.append(1000 * elapsed.value)
        return median(samples)

    def wall_time(self, action: Action, wait: Action | None = None) -> float:
        """In microseconds for each of several calls that are queued back to back."""
        wait = wait or partial(driver, "cuStreamSynchronize", None)
        samples = []
        for _ in range(3):
            wait()
            start = time.perf_counter()
            for _ in range(self.repeats):
                action()
            wait()
            samples.append((time.perf_counter() - start) * 1e6 / self.repeats)
        return median(samples)
