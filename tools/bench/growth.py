"""Checks that ten times the input costs each pass and tool at most twelve times the time and memory.

A cost is the tool's CPU time or peak resident memory, less that on an input of size 1. The exit status is 1
if any job is over.
"""

import argparse
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from growth_jobs import JOBS, Job
from report import table, table_line

BIN = Path(os.environ.get("GATHER_BUILD", Path(__file__).resolve().parent / "../../build")).resolve() / "bin"
MOST_GROWTH = 12
# How far two runs may differ, as a share of the start-up. A cost that is near this proves nothing.
TIME_NOISE, MEMORY_NOISE = 0.2, 0.01
SECONDS_AT_N = 0.06
# A step is at most four ops, so 100n stays under the limit of a million in a function.
LARGEST_N = 2000
MOST_SECONDS, MOST_MIB = 90, 8192


class Stopped(Exception):
    """The tool ran out of time or memory, or failed."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mib: float

    def without(self, start_up: "Cost", n: int) -> "Cost":
        """The start-up holds the first of the n steps, so that one's share is put back."""
        whole = n / (n - 1)
        return Cost((self.seconds - start_up.seconds) * whole, (self.mib - start_up.mib) * whole)


def set_limits() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MIB << 20, MOST_MIB << 20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run(words: str, source: Path, output: Path) -> Cost:
    """A child's peak memory starts from its parent's, so this process must never hold an input."""
    tool, *flags = words.split()
    # Threads would add their stacks and their spinning to the cost.
    flags += ["--mlir-disable-threading"] * (tool == "gather-opt")
    flags += ["--output" if tool == "gather-run" else "-o", str(output)]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        child = subprocess.Popen([str(BIN / tool), str(source), *flags], stderr=errors, preexec_fn=set_limits)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.readline(300).strip().replace(str(source), "input")[:100]
    if child.returncode == -signal.SIGXCPU:
        raise Stopped(f"more than {MOST_SECONDS} s")
    if child.returncode:
        raise Stopped(f"status {child.returncode} with {usage.ru_maxrss >> 10} MiB: {said}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_input(job: Job, n: int, folder: Path) -> Path:
    source, lowered = folder / "source.mlir", folder / "lowered.mlir"
    with source.open("w") as file:
        file.writelines(line + "\n" for line in job.source(n))
    if not job.command.lowered_by:
        return source
    try:
        run(f"gather-opt {job.command.lowered_by}", source, lowered)
    except Stopped as reason:
        raise Stopped(f"lowering its input: {reason}") from None
    return lowered


def measure(job: Job, n: int, most_runs: int = 3) -> Cost:
    """The least of a few runs, since other work on the machine only adds. A long one is not repeated."""
    costs: list[Cost] = []
    with tempfile.TemporaryDirectory() as folder:
        try:
            source = write_input(job, n, Path(folder))
            while len(costs) < most_runs and sum(cost.seconds for cost in costs) < 2:
                costs.append(run(job.command.words, source, Path(folder, "output")))
        except Stopped as reason:
            raise Stopped(f"at {n}, {reason}") from None
    return Cost(min(cost.seconds for cost in costs), min(cost.mib for cost in costs))


def choose_n(job: Job, start_up: Cost) -> int:
    """The size that takes about SECONDS_AT_N, whatever the job and the machine."""
    size = 4
    while (
        seconds := measure(job, size, 2).without(start_up, size).seconds
    ) < SECONDS_AT_N and size < LARGEST_N:
        size *= 3
    return min(LARGEST_N, round(size * SECONDS_AT_N / max(seconds, SECONDS_AT_N)))


def is_over(costs: list[float], noise: float) -> bool:
    return any(large > MOST_GROWTH * (max(small, 2 * noise) + noise) for small, large in pairwise(costs))


def describe(costs: list[float], noise: float, digits: int) -> list[str]:
    growth = (f"{large / small:.1f}" if small > noise else "-" for small, large in pairwise(costs))
    return [", ".join(f"{max(cost, 0):.{digits}f}" for cost in costs), ", ".join(growth)]


def judge(job: Job, scale: float) -> list[str]:
    """A row of the table, from n to the verdict."""
    n, start_up, costs, stopped = 0, Cost(0, 0), [], ""
    try:
        start_up = measure(job, 1)
        n = max(2, round(choose_n(job, start_up) * scale))
        for size in (n, 10 * n, 100 * n):
            costs.append(measure(job, size).without(start_up, size))
    except Stopped as reason:
        stopped = str(reason)
    seconds, mib = [cost.seconds for cost in costs], [cost.mib for cost in costs]
    noise = Cost(TIME_NOISE * start_up.seconds, MEMORY_NOISE * start_up.mib)
    faults = ["time"] * is_over(seconds, noise.seconds) + ["memory"] * is_over(mib, noise.mib)
    if stopped or faults:
        verdict = "OVER: " + "; ".join(filter(None, [*faults, stopped]))
    else:
        verdict = "ok" if seconds[1] > 5 * noise.seconds else "too small to tell"
    return [str(n or "-"), *describe(seconds, noise.seconds, 2), *describe(mib, noise.mib, 0), verdict]


def print_input(job: Job, n: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sys.stdout.write(write_input(job, n, Path(folder)).read_text())
    print(f"The input of: {job.command.words}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="for jobs' names, such as fold/chain")
    parser.add_argument("--scale", type=float, default=1, help="multiplies each job's n")
    parser.add_argument("--list", action="store_true", help="names the jobs and their commands")
    parser.add_argument("--print", nargs=2, metavar=("JOB", "N"), help="prints a job's input of size N")
    options = parser.parse_args()
    if options.print:
        name, size = options.print
        if name not in JOBS or not size.isdigit():
            parser.error("--print takes a name from --list, and a number")
        print_input(JOBS[name], int(size))
        return 0
    jobs = {name: job for name, job in JOBS.items() if re.search(options.only, name)}
    if not jobs:
        parser.error(f"no job's name matches {options.only}")
    if options.list:
        print("\n".join(f"{name:36}{job.command.words}" for name, job in jobs.items()))
        return 0
    print(table(["job", "n", "s at n, 10n, 100n", "growth", "MiB", "growth", "verdict"], []), end="")
    verdicts = []
    for name, job in jobs.items():
        row = judge(job, options.scale)
        print(table_line([name, *row]), end="", flush=True)
        verdicts.append(row[-1])
    over = sum(verdict.startswith("OVER") for verdict in verdicts)
    print(
        f"\nOf {len(jobs)} jobs, {verdicts.count('ok')} are within {MOST_GROWTH} times, and {over} are over."
    )
    return int(over > 0)


if __name__ == "__main__":
    sys.exit(main())
