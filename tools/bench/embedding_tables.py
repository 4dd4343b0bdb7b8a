"""Embedding tables beside PyTorch and FBGEMM, as docs/performance.md describes.

Each contender has its own layout of the same values, and they take turns in this process.
"""

import argparse
import ctypes as c
import platform
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import gather_api
import numpy as np
import torch
import workloads
from fbgemm_gpu import split_table_batched_embeddings_ops_inference as inference
from fbgemm_gpu import split_table_batched_embeddings_ops_training as training
from fbgemm_gpu.split_embedding_configs import SparseType
from gather_api import Array, single_op, tensor_type
from race import Call, time_calls
from report import table
from workloads import Workload, aligned

ROWS, BAGS, BAG_LENGTH, ROUNDS = 1_000_000, 4096, 40, 7
THREADS = 2
NAMES = {"f": "f", "i": "i", "u": "ui"}
random = np.random.default_rng(0)


@dataclass
class Contest:
    name: str
    expected: Array
    ours: dict[str, tuple[Call, Callable[[], Array]]]  # a call, and what it has given
    peers: dict[str, Call]  # each gives its result


def placed(array: Array) -> Array:
    copy = aligned(array.shape, array.dtype)
    copy[...] = array
    return copy


def type_of(array: Array, element: str = "") -> str:
    return tensor_type(array.shape, element or f"{NAMES[array.dtype.kind]}{8 * array.itemsize}")


def our_call(text: str, inputs: Sequence[Array], results: Sequence[Array]) -> Call:
    function = gather_api.Module(text).function()
    request = function.request(inputs, results, THREADS)
    gather_api.call("entry_call", function.entry, c.byref(request))
    call = partial(gather_api.library.gather_entry_call, function.entry, c.byref(request), None)
    vars(call)["keeps_alive"] = function, inputs, results
    return call


def ours(text: str, inputs: Sequence[Array], like: Array) -> tuple[Call, Callable[[], Array]]:
    result = placed(like + 1)
    return our_call(text, inputs, [result]), lambda: result


def draw(rows: int, shape: list[int], how: str) -> Array:
    w = Workload("", "take", "f32", [rows], shape, draw=how)
    return placed(workloads.draw_indices(w, random).astype("i4"))


def offsets_of(indices: Array) -> Array:
    return np.arange(0, indices.size + 1, indices.shape[1], dtype="i4")


def batched(tables: Sequence[tuple[Array, Array | None]], kind: Any, columns: Sequence[int]) -> Any:
    """FBGEMM's kernel for inference, of each table's bytes, and its scales and biases."""
    specs = [
        ("", len(rows), d, kind, inference.EmbeddingLocation.HOST)
        for (rows, _), d in zip(tables, columns, strict=True)
    ]
    made = inference.IntNBitTableBatchedEmbeddingBagsCodegen(
        specs, device="cpu", output_dtype=SparseType.FP32, bounds_check_mode=inference.BoundsCheckMode.NONE
    )
    made.initialize_weights()
    for own, given in zip(made.split_embedding_weights(), tables, strict=True):
        for to, array in zip(own, given, strict=True):
            if array is not None:
                to.copy_(torch.from_numpy(array.view("u1")))
    return made


def float_bags(element: str, columns: int, indices: Array) -> Contest:
    data = placed(
        np.resize(random.integers(-8, 8, 1_000_003).astype(workloads.DTYPES[element]), (ROWS, columns))
    )
    expected, offsets = data[indices].sum(1, "f4").astype(data.dtype), offsets_of(indices)
    inputs = [data, indices.reshape(-1), offsets]
    text = single_op("gather.bag sum %0[%1] offsets(%2)", list(map(type_of, inputs)), type_of(expected))
    weight, flat, starts = map(torch.from_numpy, inputs)
    fbgemm = batched([(data, None)], {"f32": SparseType.FP32, "f16": SparseType.FP16}[element], [columns])
    pytorch = partial(
        torch.nn.functional.embedding_bag, flat, weight, starts, mode="sum", include_last_offset=True
    )
    return Contest(
        "",
        expected,
        {"gather": ours(text, inputs, expected)},
        {"PyTorch": pytorch, "FBGEMM": partial(fbgemm, flat, starts)},
    )


def quantised_bags(bits: int, columns: int, indices: Array) -> Contest:
    codes = random.integers(0, 256, (ROWS, columns * bits // 8), "u1")
    both = np.stack([2.0 ** random.integers(-3, 1, ROWS), random.integers(-4, 4, ROWS)], 1).astype(
        "f4" if bits == 8 else "f2"
    )
    taken = (
        codes[indices]
        if bits == 8
        else np.stack([codes[indices] & 15, codes[indices] >> 4], -1).reshape(*indices.shape, -1)
    )
    expected = (taken * both[indices, :1].astype("f4") + both[indices, 1:]).sum(1, "f4")
    rows, offsets = placed(np.concatenate([codes, both.view("u1")], 1)), offsets_of(indices)
    in_rows = rows.view(both.dtype)
    layouts = {
        "gather": [rows[:, : codes.shape[1]], in_rows[:, -2:-1], in_rows[:, -1:]],
        "apart": [placed(codes), placed(both[:, :1]), placed(both[:, 1:])],
    }
    lookup = [indices.reshape(-1), offsets]
    types, whole = list(map(type_of, layouts["gather"] + lookup)), tensor_type([ROWS, columns], "f32")
    text = f"""func.func @main({", ".join(f"%{i}: {each}" for i, each in enumerate(types))}) -> {type_of(expected)} {{
      %t = gather.dequantize %0 scales(%1) biases(%2) bits({bits}) : ({", ".join(types[:3])}) -> {whole}
      %r = gather.bag sum %t[%3] offsets(%4) : ({whole}, {", ".join(types[3:])}) -> {type_of(expected)}
      return %r : {type_of(expected)}
    }}"""
    flat, starts = map(torch.from_numpy, lookup)
    op = getattr(torch.ops.quantized, f"embedding_bag_{'byte' if bits == 8 else '4bit'}_rowwise_offsets")
    fbgemm = batched(
        [(codes, both.astype("f2"))], SparseType.INT8 if bits == 8 else SparseType.INT4, [columns]
    )
    return Contest(
        "",
        expected,
        {name: ours(text, parts + lookup, expected) for name, parts in layouts.items()},
        {
            "PyTorch": partial(op, torch.from_numpy(rows), flat, starts, include_last_offset=True),
            "FBGEMM": partial(fbgemm, flat, starts),
        },
    )


def bags(only: str) -> Iterator[Contest]:
    for element, columns, how in product(("f32", "f16", "8-bit", "4-bit"), (64, 128), ("uniform", "zipf")):
        if re.search(only, name := f"{element} x {columns}, {how}"):
            indices = draw(ROWS, [BAGS, BAG_LENGTH], how)
            contest = (
                float_bags(element, columns, indices)
                if element[0] == "f"
                else quantised_bags(int(element[0]), columns, indices)
            )
            contest.name = name
            yield contest


def step(columns: int, count: int, how: str) -> Contest:
    """Each call moves its table on, so the check is of the first call alone."""
    rate, indices = np.float32(-0.125), draw(ROWS, [count], how)
    grad, start = (
        placed(random.integers(-8, 8, (count, columns)).astype("f4")),
        np.ones((ROWS, columns), "f4"),
    )
    expected, data, theirs = start.copy(), placed(start), torch.from_numpy(placed(start))
    np.add.at(expected, indices, grad * rate)
    g, d = type_of(grad), type_of(data)
    text = f"""func.func @main(%g: {g}, %d: {d}, %i: {type_of(indices)}, %rate: f32) -> {d} {{
      %rates = tensor.splat %rate : {g}
      %scaled = arith.mulf %g, %rates : {g}
      %r = gather.take_grad %scaled, %d[%i] accumulate : ({g}, {d}, {type_of(indices)}) -> {d}
      return %r : {d}
    }}"""
    call = our_call(text, [grad, data, indices, np.array(rate)], [data])
    pytorch = partial(
        theirs.index_add_, 0, torch.from_numpy(indices), torch.from_numpy(grad), alpha=float(rate)
    )
    return Contest(
        f"SGD step, {count:,} x {columns}, {how}",
        expected,
        {"gather": (call, lambda: data)},
        {"PyTorch": pytorch},
    )


def many_tables(batch: int) -> Contest:
    """FBGEMM's result has the tables' sums side by side, and we give one result for each."""
    sizes = [
        (int(1000 * 1000 ** (t * 7 % 26 / 25)), (32, 64, 128)[t % 3], (1, 3, 10, 20, 40)[t % 5])
        for t in range(26)
    ]
    tables = [
        placed(random.integers(-8, 8, (rows, columns), "i1").astype("f4")) for rows, columns, _ in sizes
    ]
    indices = [draw(rows, [batch, length], "zipf") for rows, _, length in sizes]
    sums = [data[taken].sum(1) for data, taken in zip(tables, indices, strict=True)]
    inputs = [
        part
        for data, taken in zip(tables, indices, strict=True)
        for part in (data, taken.reshape(-1), offsets_of(taken))
    ]
    types, result_types = list(map(type_of, inputs)), ", ".join(map(type_of, sums))
    lines = [
        f"%r{t} = gather.bag sum %{3 * t}[%{3 * t + 1}] offsets(%{3 * t + 2}) : ({', '.join(types[3 * t : 3 * t + 3])}) -> {type_of(total)}"
        for t, total in enumerate(sums)
    ]
    text = f"""func.func @main({", ".join(f"%{i}: {each}" for i, each in enumerate(types))}) -> ({result_types}) {{
      {chr(10).join(lines)}
      return {", ".join(f"%r{t}" for t in range(len(sums)))} : {result_types}
    }}"""
    results = [placed(total + 1) for total in sums]
    flat = torch.from_numpy(np.concatenate(indices, axis=None))
    starts = torch.from_numpy(
        np.cumsum([0] + [length for *_, length in sizes for _ in range(batch)], dtype="i4")
    )
    for_inference = batched(
        [(data, None) for data in tables], SparseType.FP32, [columns for _, columns, _ in sizes]
    )
    for_training = training.SplitTableBatchedEmbeddingBagsCodegen(
        [
            (rows, columns, training.EmbeddingLocation.HOST, training.ComputeDevice.CPU)
            for rows, columns, _ in sizes
        ],
        bounds_check_mode=training.BoundsCheckMode.NONE,
    )
    for own, data in zip(for_training.split_embedding_weights(), tables, strict=True):
        own.copy_(torch.from_numpy(data))
    return Contest(
        f"26 tables, batch {batch:,}",
        np.concatenate(sums, 1),
        {"gather": (our_call(text, inputs, results), lambda: np.concatenate(results, 1))},
        {
            "FBGEMM": partial(for_inference, flat, starts),
            "FBGEMM for training": partial(for_training, flat.long(), starts.long()),
        },
    )


def gradient(element: str, is_sparse: bool) -> Contest:
    """The values are so small that every sum is exact in bf16."""
    rows, columns, count = (ROWS, 64, BAGS * BAG_LENGTH) if is_sparse else (30522, 256, 32768)
    indices = draw(rows, [count], "zipf")
    values = (random.random((count, columns)) < 0.005).astype("f4")
    theirs, ids = (
        torch.from_numpy(values).to(
            {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[element]
        ),
        torch.from_numpy(indices).long(),
    )
    grad = placed(theirs.view(torch.int16 if element != "f32" else torch.int32).numpy())
    sums, distinct = np.zeros((rows, columns), "f4"), np.unique(indices)
    np.add.at(sums, indices, values)
    expected, d = sums[distinct] if is_sparse else sums, tensor_type([rows, columns], element)
    result = aligned(expected.shape, grad.dtype)
    types = [type_of(grad, element), d, type_of(indices)]
    inputs = [grad, aligned((rows, columns), grad.dtype), indices]
    backward = partial(torch.ops.aten.embedding_backward, theirs, ids, rows, -1, False, is_sparse)
    if is_sparse:
        text = single_op(
            "gather.sparse_grad %0, %1[%2]", types, "tensor<?xi64>", tensor_type(["?", columns], element)
        )
        call = our_call(text, inputs, [aligned(distinct.shape, "i8"), result])
        peers: dict[str, Call] = {"PyTorch": lambda: backward().coalesce().values()}
    else:
        call = our_call(single_op("gather.take_grad %0, %1[%2]", types, d), inputs, [result])
        out = torch.empty((rows, columns), dtype=theirs.dtype)
        peers = {"PyTorch": backward, "PyTorch's index_add_": lambda: out.zero_().index_add_(0, ids, theirs)}
    name = "sparse_grad" if is_sparse else f"{element} gradient"
    return Contest(
        name,
        expected,
        {"gather": (call, lambda: torch.from_numpy(result).view(theirs.dtype).float().numpy())},
        peers,
    )


def others(only: str) -> Iterator[Contest]:
    makers = [
        ("SGD", partial(step, *how))
        for how in product((64, 128), (BAGS, BAGS * BAG_LENGTH), ("uniform", "zipf"))
    ]
    makers += [("26 tables", partial(many_tables, batch)) for batch in (128, 4096)]
    makers += [
        ("gradient", partial(gradient, element, element == "f32")) for element in ("f32", "f16", "bf16")
    ]
    return (make() for name, make in makers if re.search(only, name))


def run(contest: Contest) -> list[Any]:
    found = {name: result() for name, (_, result) in contest.ours.items()}
    found |= {name: call().float().numpy() for name, call in contest.peers.items()}
    if wrong := [name for name, array in found.items() if not np.array_equal(array, contest.expected)]:
        raise ValueError(f"{contest.name}: wrong results from {wrong}")
    calls = {name: call for name, (call, _) in contest.ours.items()} | contest.peers
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _, (name, call) in product(range(ROUNDS), calls.items()):
        time.sleep(0.02)  # the last one's threads stop spinning
        samples[name].append(time_calls(call, 0.06))
    times = {name: median(each) for name, each in samples.items()}
    best = min(contest.peers, key=times.__getitem__)
    apart = times[best] / times["apart"] if "apart" in times else ""
    return [
        contest.name,
        f"{times['gather']:.3g}",
        f"{times[best]:.3g} {best}",
        times[best] / times["gather"],
        apart,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for workloads' names")
    only = parser.parse_args().only
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    print(f"{processor[0]}, {THREADS} threads; torch {torch.__version__}.\n")
    heads = ["workload", "gather, ms", "better peer, ms", "ratio", "with separate arrays"]
    if rows := list(map(run, bags(only))):
        print(table(heads, [*rows, ["geometric mean", "", "", geometric_mean(row[3] for row in rows), ""]]))
    print(table(heads[:-1], (run(contest)[:-1] for contest in others(only))))


if __name__ == "__main__":
    main()
