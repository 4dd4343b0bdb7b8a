"""Writes a folder that checks and times the CUDA path on a machine with no MLIR or LLVM."""

import argparse
import json
import shutil
import subprocess
import tempfile
from dataclasses import asdict, replace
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


class Library:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.count = 0

    def add(self, text: bytes) -> int | None:
        """Gives the entry's number, or None if the program cannot be compiled ahead of time."""
        stem = self.scratch / f"p{self.count}"
        flags = [
            "--target=cuda",
            "--entry=main",
            f"--prefix={stem.name}_",
            f"--header={stem}.h",
            f"-o{stem}.o",
        ]
        done = subprocess.run(
            [BUILD / "bin/gather-compile", "-", *flags], input=text, capture_output=True, check=False
        )
        if done.returncode == 1:
            return None
        done.check_returncode()
        self.count += 1
        return self.count - 1

    def link(self, path: Path) -> None:
        numbers = range(self.count)
        (self.scratch / "table.c").write_text(
            "".join(f'#include "p{n}.h"\n' for n in numbers)
            + f"static const GatherEntry *(*const ENTRIES[])(void) = {{{', '.join(f'p{n}_main_entry' for n in numbers)}}};\n"
            + "const GatherEntry *bundle_entry(int number) { return ENTRIES[number](); }\n"
        )
        runtime = ["-Wl,--whole-archive", str(BUILD / "lib/libgather_runtime.a"), "-Wl,--no-whole-archive"]
        sources = [self.scratch / "table.c", *self.scratch.glob("*.o")]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--cases", type=Path, help="holds folders of case.mlir, inN.npy, and outN.npy or error"
    )
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.json")
    parser.add_argument("--scaled-bytes", type=int, default=512 << 20)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    given = workloads.read(options.workloads)
    sources = sorted(options.cases.rglob("case.mlir")) if options.cases else []
    runnable = [
        s.parent for s in sources if (s.parent / "error").exists() or (s.parent / "out0.npy").exists()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        library, cases = Library(Path(scratch)), {}
        for case in runnable:
            if (number := library.add((case / "case.mlir").read_bytes())) is not None:
                name = case.relative_to(options.cases)
                shutil.copytree(
                    case, options.folder / "cases" / name, dirs_exist_ok=True, copy_function=shutil.copyfile
                )
                cases[str(name)] = number
        every = given + [scaled(w, options.scaled_bytes) for w in given]
        timed = [(asdict(w), library.add(workloads.source(w).encode())) for w in every]
        library.link(options.folder / "libbundle.so")
    (options.folder / "contents.json").write_text(json.dumps({"cases": cases, "workloads": timed}))
    for module in ("gather_api.py", "workloads.py", "contenders.py", "report.py"):
        shutil.copy(HERE / module, options.folder)
    shutil.copy(HERE / "run_gpu_bundle.py", options.folder / "run.py")
    print(f"{options.folder}: {len(cases)} cases and {len(timed)} workloads. Run: python3 run.py")
    print(
        f"Left out: {len(runnable) - len(cases)} cases that gather-compile refuses, as unranked or invalid."
    )


if __name__ == "__main__":
    main()
