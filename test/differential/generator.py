"""Makes a random valid program, and inputs for it, from a seed."""

import control
import fusions
import numpy as np
from elements import ALL, ARITHMETIC, UNQUANTISED
from embeddings import quantised, updates
from followers import upstream
from gathers import bag, gather
from layouts import scattered
from program import Program, Unfit
from tables import table


def chain(p):
    """Gathers of gathers, with upstream's ops between them."""
    value = p.operand(p.pick(ALL), p.sizes(p.random.integers(1, 5)))
    for step in range(p.pick([1, 1, 1, 2, 2, 3])):
        if step and p.chance(0.4):
            value = upstream(p, value)
        if not value.shape:
            break
        value = gather(p, value)
    p.results.append(upstream(p, value) if p.chance(0.4) else value)


def computed_table(p):
    """Gathers that share a view or a computed table, which may be far larger or smaller than what they read."""
    element = p.pick(ARITHMETIC if p.chance(0.5) else UNQUANTISED)
    rank, balance = p.pick([1, 2, 2, 2, 3]), p.pick(["even", "even", "large table", "small table"])
    if balance != "even":
        p.is_large, p.constant_share = False, 0
    shape = p.sizes(rank)
    if balance == "large table":
        shape = (p.pick([257, 1000, 4096]), *shape[1:])
    data = table(p, element, shape, p.pick([1, 1, 2, 2, 3]))
    p.is_large |= balance == "small table"
    for _ in range(p.pick([1, 1, 1, 2, 3])):
        p.results.append(bag(p, data) if p.chance(0.25) else gather(p, data))


def fused(p):
    p.bad_share = p.pick([0, 0.1, 0.8])
    p.results.append(fusions.elementwise(p) if p.chance(0.6) else fusions.contraction(p))


def controlled(p):
    p.may_fail_checks = p.chance(0.3)
    element = p.pick(ARITHMETIC if p.chance(0.6) else UNQUANTISED)
    value = p.plain(p.operand(element, p.sizes(p.pick([1, 2, 2, 3]))))
    if 0 not in value.shape[1:] and p.chance(0.25):
        value = control.tiled_take(p, value)
    else:
        value = p.pick([control.nested] * 4 + [control.steps])(p, value, p.index(p.below(3)), 2)
    p.results.append(gather(p, value) if p.chance(0.2) else value)


# Their number is odd, since the seed also chooses one of four processors.
FORMS = [
    chain,
    computed_table,
    chain,
    fused,
    computed_table,
    chain,
    fused,
    controlled,
    controlled,
    quantised,
    updates,
]


def generate(seed):
    attempt = 0
    while True:
        p = Program(seed, attempt)
        # By the seed, or the forms that are seldom too large would crowd out the others.
        form = FORMS[seed % len(FORMS)]
        try:
            form(p)
        except Unfit:
            attempt += 1
            continue
        share = p.pick([0, 0, 0.5, 1])
        p.views = [scattered(p, array) if p.chance(share) else array for array in p.inputs]
        return p


def gpu_choices(seed):
    """For GATHER_GPU_CHOICES. The programs are small, so most strategies must be asked for."""
    every = [
        "",
        "vectors=1,stage=0,stream=1,scan=0,rows=2",
        "vectors=1,stage=1,units=2,split=1,scan=0,rows=1",
        "narrow=0,units=4,split=1,rows=4",
        "scan=0,shuffle=0,units=1",
    ]
    return every[seed % len(every)]


def cpu_tuning(seed):
    """A tuning file. For every other program it is empty, and otherwise it makes about half the choices."""
    every = dict.fromkeys(("stream", "gather", "prefetch", "sweep", "permute"), (0, 1))
    every |= {"distance": (4, 128), "threads": (1, 2), "grain": (12, 192), "vector": (16, 32, 64)}
    random = np.random.default_rng(seed)
    share = random.choice([0, 0.5])
    made = [f"{name} = {random.choice(values)}" for name, values in every.items() if random.random() < share]
    return f"{{version = 1, functions = {{p{seed} = {{{', '.join(made)}}}}}}}\n"
