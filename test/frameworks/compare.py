"""Puts seeded random cases to the real frameworks and to our import of each, forward and gradient."""

import argparse
import os
import subprocess
import sys
from collections import Counter

import numpy as np
from frameworks import FRAMEWORKS
from gather_api import GatherError, Module
from helpers import tool


# docs/frameworks.md lists the differences that these two functions know.
def crashes(row, case):
    has_one_batch = case.batch_dims > 0 and set(case.data.shape[: case.batch_dims]) == {1}
    return row == "openvino Gather-8" and has_one_batch


def documented_difference(row, case, step):
    if step == "gradient" and row == "tensorflow GatherNd" and case.indices.ndim == 1:
        return "known fault in its gradient for one tuple"
    if step == "gradient" and row == "paddle gather" and case.indices.ndim == 0 and case.axis != 0:
        return "known fault in its gradient for a scalar index"
    return None


def attempt(action, refusal):
    try:
        return np.asarray(action())
    except refusal as error:
        return f"an error: {str(error)[:150]!r}"


def agree(ours, theirs):
    if isinstance(ours, str) or isinstance(theirs, str):
        return type(ours) is type(theirs)
    return ours.shape == theirs.shape and np.array_equal(ours, theirs)


def outcomes(case, text, forward, convert, gradient, random):
    inputs = [case.data, case.indices, *case.more]
    ours = attempt(lambda: Module(text).function(examples=inputs)(*inputs)[0], GatherError)
    theirs = attempt(lambda: forward(convert(case.data)), Exception)
    yield "forward", ours, theirs
    if gradient and not isinstance(ours, str) and agree(ours, theirs):
        grad = np.array(random.integers(-9, 10, ours.shape), "f4")
        module = Module(tool("gather-opt", "--gather-import", "--gather-differentiate", given=text))
        (ours,) = module.function(entry="main_grad", examples=[*inputs, grad])(*inputs, grad)
        yield "gradient", ours, attempt(lambda: gradient(forward, case.data, grad), Exception)


def compare(name, count):
    rows, convert, gradient = FRAMEWORKS[name]()
    failed = 0
    for op, draw in rows.items():
        counts = Counter()
        for seed in range(count):
            random = np.random.default_rng(seed)
            case, text, forward = draw(random)
            if crashes(f"{name} {op}", case):
                counts["skipped, since it would crash"] += 1
                continue
            for step, ours, theirs in outcomes(case, text, forward, convert, gradient, random):
                verdict = (
                    f"{step} agrees"
                    if agree(ours, theirs)
                    else documented_difference(f"{name} {op}", case, step)
                )
                counts[verdict or "FAILED"] += 1
                if not verdict:
                    print(f"FAIL {name} {op} seed {seed}, {step}, {case.kind} {case.indices.tolist()}")
                    print(f"{text}ours: {ours}\ntheirs: {theirs}")
        print(
            f"{name} {op}:", ", ".join(f"{verdict} {n}" for verdict, n in sorted(counts.items())), flush=True
        )
        failed += counts["FAILED"]
    return failed


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--framework", choices=FRAMEWORKS)
parser.add_argument("--count", type=int, default=200, help="cases for each op")
options = parser.parse_args()
if options.framework:
    sys.exit(compare(options.framework, options.count) > 0)
# Several of them cannot share a process. CI keeps OpenVINO from sending usage reports.
command, environment = [sys.executable, __file__, f"--count={options.count}"], os.environ | {"CI": "true"}
failures = [
    name for name in FRAMEWORKS if subprocess.call([*command, f"--framework={name}"], env=environment)
]
print(f"frameworks: {len(FRAMEWORKS) - len(failures)} passed, {len(failures)} failed", *failures)
sys.exit(bool(failures))
