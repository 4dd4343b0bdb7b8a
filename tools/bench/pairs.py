"""Times two spellings of a function in turns, in this process, and then PyTorch's."""

import ctypes as c
import re
from collections.abc import Iterable
from functools import partial
from statistics import median

import gather_api
import numpy as np
from race import Call, time_calls
from whole_functions import Pair, Program
from workloads import aligned

ROUNDS, SECONDS = 7, 0.05


def verified_call(program: Program, threads: int) -> Call:
    function = gather_api.Module(program.text).function()
    inputs = [value.array for value in program.arguments]
    results = [aligned(value.array.shape, value.array.dtype) for value in program.results]
    function(*inputs, out=results, threads=threads)
    if not np.array_equal(results[0], program.results[0].array):
        raise ValueError(f"wrong result from\n{program.text}")
    request = function.request(inputs, results, threads)
    call = partial(gather_api.library.gather_entry_call, function.entry, c.byref(request), None)
    vars(call)["keeps_alive"] = function, results
    return call


def time_pytorch(pair: Pair, threads: int) -> float:
    import torch

    assert pair.in_pytorch
    torch.set_num_threads(threads)
    call = partial(pair.in_pytorch, *(torch.from_numpy(x.array) for x in pair.program.arguments))
    expected = pair.program.results[0].array
    if not np.array_equal(call().numpy().reshape(expected.shape), expected):
        raise ValueError(f"wrong result from PyTorch on {pair.name}")
    return float(median(time_calls(call, SECONDS) for _ in range(ROUNDS)))


def measure(pairs: Iterable[Pair], only: str, threads: int, has_pytorch: bool) -> list[list[object]]:
    """Rows of a name, our time, the other spelling's, their ratio, and PyTorch's time over ours."""
    rows: list[list[object]] = []
    for pair in pairs:
        if not re.search(only, pair.name):
            continue
        calls = [verified_call(program, threads) for program in (pair.program, pair.other)]
        rounds = [[time_calls(call, SECONDS) for call in calls] for _ in range(ROUNDS)]
        ours, other = (median(times) for times in zip(*rounds, strict=True))
        pytorch = time_pytorch(pair, threads) / ours if has_pytorch and pair.in_pytorch else "-"
        rows.append([pair.name, f"{ours:.3g}", f"{other:.3g}", ours / other, pytorch])
    return rows
