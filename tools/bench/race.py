"""Times contenders on one workload, each in a process of its own.

They take turns, so that a noisy spell hits all alike. Those that wait are stopped, so that no thread of
theirs can spin.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import contenders
import numpy as np
import workloads
from gather_api import BUILD, Array
from workloads import Workload, aligned

Call = Callable[[], Any]


def time_calls(call: Call, seconds: float) -> float:
    """The median, in milliseconds. A sample is enough calls to hide the clock."""
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
    if first > seconds:
        return first * 1e3
    batch, samples = range(1 if first > 1e-4 else 50), list[float]()
    while len(samples) < 3 or time.perf_counter() < start + seconds:
        before = time.perf_counter()
        for _ in batch:
            call()
        samples.append((time.perf_counter() - before) / len(batch))
    return median(samples) * 1e3


def load(path: Path) -> Array:
    stored = np.load(path, mmap_mode="r")
    array = aligned(stored.shape, stored.dtype)
    array[...] = stored
    return array


class Runner:
    """The side in the contender's process."""

    def __init__(self, name: str, threads: int) -> None:
        self.name, self.threads = name, threads
        self.call: Call = int
        self.arrays: list[Array] = []

    def prepare(self, w: Workload, folder: Path) -> float:
        """Picks the fastest spelling. Gives the milliseconds that the first took to set up."""
        self.call, self.arrays = int, [load(folder / f"{i}.npy") for i in range(len(w.operands))]
        expected = np.load(folder / "expected.npy", mmap_mode="r")
        out = aligned(expected.shape, expected.dtype)
        start, ready, times = time.perf_counter(), [], {}
        for call in contenders.ALL[self.name](w, self.arrays, out, self.threads):
            ready.append(time.perf_counter() - start)
            out[...] = 113
            found = call()
            found = np.asarray(found).reshape(out.shape) if hasattr(found, "shape") else out
            if self.name not in ("copy", "bare") and not np.array_equal(found, expected):
                raise ValueError("wrong result")
            times[call] = time_calls(call, 0.02)
        self.call = min(times, key=times.__getitem__)
        self.arrays.append(out)
        return ready[0] * 1e3

    def time(self, seconds: float) -> float:
        return time_calls(self.call, seconds)


def serve(name: str, threads: int, pipe: Connection) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    # CI keeps OpenVINO from sending usage reports.
    os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", CI="true")
    runner = Runner(name, threads)
    while True:
        method, *arguments = pipe.recv()
        try:
            pipe.send(getattr(runner, method)(*arguments))
        except Exception as problem:
            pipe.send(f"{type(problem).__name__}: {problem}"[:200])


class Process:
    def __init__(self, name: str, threads: int, build: Path) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(
            target=serve, args=(name, threads, theirs)
        )
        # The process loads the build's library as it imports its modules, before it reads any argument.
        os.environ["GATHER_BUILD"] = str(build)
        self.process.start()
        os.environ["GATHER_BUILD"] = str(BUILD)
        theirs.close()

    def ask(self, *request: object) -> float | str:
        """A text says what went wrong."""
        assert self.process.pid
        os.kill(self.process.pid, signal.SIGCONT)
        self.pipe.send(request)
        answer: float | str = self.pipe.recv()
        os.kill(self.process.pid, signal.SIGSTOP)
        return answer


@dataclass
class Times:
    workload: Workload
    call: dict[str, float] = field(default_factory=dict)
    setup: dict[str, float] = field(default_factory=dict)

    @property
    def best_peer(self) -> str:
        return min((name for name in self.call if name in contenders.PEERS), key=self.call.__getitem__)

    def ratio(self, name: str = "gather") -> float:
        return self.call[self.best_peer] / self.call[name]


class Race:
    def __init__(self, names: Iterable[str], threads: int, baseline: Path | None = None) -> None:
        self.processes = {name: Process(name, threads, BUILD) for name in names}
        if baseline:
            self.processes["baseline"] = Process("baseline", threads, baseline)
        self.dropped: list[str] = []

    def __enter__(self) -> "Race":
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.processes.values():
            each.process.kill()

    def prepare(self, w: Workload, names: Iterable[str]) -> Times:
        times, inputs = Times(w), workloads.make_inputs(w)
        with tempfile.TemporaryDirectory() as folder:
            np.save(f"{folder}/expected.npy", workloads.expected(w, *inputs))
            for i, array in enumerate(inputs):
                np.save(f"{folder}/{i}.npy", array)
            for name in names:
                answer = self.processes[name].ask("prepare", w, Path(folder))
                if not isinstance(answer, str):
                    times.setup[name] = answer
                elif name in contenders.PEERS:
                    self.dropped.append(f"{name} on {w.name} ({answer.splitlines()[0]})")
                else:
                    raise RuntimeError(f"{name} on {w.name}: {answer}")
        return times

    def run(self, w: Workload, names: Iterable[str], rounds: int = 7, seconds: float = 0.06) -> Times:
        times = self.prepare(w, names)
        samples: dict[str, list[float]] = {name: [] for name in times.setup}
        for turn in range(rounds):
            for name, each in samples.items():
                # A peer ten times behind another cannot turn out the best.
                best = min(
                    (min(samples[peer]) for peer in samples if peer in contenders.PEERS and samples[peer]),
                    default=np.inf,
                )
                if turn < 2 or name not in contenders.PEERS or min(each) < 10 * best:
                    each.append(float(self.processes[name].ask("time", seconds)))
        times.call = {name: median(each) for name, each in samples.items()}
        print(
            f"{w.name}:",
            ", ".join(f"{name} {ms:.3g}" for name, ms in times.call.items()),
            "ms",
            file=sys.stderr,
        )
        return times
