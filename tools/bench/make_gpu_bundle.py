"""Writes a folder that checks and times the GPU back ends on a machine with no MLIR or LLVM."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import count, product
from math import ceil, prod
from pathlib import Path

import numpy as np
import workloads
from gather_api import BUILD
from workloads import Workload

HERE = Path(__file__).resolve().parent


def scaled(w: Workload, least_bytes: int) -> Workload:
    """The gathered tensor gets that many bytes. So does a table, unless it is meant to be small."""
    size = np.dtype(workloads.DTYPES[w.dtype]).itemsize
    factor, table_factor = (ceil(least_bytes / (size * prod(shape))) for shape in (w.gathered, w.data))
    data, indices = list(w.data), list(w.indices)
    data[0] *= factor if w.axis else table_factor if table_factor < 64 else 1
    indices[0] *= factor if not w.axis or w.batch_dims or w.op == "elements" else 1
    return replace(w, name=w.name + "_scaled", data=data, indices=indices)


def choices_for(w: Workload) -> list[str]:
    """Values of GATHER_GPU_CHOICES, the default first. Those that do not apply give the same kernels."""
    if w.op in ("take_sum", "take_grad"):
        sums = [f"rows={rows},shuffle={shuffle}" for rows, shuffle in product((2, 4, 8, 16), (0, 1))]
        return ["", *sums, "split=0", "split=1", "scan=0", "scan=1"]
    units = [f"vectors=0,units={units},stream={stream}" for units, stream in product((1, 2, 4, 8), (0, 1))]
    packs = [f"vectors=1,stage={stage},stream={stream}" for stage, stream in product((0, 1), (0, 1))]
    return ["", *units, *packs, "narrow=0"]


class Library:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.counter = scratch, count()
        self.kept: dict[int, str] = {}  # the name of each one's function

    def add(self, text: str, target: str, choices: str, entry: str = "main") -> int | None:
        """Gives the entry's number, or None if the program cannot be compiled ahead of time."""
        number = next(self.counter)
        stem = self.scratch / f"p{number}"
        flags = [
            f"--target={target}",
            f"--entry={entry}",
            f"--prefix={stem.name}_",
            f"--header={stem}.h",
            f"-o{stem}.o",
        ]
        done = subprocess.run(
            [BUILD / "bin/gather-compile", "-", *flags],
            input=text.encode(),
            capture_output=True,
            check=False,
            env=os.environ | {"GATHER_GPU_CHOICES": choices},
        )
        if done.returncode == 1:
            return None
        done.check_returncode()
        self.kept[number] = entry
        return number

    def add_case(self, case: Path, target: str) -> int | None:
        choices = (case / "choices").read_text() if (case / "choices").exists() else ""
        if not (case / "differentiate").exists():
            return self.add((case / "case.mlir").read_text(), target, choices)
        flag = f"--gather-differentiate={(case / 'differentiate').read_text().strip()}"
        text = subprocess.check_output([BUILD / "bin/gather-opt", flag, case / "case.mlir"], text=True)
        return self.add(text, target, choices, "main_grad")

    def add_workload(self, w: Workload) -> dict[str, int]:
        """An entry for each choice that gives kernels of its own."""
        entries, seen = {}, set()
        for choices in choices_for(w):
            number = self.add(workloads.source(w), "cuda", choices)
            if number is None:
                raise ValueError(f"{w.name} does not compile with the choices '{choices}'")
            kernels = frozenset(re.findall(rb"\.entry [^\0]*", (self.scratch / f"p{number}.o").read_bytes()))
            if kernels in seen:
                del self.kept[number]
            else:
                entries[choices] = number
            seen.add(kernels)
        return entries

    def link(self, path: Path) -> None:
        (self.scratch / "table.c").write_text(
            "".join(f'#include "p{n}.h"\n' for n in self.kept)
            + "static const GatherEntry *(*const ENTRIES[])(void) = {\n"
            + "".join(f"  [{n}] = p{n}_{name}_entry,\n" for n, name in self.kept.items())
            + "};\nconst GatherEntry *bundle_entry(int number) { return ENTRIES[number](); }\n"
        )
        runtime = ["-Wl,--whole-archive", str(BUILD / "lib/libgather_runtime.a"), "-Wl,--no-whole-archive"]
        sources = [self.scratch / "table.c", *(self.scratch / f"p{n}.o" for n in self.kept)]
        subprocess.run(
            [
                "cc",
                "-shared",
                "-fPIC",
                "-s",
                f"-I{HERE}/../../lib/include",
                *sources,
                *runtime,
                "-lpthread",
                "-ldl",
                "-lm",
                "-o",
                path,
            ],
            check=True,
        )


def find_cases(folders: list[Path]) -> dict[str, Path]:
    return {
        str(folder.name / source.parent.relative_to(folder)): source.parent
        for folder in folders
        for source in sorted(folder.rglob("case.mlir"))
        if (source.parent / "error").exists() or (source.parent / "out0.npy").exists()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--cases",
        type=Path,
        nargs="*",
        default=[],
        help="hold folders of case.mlir, inN.npy, and outN.npy or error",
    )
    parser.add_argument("--workloads", type=Path, help="a JSON file, in place of the usual ones")
    parser.add_argument("--scaled-bytes", type=int, default=512 << 20, help="0 for no scaled workloads")
    options = parser.parse_args()
    given = workloads.read(options.workloads) if options.workloads else workloads.standard()
    every = given + ([] if options.workloads else workloads.for_gpus())
    every += [scaled(w, options.scaled_bytes) for w in given if options.scaled_bytes]
    found, cases = find_cases(options.cases), {}
    shutil.rmtree(options.folder / "cases", ignore_errors=True)
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        library = Library(Path(scratch))
        for target in ("cuda", "vulkan"):
            numbers = pool.map(library.add_case, found.values(), [target] * len(found))
            cases[target] = {name: n for name, n in zip(found, numbers, strict=True) if n is not None}
        timed = list(zip(map(asdict, every), pool.map(library.add_workload, every), strict=True))
        library.link(options.folder / "libbundle.so")
    for name in cases["cuda"] | cases["vulkan"]:
        shutil.copytree(found[name], options.folder / "cases" / name, copy_function=shutil.copyfile)
    (options.folder / "contents.json").write_text(json.dumps({"cases": cases, "workloads": timed}))
    for module in (
        "gather_api",
        "gpu_api",
        "gpu_cases",
        "gpu_peers",
        "workloads",
        "contenders",
        "bare",
        "report",
    ):
        shutil.copy(HERE / f"{module}.py", options.folder)
    shutil.copy(HERE / "run_gpu_bundle.py", options.folder / "run.py")
    for target, compiled in cases.items():
        print(
            f"{target}: {len(compiled)} cases, and {len(found) - len(compiled)} that gather-compile refuses"
        )
    print(f"{len(timed)} workloads in {sum(len(entries) for _, entries in timed)} forms")
    print(f"Run: python3 {options.folder}/run.py")


if __name__ == "__main__":
    main()
