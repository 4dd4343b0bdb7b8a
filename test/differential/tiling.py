"""Has upstream's transform dialect tile a program's forward gathers."""

import re

import numpy as np

FORWARD = re.compile(
    r"^( *%\w+ = gather\.(?:take|elements|nd|windows|bag) .*?)( : \((.*)\) -> (.*))$", re.MULTILINE
)
HANDLE = "!transform.any_op"
# Upstream's own slices of a tensor with a static size of 0 do not verify.
EMPTY = "[<x]0x"


def tiling_op(random, rank, may_fuse):
    sizes = [int(random.choice([0, 1, 2, 3, 8])) for _ in range(rank)]
    sizes[random.integers(rank)] = int(random.choice([1, 2, 3, 16]))
    loops = np.count_nonzero(sizes)
    name, clause, handles = [
        ("tile_using_forall", "tile_sizes", 2),
        ("tile_using_forall", "num_threads", 2),
        ("tile_using_for", "tile_sizes", 1 + loops),
        ("fuse", "tile_sizes", 1 + loops),
    ][random.integers(3 + may_fuse)]
    return (
        handles,
        f"transform.structured.{name} {{}} {clause} {sizes} : ({HANDLE}) -> ({', '.join([HANDLE] * handles)})",
    )


def with_schedule(text, seed, may_fuse=False):
    """Gives the functions with the ops named, and the lines that tile those.

    Fusing a gather's producers into its tiles may skip their errors.
    """
    random, steps = np.random.default_rng(seed), []
    may_fuse = may_fuse and not re.search(EMPTY, text)

    def name(found):
        types = found[3] + found[4]
        rank = len(re.match(r"tensor<((?:[\d?]+x)*)", found[4])[1].split("x")) - 1
        if rank == 0 or re.search(rf"tensor<\*|quant|{EMPTY}", types) or "bounds" in found[4]:
            return found[0]
        label = f"tile_{seed}_{len(steps)}"
        handles, op = tiling_op(random, rank, may_fuse and not steps)
        steps.append(
            f"%{label} = transform.structured.match attributes {{{label}}} in %root : ({HANDLE}) -> {HANDLE}\n"
            f"%{label}_parts:{handles} = {op.format('%' + label)}\n"
        )
        return f"{found[1]} {{{label}}}{found[2]}"

    return FORWARD.sub(name, text), "".join(steps)


def module(functions, steps):
    functions, _, resources = functions.partition("{-#")
    return (
        f"module attributes {{transform.with_named_sequence}} {{\n{functions}"
        f"transform.named_sequence @__transform_main(%root: {HANDLE} {{transform.readonly}}) {{\n"
        f"{steps}transform.yield\n}}\n}}\n" + ("{-#" + resources if resources else "")
    )


def without_schedule(text):
    return re.sub(r"  transform\.named_sequence.*?\n  }\n", "", text, flags=re.DOTALL)
