"""Has each real producer write whole programs, and runs them beside it on every back end."""

import argparse
import importlib
import subprocess
import sys

from program import available_backends

PRODUCERS = ["jax", "torch", "onnx", "tensorflow"]


def check(producer, count):
    backends, passed, failed = available_backends(), 0, 0
    for program in importlib.import_module(f"{producer}_programs").programs(count):
        problem = next(program.problems(backends), None)
        if problem:
            print(f"FAIL {producer}, {program.name}: {problem[:6000]}", flush=True)
        passed, failed = passed + (not problem), failed + bool(problem)
    print(f"{producer} programs: {passed} passed, {failed} failed")
    return failed > 0 or passed == 0


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--producer", choices=PRODUCERS)
parser.add_argument("--count", type=int, default=100, help="random programs, beside the fixed ones")
options = parser.parse_args()
if options.producer:
    sys.exit(check(options.producer, options.count))
# Each brings its own MLIR, so they cannot share a process.
command = [sys.executable, __file__, f"--count={options.count}"]
failures = [producer for producer in PRODUCERS if subprocess.call([*command, f"--producer={producer}"])]
sys.exit(bool(failures))
