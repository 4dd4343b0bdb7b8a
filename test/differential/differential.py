"""Compares every path with the reference interpreter on random programs, errors included.

A failure prints the program, and leaves it with its inputs in a folder for gather-run. A run fails too if
it, or one of its paths, compared too few programs.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import floors
import host_runner
import numpy as np
import tiling
from gather_api import BUILD, DIFFERENT, UNAVAILABLE, GatherError, Module
from generator import cpu_tuning, generate, gpu_choices
from helpers import WIDEST

PASSES = {
    "fold": "--gather-fold",
    "canonicalize": "--canonicalize",
    "infer": "--gather-infer-shapes",
    "fuse": "--gather-fuse",
}
PATHS = [*PASSES, "tile", "cpu", "linalg", "host", "vulkan"]
BATCH = 50
# lavapipe would spend far longer optimising each shader's machine code than running it.
WORKER_ENVIRONMENT = {"GALLIVM_PERF": "nopt"} | dict(os.environ)


def outcome(action):
    try:
        return action()
    except GatherError as error:
        if error.code in (DIFFERENT, UNAVAILABLE):
            raise
        return re.sub(r"^source:\d+:\d+: ", "", str(error))


def require_same(program, expected, found, compares_elements=True, nans_may_differ=False):
    if isinstance(expected, str) or isinstance(found, str):
        # A broken shape rule may be found early, when compiling, and in other words.
        if type(expected) is not type(found) or (expected != found and not program.has_bad_shape):
            raise AssertionError(f"the reference gives {expected!r:.300}, but this gives {found!r:.300}")
        return
    for i, (value, want, got) in enumerate(zip(program.results, expected, found, strict=True)):
        bits = [value.element.comparable(array, nans_may_differ) for array in (want, got)]
        if want.shape != got.shape or (compares_elements and not np.array_equal(*bits)):
            raise AssertionError(f"result {i} differs:\n{want!r:.500}\n{got!r:.500}")


def transform(texts, flag):
    """One run of gather-opt for all. A program that it refuses is missing."""
    source = "// -----\n".join(texts)
    done = subprocess.run(
        [BUILD / "bin/gather-opt", "--split-input-file", "--mlir-disable-threading", flag],
        input=source,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode < 0:
        raise RuntimeError(f"gather-opt {flag} crashed:\n{done.stderr[-2000:]}")
    return {
        int(found[1]): text
        for text in done.stdout.split("// -----")
        if (found := re.search(r"@p(\d+)", text))
    }


def check_transformed(program, expected, text):
    if text is None:
        assert isinstance(expected, str), "gather-opt refuses a program that runs"
    else:
        found = outcome(lambda: Module(text).function("reference")(*program.inputs))
        # A bag that --gather-fuse makes names positions in its own indices.
        is_renumbered = "gather.rearranges_indices" in text and isinstance(found, str)
        if not (is_renumbered and isinstance(expected, str)):
            require_same(program, expected, found, nans_may_differ=program.adds)


def tiled_text(program):
    return tiling.module(*tiling.with_schedule(program.text, program.seed, may_fuse=program.seed % 2))


def check_tiled(program, expected, text):
    """An error names a position in a tile. One that no tile meets is lost."""
    assert text is not None, "it cannot be tiled"
    found = outcome(lambda: Module(text).function("reference")(*program.inputs))
    if not isinstance(expected, str):
        require_same(program, expected, found, nans_may_differ=program.adds)
    elif "indices" in expected.split(" = ")[0] and " is not in " in expected and not program.seed % 2:
        assert isinstance(found, str), f"it succeeds, but the reference gives {expected}"


def check_compiled(program, module, expected, backend):
    """False if the back end refuses a program that the manual lets it refuse."""
    cpu = ["", WIDEST, "x86-64-v2", "portable"][program.seed % 4] if backend == "cpu" else ""
    os.environ["GATHER_GPU_CHOICES"] = gpu_choices(program.seed)
    with tempfile.NamedTemporaryFile("w", buffering=1) as tuning:
        tuning.write(cpu_tuning(program.seed))
        module.read_tuning(tuning.name)
    function = outcome(lambda: module.function(backend, cpu=cpu, examples=program.views))
    if isinstance(function, str):
        if program.has_open_rank or (program.is_for_cpu_only and backend != "cpu"):
            return False
        assert isinstance(expected, str), f"it does not compile: {function}"
        return True
    first = outcome(lambda: function.check(*program.views, threads=1))
    require_same(program, expected, first, backend == "cpu" or not program.adds, program.adds)
    for threads in (2, 7) if backend == "cpu" else (1,) * program.adds:
        require_same(program, first, outcome(lambda n=threads: function(*program.views, threads=n)))
    if backend == "cpu" and not function.shapes_need_data:
        prepared = outcome(lambda: function.prepare_and_call(*program.views, threads=2))
        # Preparing reads no index, and finds a bad shape before the bad index of an earlier op.
        fails_early = isinstance(first, str) and isinstance(prepared, str) and prepared != first
        if not (fails_early and prepared == outcome(lambda: function.shapes(*program.views))):
            require_same(program, first, prepared)
    return True


def check_in_host(program, expected, runner):
    found = runner(program)
    if runner.tiles and found is not None and isinstance(expected, str) and "offsets" in expected:
        return  # with no bags there is no tile
    assert (found is None) == isinstance(expected, str), (
        f"it {'fails' if found is None else 'succeeds'}: {expected!r:.200}"
    )
    if found is not None:
        require_same(program, expected, found, nans_may_differ=program.adds)


def save(program, folder, path, problem):
    folder = folder / str(program.seed)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.mlir").write_text(program.text)
    for i, (value, array) in enumerate(zip(program.arguments, program.inputs, strict=True)):
        np.save(folder / f"in{i}.npy", array.astype(bool) if value.element.bits == 1 else array)
    inputs = "".join(f" --input {folder}/in{i}.npy" for i in range(len(program.inputs)))
    shown = "".join(line[:300] + "\n" for line in program.text.splitlines())
    shown += "".join(
        f"input {i} had strides {view.strides}, in bytes\n"
        for i, view in enumerate(program.views)
        if not view.flags.c_contiguous
    )
    command = f"gather-run {folder}/program.mlir{inputs} --check"
    if path == "cpu":
        (folder / "tuning").write_text(cpu_tuning(program.seed))
        command += f" --tuning {folder}/tuning"
    if path in ("cuda", "vulkan"):
        command = f"GATHER_GPU_CHOICES={gpu_choices(program.seed)} {command} --backend {path}"
    print(f"FAIL seed {program.seed} [{path}]: {problem}\n{shown}{command}\n")


def run_batch(seeds, paths, failures):
    """Says what it is about to do, so that the parent can name a program that crashes it."""
    programs = [generate(seed) for seed in seeds]
    texts = [program.text for program in programs]
    transformed = {path: transform(texts, flag) for path, flag in PASSES.items() if path in paths}
    tiled = "tile" in paths and transform(map(tiled_text, programs), "--transform-interpreter")
    lowered, runners = list(filter(host_runner.can_run, programs)), {}
    orders = {
        "linalg": "gather-to-linalg",
        "host": host_runner.ORDERS[seeds[0] // BATCH % len(host_runner.ORDERS)],
    }
    for path in orders.keys() & paths if lowered else ():
        print(f"# {seeds[0]} {path}:{orders[path].replace(' ', '_')}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            runners[path] = host_runner.HostRunner(lowered, Path(folder), orders[path])
    for program in programs:
        print(f"# {program.seed} reference", flush=True)
        module = Module(program.text)
        expected = outcome(lambda m=module, p=program: m.function("reference")(*p.inputs))
        print("+ failing" if isinstance(expected, str) else "+ succeeding")
        for path in paths:
            # Upstream's patterns resize a sum's start to fit, for one.
            if path == "canonicalize" and program.misleads_upstream:
                continue
            print(f"# {program.seed} {path}", flush=True)
            try:
                if path in PASSES:
                    check_transformed(program, expected, transformed[path].get(program.seed))
                elif path == "tile":
                    check_tiled(program, expected, tiled.get(program.seed))
                elif path in orders and program in lowered:
                    check_in_host(program, expected, runners[path])
                elif path in orders or not check_compiled(program, module, expected, path):
                    continue
                print("+", path)
            except (AssertionError, GatherError) as problem:
                save(program, failures, path, problem)
                print("+ FAILED")
                print("+ FAILED", path)


def supervise(first, options, deadline):
    if time.monotonic() > deadline:
        return Counter()
    count = min(BATCH, options.seed + options.count - first)
    command = [
        sys.executable,
        __file__,
        "--worker",
        f"--seed={first}",
        f"--count={count}",
        f"--failures={options.failures}",
    ]
    done = subprocess.run(
        [*command, "--paths", *options.paths],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        env=WORKER_ENVIRONMENT,
    )
    lines = done.stdout.splitlines()
    counts = Counter(line[2:] for line in lines if line.startswith("+ "))
    counts["started"] = count
    print("".join(line + "\n" for line in lines if line[:2] not in ("+ ", "# ")), end="", flush=True)
    if done.returncode:
        _, seed, path = ([f"# {first} batch"] + [line for line in lines if line.startswith("# ")])[-1].split()
        save(generate(int(seed)), options.failures, path, f"the process ended with status {done.returncode}")
        counts["FAILED"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no batch after this long")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--paths", nargs="+", choices=[*PATHS, "cuda"], default=PATHS)
    parser.add_argument("--failures", type=Path, default=BUILD / "differential-failures")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        run_batch(range(options.seed, options.seed + options.count), options.paths, options.failures)
        return 0
    deadline = time.monotonic() + options.seconds
    with ThreadPoolExecutor(options.jobs) as pool:
        starts = range(options.seed, options.seed + options.count, BATCH)
        counts = sum(pool.map(lambda first: supervise(first, options, deadline), starts), Counter())
    programs = counts["failing"] + counts["succeeding"]
    print(
        f"{programs} programs, of which {counts['failing']} must fail; agreed:",
        ", ".join(f"{path} {counts[path]}" for path in options.paths),
    )
    needed = max(counts["started"], floors.least_programs(options.count, options.seconds))
    taken = {path: counts[path] + counts[f"FAILED {path}"] for path in options.paths}
    shortfalls = list(floors.shortfalls(programs, needed, taken))
    print("".join(f"TOO FEW: {shortfall}\n" for shortfall in shortfalls), end="")
    print(f"differential: {counts['FAILED']} disagreements")
    return int(counts["FAILED"] > 0 or bool(shortfalls))


if __name__ == "__main__":
    sys.exit(main())
