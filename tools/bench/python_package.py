"""The Python package beside NumPy and PyTorch, as docs/performance.md describes. It must be installed."""

import argparse
import platform
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import contenders
import gather
import gather.torch
import numpy as np
import recommender
import torch
import workloads
from gather_api import Array
from race import Call, time_calls
from report import table
from workloads import Workload

THREADS = 2


def take_turns(calls: Mapping[str, Call], seconds: float, rounds: int = 7) -> dict[str, float]:
    """Each one's median, in milliseconds. A turn's first calls are not counted, while the last one's threads spin."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time_calls(call, min(seconds, 0.02))
            samples[name].append(time_calls(call, seconds))
    return {name: median(each) for name, each in samples.items()}


def small_calls() -> str:
    data, indices = workloads.make_inputs(Workload("", "take", "f32", [1000, 64], [8]))
    theirs, token = torch.nn.Embedding(50257, 768), torch.tensor([[5]])
    ours = gather.torch.Embedding.from_pretrained(theirs.weight, freeze=False)
    contests: dict[str, tuple[Call, Call, bool]] = {
        "`take`, beside `np.take`": (
            partial(gather.take, data, indices),
            partial(np.take, data, indices, 0),
            False,
        ),
        "the same, beside `ndarray.take`": (
            partial(gather.take, data, indices),
            partial(data.take, indices, 0),
            False,
        ),
        "`Embedding`, one token": (partial(ours, token), partial(theirs, token), False),
        "the same, with autograd": (partial(ours, token), partial(theirs, token), True),
    }
    rows = []
    for name, (our_call, their_call, tracks_gradients) in contests.items():
        assert (our_call() == their_call()).all()
        with torch.set_grad_enabled(tracks_gradients):
            ms = take_turns({"ours": our_call, "theirs": their_call}, 0.002, rounds=301)
        rows.append([name, ms["ours"] * 1e3, ms["theirs"] * 1e3, ms["ours"] / ms["theirs"]])
    return table(["call", "ours, µs", "theirs, µs", "time ratio"], rows)


def our_call(w: Workload, data: Array, indices: Array) -> Call:
    return {
        "take": partial(gather.take, data, indices, w.axis, batch_dims=w.batch_dims),
        "elements": partial(gather.elements, data, indices, w.axis),
        "take_grad": partial(gather.take_grad, data, tuple(w.data), indices),
        "take_sum": partial(gather.bag, data, indices),
    }[w.op]


def pytorch_calls(w: Workload, inputs: list[Array], like: Array) -> list[Call]:
    """Its spellings that write into a result, each with a new one."""
    tensors, dtype = [torch.from_numpy(array) for array in inputs], torch.from_numpy(like).dtype

    def call(which: int) -> Any:
        spellings = contenders.torch_spellings(w, tensors, torch.empty(like.shape, dtype=dtype))
        return next(each for i, each in enumerate(spellings) if i == which)()

    count = len(list(contenders.torch_spellings(w, tensors, torch.from_numpy(like))))
    return [partial(call, which) for which in range(count)]


def fastest(calls: list[Call], expected: Array) -> Call:
    for call in calls:
        assert np.array_equal(np.asarray(call()).reshape(expected.shape), expected)
    return min(calls, key=lambda call: time_calls(call, 0.05))


def large_call(w: Workload) -> list[float]:
    """The inputs lie as NumPy allocates them, as a user's would."""
    inputs = workloads.make_inputs(w)
    expected, out = workloads.expected(w, *inputs), workloads.aligned(w.result, inputs[0].dtype)
    into_out = [*contenders.pytorch(w, inputs, out, THREADS), *contenders.numpy(w, inputs, out, THREADS)]
    allocating: list[Call] = [*pytorch_calls(w, inputs, out), partial(workloads.expected, w, *inputs)]
    calls = {
        "ours": fastest([our_call(w, *inputs)], expected),
        "theirs": fastest(allocating, expected),
        "ours, in C": next(contenders.gather(w, inputs, out, THREADS)),
        "theirs, into out": fastest(into_out, expected),
    }
    ms = take_turns(calls, 0.06)
    lead, lead_in_c = ms["theirs"] / ms["ours"], ms["theirs, into out"] / ms["ours, in C"]
    return [ms["ours"], ms["ours"] / ms["ours, in C"], lead, lead_in_c, lead / lead_in_c]


def large_calls() -> str:
    figures = {w.name: large_call(w) for w in workloads.standard()}
    means = [geometric_mean(column) for column in zip(*figures.values(), strict=True)]
    return table(
        [
            "workload",
            "ms",
            "over C's time",
            "ratio, allocating",
            "ratio from C, preallocated",
            "share of that lead",
        ],
        [*([name, *row] for name, row in figures.items()), ["geometric mean", "", *means[1:]]],
    )


def whole_model() -> str:
    rows, forms = [], recommender.FORMS
    for name, steps in recommender.contests():
        ms = take_turns(steps, 0.2)
        best = min(ms[form] for form in ("eager", "Inductor") if form in ms)
        rows.append([name, *(ms.get(form, "-") for form in forms), best / ms['backend="gather"']])
    return table(["step, ms", *forms, "ratio"], rows)


SECTIONS: dict[str, Callable[[], str]] = {f.__name__: f for f in (small_calls, large_calls, whole_model)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    sections = parser.parse_args().sections
    torch.set_num_threads(THREADS)
    gather.set_num_threads(THREADS)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    print(f"{processor[0]}, {THREADS} threads; numpy {np.__version__}, torch {torch.__version__}.\n")
    for name in sections:
        print(SECTIONS[name](), flush=True)


if __name__ == "__main__":
    main()
