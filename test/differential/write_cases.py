"""Writes random programs, with what the reference makes of them, as cases for the GPU bundle."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from differential import outcome
from gather_api import Module
from generator import generate, gpu_choices


def write(program, folder):
    """False if a GPU may refuse it, or if NumPy could not judge its rounding."""
    rounded = [value.element for value in program.results if program.adds and value.element.is_float]
    if program.has_open_rank or program.is_for_cpu_only or program.has_bad_shape:
        return False
    if any("*" in value.type for value in program.arguments):
        return False
    if any(np.dtype(element.dtype).kind not in "fc" for element in rounded):
        return False
    text = program.text.replace(f"@p{program.seed}(", "@main(")
    expected = outcome(lambda: Module(text).function("reference")(*program.inputs))
    folder.mkdir(parents=True)
    (folder / "case.mlir").write_text(text)
    (folder / "choices").write_text(gpu_choices(program.seed))
    if rounded:
        (folder / "rounds").touch()
    for i, array in enumerate(program.inputs):
        np.save(folder / f"in{i}.npy", array)
    if isinstance(expected, str):
        (folder / "error").write_text(expected)
        return True
    for i, array in enumerate(expected):
        np.save(folder / f"out{i}.npy", array)
    return True


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="its seed_N folders are replaced")
parser.add_argument("--count", type=int, default=200)
options = parser.parse_args()
for old in options.folder.glob("seed_*"):
    shutil.rmtree(old)
seed = written = 0
while written < options.count:
    written += write(generate(seed), options.folder / f"seed_{seed}")
    seed += 1
