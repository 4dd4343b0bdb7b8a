"""Checks the bundle on an NVIDIA GPU, then times it. Needs NumPy, and PyTorch and JAX to compare with."""

import argparse
import ctypes as c
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from math import prod
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import workloads
from gather_api import UNAVAILABLE, Array, GatherError, as_tensor
from gpu_api import Gpu, bundled_entry, create, destroy, driver, fill, upload
from gpu_peers import PEERS, Job, Times
from report import table
from workloads import Workload

HERE = Path(__file__).resolve().parent
DEFAULT = ""
# Smaller differences between our own choices are noise.
NOTABLE = 1.03


def check_cases(options: argparse.Namespace) -> list[str]:
    """Each check is a process, so that a fault ends only its own. Gives those that failed."""
    script = [sys.executable, str(HERE / "gpu_cases.py")]
    commands = {"CUDA": [*script, "cuda"], "Vulkan": [*script, "vulkan"]}
    if shutil.which("compute-sanitizer") and not options.no_sanitizer:
        commands["compute-sanitizer"] = ["compute-sanitizer", "--error-exitcode=1", *script, "cuda"]
    else:
        print("compute-sanitizer: skipped")

    def run(name: str) -> bool:
        with subprocess.Popen(
            commands[name],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as check:
            try:
                said = check.communicate(timeout=options.seconds / 4)[0]
            except subprocess.TimeoutExpired:
                os.killpg(check.pid, signal.SIGKILL)
                said = check.communicate()[0]
                print(f"{name}: not finished in time. So far: {said[-2000:]}", flush=True)
                # Beside its banner, the sanitizer prints only what it finds.
                return name == "compute-sanitizer" and said.count("=========") <= 1
        is_skipped = name == "Vulkan" and check.returncode == UNAVAILABLE
        print(f"{name}: {'skipped: ' * is_skipped}{said[-2000:].strip()}", flush=True)
        return is_skipped or check.returncode == 0

    with ThreadPoolExecutor() as pool:
        return [name for name, ok in zip(commands, pool.map(run, commands), strict=True) if not ok]


def prepare(w: Workload) -> tuple[list[Array], Array]:
    """Values are small whole numbers, so a sum in f32 is exact. They repeat, since tables are huge."""
    prime, random = 1_000_003, np.random.default_rng(0)
    (shape, element), (_, index_type) = w.operands
    values = np.resize(random.integers(-8, 8, prime).astype(workloads.DTYPES[element]), shape)
    indices = workloads.draw_indices(w, random).astype(workloads.DTYPES[index_type]).reshape(w.indices)
    if w.op == "take_sum":
        sums = [values[bags].sum(1, "f4") for bags in np.array_split(indices, 64)]
        return [values, indices], np.concatenate(sums).astype(values.dtype)
    if w.op == "take_grad":
        order = np.argsort(indices)
        rows, starts = np.unique(indices[order], return_index=True)
        total = np.zeros(w.data, values.dtype)
        total[rows] = np.add.reduceat(values[order], starts, dtype="f4")
        return [values, indices], total
    return [values, indices], np.ascontiguousarray(workloads.expected(w, values, indices))


def prepared(every: list[Workload]) -> Iterator[tuple[list[Array], Array]]:
    """Several at a time, and never while anything is being timed."""
    together = (os.cpu_count() or 1) // 3 + 1
    with ThreadPoolExecutor(together) as pool:
        for first in range(0, len(every), together):
            yield from list(pool.map(prepare, every[first : first + together]))


@dataclass
class Outcome:
    w: Workload
    choices: dict[str, float] = field(default_factory=dict)  # their device times
    wrong: list[str] = field(default_factory=list)
    wall: float = 0
    copy: float = 0
    peers: dict[str, Times] = field(default_factory=dict)

    @property
    def ours(self) -> Times:
        return Times(self.choices[DEFAULT], self.wall)

    def ratio(self, clock: str, *names: str) -> float | None:
        """To the best of those peers."""
        times = [getattr(self.peers[name], clock) for name in names if name in self.peers]
        return float(min(times) / getattr(self.ours, clock)) if times else None


def measure_ours(job: Job, entries: dict[str, int]) -> Outcome:
    gpu, w, outcome = job.gpu, job.w, Outcome(job.w)
    dtype, size = as_tensor(job.expected).dtype, job.expected.nbytes
    inputs, result = [upload(as_tensor(array)) for array in job.inputs], create(w.result, dtype)
    arguments = workloads.arguments(w, inputs, result)
    for choices, number in entries.items():
        fill(result, size)
        enqueue = gpu.enqueuer(bundled_entry(number), arguments, result)
        outcome.choices[choices] = gpu.device_time(enqueue)
        if choices == DEFAULT:
            outcome.wall = gpu.wall_time(enqueue)
        gpu.finish()
        if not gpu.holds(result, job.expected):
            outcome.wrong.append(choices or "the default")
    gpu.replay_in_a_graph(bundled_entry(entries[DEFAULT]), arguments, result, size)
    if not gpu.holds(result, job.expected):
        outcome.wrong.append("the graph")
    copied = [create(w.moved, dtype) for _ in range(2)]
    pointers, moved = [c.c_void_p(tensor.data) for tensor in copied], prod(w.moved) * job.expected.itemsize
    outcome.copy = gpu.device_time(
        partial(driver, "cuMemcpyDtoDAsync_v2", *pointers, c.c_size_t(moved), None)
    )
    destroy([*inputs, result, *copied])
    return outcome


def measure_peers(job: Job, names: list[str]) -> dict[str, Times]:
    found = {}
    for name in names:
        try:
            found[name] = PEERS[name](job)
        except Exception as error:  # no peer may cost us the run
            print(f"  {name} is left out: {error!r:.300}")
    return found


def measure_all(gpu: Gpu, options: argparse.Namespace, deadline: float) -> tuple[list[Outcome], list[str]]:
    """Also names the workloads that failed."""
    listed = json.loads((HERE / "contents.json").read_text())["workloads"]
    every, outcomes, start = [Workload(**fields) for fields, _ in listed], [], time.monotonic()
    failed = []
    for i, (inputs, expected) in enumerate(prepared(every)):
        w = every[i]
        job = Job(gpu, w, inputs, expected, options.peer_device)
        try:
            outcome = measure_ours(job, listed[i][1])
        except (GatherError, RuntimeError) as error:
            print(w.name, "FAILED:", error, flush=True)
            failed.append(w.name)
            continue
        outcomes.append(outcome)
        failed += [w.name] * bool(outcome.wrong)
        print(w.name, "WRONG: " + "; ".join(outcome.wrong) if outcome.wrong else "is right", flush=True)
        names = [name for name in options.peers if name != "deterministic" or w.op == "take_grad"]
        # A fifth of the time is for the peers' first use.
        if "torch.compile" in names and time.monotonic() > start + (deadline - start) * (
            0.2 + 0.8 * i / len(every)
        ):
            names.remove("torch.compile")
            print("  torch.compile is left out, for lack of time")
        outcome.peers = measure_peers(job, names)
        if time.monotonic() > deadline:
            print("Skipped for lack of time:", *(later.name for later in every[i + 1 :]))
            break
    return outcomes, failed


def print_report(outcomes: list[Outcome]) -> None:
    rivals = [name for name in PEERS if name != "deterministic"]
    for clock, title in [
        ("device", "Device time, with the L2 cache emptied"),
        ("wall", "Wall time of queued calls"),
    ]:
        rows = [
            [o.w.name, getattr(o.ours, clock), *(o.ratio(clock, name) or "-" for name in PEERS)]
            + [o.copy / o.ours.device] * (clock == "device")
            for o in outcomes
        ]
        print(f"\n{title}; the other columns are their time over ours.\n")
        print(table(["workload", "microseconds", *PEERS, *["a copy"] * (clock == "device")], rows))
        if ratios := [ratio for o in outcomes if (ratio := o.ratio(clock, *rivals))]:
            print(
                f"To the best peer, on {len(ratios)} workloads: {geometric_mean(ratios):.2f} in geometric mean, {min(ratios):.2f} at worst"
            )
    bests = [(o, min(o.choices, key=o.choices.__getitem__)) for o in outcomes]
    beaten = [(o, best) for o, best in bests if o.ours.device > NOTABLE * o.choices[best]]
    print(f"\nThe default was not the fastest choice on {len(beaten)} of {len(outcomes)} workloads:")
    for o, best in beaten:
        print(f"  {o.w.name}: {best} is {o.ours.device / o.choices[best]:.2f} times as fast")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases-only", action="store_true")
    parser.add_argument("--no-cases", action="store_true")
    parser.add_argument("--no-sanitizer", action="store_true")
    parser.add_argument("--seconds", type=float, default=440, help="start no workload after this long")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--flushed-bytes", type=int, default=512 << 20)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peer-device", default="cuda")
    parser.add_argument("--json", type=Path, help="write every choice's time here")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    try:
        gpu = Gpu(options.flushed_bytes, options.repeats)
    except GatherError as error:
        print(error, file=sys.stderr)
        return int(error.code)
    print("Device:", gpu.name, flush=True)
    failed = [] if options.no_cases else check_cases(options)
    if not options.cases_only:
        outcomes, failed_workloads = measure_all(gpu, options, deadline)
        failed += failed_workloads
        if options.json:
            options.json.write_text(
                json.dumps({o.w.name: o.choices | {"copy": o.copy} | o.peers for o in outcomes})
            )
        print_report(outcomes)
    if failed:
        print("FAILED:", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
