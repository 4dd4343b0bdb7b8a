"""Runs each arithmetic op of the table on edge values, for each type and in each form, beside the reference.

Usage: sweep.py BACKEND [CPU] [--every N]. Where the reference lacks an op or a type, the tensor form on
a portable CPU stands for it. What the table leaves out for the back end must be refused.
"""

import argparse
import re
import sys
from collections import defaultdict
from itertools import product

import numpy as np
from arithmetic import FORMS, cases, function
from gather_api import GatherError, Module
from table import TABLE

SCALAR_CALLS = 12
# Vulkan lets a driver flush subnormal numbers in these, and divide less exactly.
ROUNDED = {"addf", "subf", "mulf", "divf", "extf", "truncf", "add", "sub", "mul"}
DIVISION_ULPS = 3


def takes(backend, case, form="tensor"):
    if form == "scalar" and backend != "reference":
        backend = "cpu"
    elif backend not in ("cpu", "reference") and len(case.results) > 1:
        return False
    classes = TABLE[case.op].classes[backend]
    return bool(classes) and all(
        each.kind in classes or each.name in ("i1", "index") for each in case.operands + case.results
    )


def inputs_for(operands):
    """Every pair of edges. Further operands and imaginary parts run through theirs at another pace."""
    edges = [each.edges() for each in operands]
    pairs = list(product(*edges[:2])) if operands else [()] * 3
    arrays = []
    for i, each in enumerate(operands):
        reals = [pair[i] if i < 2 else edges[i][k * 5 % len(edges[i])] for k, pair in enumerate(pairs)]
        others = [edges[i][(k * (3 + 4 * i) + k // 7) % len(edges[i])] for k in range(len(pairs))]
        arrays.append(
            each.array([p for parts in zip(reals, others, strict=True) for p in parts[: each.parts]])
        )
    return arrays, len(pairs)


def run(batch, form, backend, cpu, arrays, count):
    """Gives each case's results, and the positions that they are for."""
    compiled = Module(function(batch, form)).function(backend, cpu=cpu)
    types = [each for case in batch for each in case.results]
    outs = [each.array([0] * each.parts * count) for each in types]
    positions = np.arange(count)
    if form == "scalar":
        positions = np.unique(np.linspace(0, count - 1, SCALAR_CALLS).astype(int))
        for at in positions:
            compiled(*(a[at, ...] for a in arrays), np.array(count), out=[out[at, ...] for out in outs])
    else:
        compiled(*arrays, np.array(count), out=outs)
    results = iter(outs)
    return {case: [next(results) for _ in case.results] for case in batch}, positions


def is_tiny(element, array):
    """For each element, whether a part is subnormal as the f32 or f64 that it is computed in."""
    magnitude = element.magnitude(element.read(array))
    tiny = (magnitude > 0) & (magnitude <= 1 << element.mantissa) & (element.exponent >= 8)
    return tiny.reshape(-1, element.parts).any(1)


def differences(case, which, arrays, expected, found, backend):
    element = case.results[which]
    want, got = element.read(expected), element.read(found)
    same = want == got
    if not case.keeps_bits:
        same |= element.is_nan(want) & element.is_nan(got)
    if backend == "vulkan" and case.op == "arith.divf" and element.kind == "float":
        same |= np.maximum(want, got) - np.minimum(want, got) <= DIVISION_ULPS
    same = same.reshape(-1, element.parts).all(1)
    if backend == "vulkan" and case.op.split(".")[1] in ROUNDED:
        for each, array in [*zip(case.operands, arrays, strict=True), (element, expected)]:
            same |= is_tiny(each, array)
    return ~same


def show(element, array, at):
    return ",".join(hex(int(part)) for part in element.read(array[at : at + 1]))


def expectations(batch, arrays, count):
    expected = {}
    for is_checked, is_on_tensors in product((True, False), repeat=2):
        chosen = [
            c for c in batch if takes("reference", c) == is_checked and c.is_on_tensors == is_on_tensors
        ]
        backend, cpu = ("reference", "") if is_checked else ("cpu", "portable")
        if chosen:
            expected |= run(chosen, "tensor" if is_on_tensors else "body", backend, cpu, arrays, count)[0]
    return expected


def compare(batch, form, options, arrays, count, expected):
    """Yields a problem, or None, for each case."""
    try:
        found, positions = run(batch, form, options.backend, options.cpu, arrays, count)
    except GatherError as error:
        if len(batch) == 1:
            yield f"{batch[0]} as a {form}: {error}"
        for half in (batch[::2], batch[1::2]) if len(batch) > 1 else ():
            yield from compare(half, form, options, arrays, count, expected)
        return
    for case in batch:
        problem = None
        for i, element in enumerate(case.results):
            want, got = expected[case][i], found[case][i]
            wrong = positions[differences(case, i, arrays, want, got, options.backend)[positions]]
            for at in wrong[:1]:
                given = [show(each, array, at) for each, array in zip(case.operands, arrays, strict=True)]
                problem = (
                    f"{case} as a {form}: {' '.join(given)} gives {show(element, got, at)},"
                    f" not {show(element, want, at)} ({len(wrong)} differ)"
                )
        yield problem


def refusal(case, backend):
    try:
        compiled = Module(function([case], "body")).function(backend)
        if backend == "reference":
            run([case], "body", backend, "", *inputs_for(case.operands))
    except GatherError as error:
        is_clear = re.match(
            rf"source:\d+:\d+: '({re.escape(case.op)}|linalg.generic)' op cannot be", str(error)
        )
        return None if is_clear else f"{case} is refused unclearly: {error}"
    return f"{case} is not in the table, but {compiled and 'is taken'}"


def sweep(options):
    everything = [
        case
        for row in TABLE.values()
        if row.is_arithmetic and re.search(options.only, row.name)
        for case in cases(row.name)
    ]
    batches, refused = defaultdict(list), {}
    sample = everything[:: options.every]
    if options.each_op:
        sampled = {case.op for case in sample}
        sample += {case.op: case for case in everything if case.op not in sampled}.values()
    for case in sample:
        if takes("cpu", case):
            batches[case.operands].append(case)
        if not takes(options.backend, case):
            refused[case.op, max(each.kind for each in case.operands + case.results)] = case
    for operands, batch in batches.items():
        arrays, count = inputs_for(operands)
        expected = expectations(batch, arrays, count)
        for form in list(FORMS)[: 4 if options.backend == "cpu" else 3]:
            chosen = [
                c for c in batch if takes(options.backend, c, form) and (form != "tensor" or c.is_on_tensors)
            ]
            if chosen:
                yield from compare(chosen, form, options, arrays, count, expected)
    for case in refused.values():
        yield refusal(case, options.backend)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("cpu", nargs="?", default="")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth case")
    parser.add_argument("--each-op", action="store_true", help="and one case of each op that this misses")
    parser.add_argument("--only", default="", help="a regular expression for the ops' names")
    outcomes = list(sweep(parser.parse_args()))
    problems = [problem for problem in outcomes if problem]
    print(*problems, f"{len(outcomes)} cases, {len(problems)} wrong", sep="\n")
    return bool(problems) or not outcomes


if __name__ == "__main__":
    sys.exit(main())
