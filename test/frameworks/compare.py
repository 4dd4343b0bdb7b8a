"""Puts seeded random cases to the real frameworks and to our import of each, forward and gradient."""

import argparse
import subprocess
import sys
from collections import Counter

import numpy as np
from frameworks import FRAMEWORKS
from gather_api import GatherError, Module
from helpers import tool


def documented_difference(row, case, step):
    """docs/frameworks.md lists these."""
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
            for step, ours, theirs in outcomes(case, text, forward, convert, gradient, random):
                verdict = (
                    f"{step} agrees"
                    if agree(ours, theirs)
                    else documented_difference(f"{name} {op}", case, step)
                )
                counts[verdict or "FAILED"] += 1
                if not verdict:
                    print(
                        f"FAIL {name} {op} seed {seed}, {step}, {case.kind} {case.indices.tolist()}\n{text}ours: {ours}\ntheirs: {theirs}"
                    )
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
# Several of them cannot share a process.
commands = (
    [sys.executable, __file__, f"--framework={name}", f"--count={options.count}"] for name in FRAMEWORKS
)
sys.exit(any(list(map(subprocess.call, commands))))
