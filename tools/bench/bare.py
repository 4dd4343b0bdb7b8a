"""No contender: bare_loop.c on the cache lines of a workload. Its fastest form counts."""

import ctypes as c
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gather_api import Array, struct
from workloads import Workload

FIRST_CACHE_BYTES, PAGE, DISTANCES = 32 << 10, 4096, (0, 8, 24, 64)
Span = struct(start=c.c_void_p, bytes=c.c_int64)
Traffic = struct(
    swept=Span * 2,
    written=Span,
    table=c.c_void_p,
    rows=c.c_void_p,
    row_count=c.c_int64,
    row_bytes=c.c_int64,
    distance=c.c_int64,
    rows_in_a_turn=c.c_int64,
    streams=c.c_int32,
    threads=c.c_int32,
)


@cache
def library() -> c.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-fno-tree-vectorize", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run(
            ["cc", *flags, Path(__file__).with_name("bare_loop.c"), f"-o{folder}/loop.so"], check=True
        )
        return c.CDLL(f"{folder}/loop.so")


def span(array: Array) -> Any:
    return Span(array.ctypes.data, array.nbytes)


def spellings(w: Workload, inputs: list[Array], out: Array, threads: int) -> Iterator[Callable[[], Any]]:
    first, indices = inputs[:2]
    row_bytes = prod(w.data[w.axis + 1 :]) * first.itemsize
    traffic = Traffic(written=span(out), table=first.ctypes.data, row_bytes=row_bytes, threads=threads)
    if w.data[w.axis] * row_bytes <= FIRST_CACHE_BYTES:
        # All that the indices can reach is near at once, so each of its lines comes in only once.
        traffic.swept, rows = (span(first), span(indices)), np.zeros(0)
    else:
        lines = prod(w.data[: w.axis])
        rows = indices.reshape(lines if w.batch_dims else 1, -1) + np.arange(lines)[:, None] * w.data[w.axis]
    if row_bytes % PAGE == 0:  # so that threads can share a few long rows
        rows, traffic.row_bytes = rows[..., None] * (row_bytes // PAGE) + np.arange(row_bytes // PAGE), PAGE
    if w.op == "take_grad":
        traffic.swept[0], traffic.table = span(first), out.ctypes.data
    padded = np.append(rows, [0] * max(DISTANCES)).astype(np.int32)
    traffic.rows, traffic.row_count = padded.ctypes.data, rows.size
    for traffic.distance, traffic.streams, traffic.rows_in_a_turn in product(DISTANCES, (0, 1), (1, 16, 256)):
        call = partial(library().bare_loop, c.byref(Traffic.from_buffer_copy(traffic)))
        vars(call)["keeps_alive"] = padded
        yield call
