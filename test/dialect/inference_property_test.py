# RUN: %python %s
"""An inferred shape is exactly the hull of the results over all valid concrete shapes: sound, and tight."""

import ctypes as c
import random
from itertools import product

from gather_api import GatherError, call, struct

Shape = struct(rank=c.c_int, low=c.c_int64 * 32, high=c.c_int64 * 32)
OpInfo = struct(
    name=c.c_char_p,
    axis=c.c_int64,
    batch_dims=c.c_int64,
    wrap_negative=c.c_bool,
    out_of_range=c.c_int,
    reduction=c.c_int,
    has_offsets=c.c_bool,
    has_weights=c.c_bool,
)


# The manual's shape rules, on concrete shapes. Each gives the possible results.
def take(data, indices, axis, b):
    r, q = len(data), len(indices)
    if -r <= axis < r and -q <= b <= q:
        axis, b = axis % r, b + q if b < 0 else b
        if b <= axis and data[:b] == indices[:b]:
            yield data[:axis] + indices[b:] + data[axis + 1 :]


def dynamic_take(data, indices, _, b):
    for axis in range(len(data)):
        yield from take(data, indices, axis, b)


def elements(data, indices, axis, _):
    r = len(data)
    if r == len(indices) and -r <= axis < r and all(indices[d] <= data[d] for d in range(r) if d != axis % r):
        yield indices


def nd(data, indices, _, b):
    if 0 <= b < len(indices) and b + indices[-1] <= len(data) and data[:b] == indices[:b]:
        yield indices[:-1] + data[b + indices[-1] :]


def bag(data, indices, _axis, _b):
    if data and len(indices) == 2:
        yield indices[:1] + data[1:]


def partial_shape(rank):
    return [tuple(sorted((random.randint(0, 3), random.randint(0, 3)))) for _ in range(rank)]


def concrete(shape):
    return product(*(range(low, high + 1) for low, high in shape))


def hull(shapes):
    if len({len(shape) for shape in shapes}) != 1:
        return "unranked" if shapes else "invalid"
    return [(min(sizes), max(sizes)) for sizes in zip(*shapes, strict=True)]


def infer(name, axis, b, operands):
    shapes = [Shape(len(s), tuple(low for low, _ in s), tuple(high for _, high in s)) for s in operands]
    op, found = OpInfo(f"gather.{name}".encode(), axis, b), (Shape * 2)()
    try:
        call("op_infer", c.byref(op), len(shapes), (Shape * len(shapes))(*shapes), found)
    except GatherError:
        return "invalid"
    return (
        "unranked"
        if found[0].rank < 0
        else list(zip(found[0].low, found[0].high, strict=True))[: found[0].rank]
    )


def fits(sizes, shape):
    return len(sizes) == len(shape) and all(
        low <= n <= high for n, (low, high) in zip(sizes, shape, strict=True)
    )


random.seed(2)
valid = 0
for _ in range(6000):
    rule = random.choice([take, dynamic_take, elements, nd, bag])
    data, indices = partial_shape(random.randint(0, 3)), partial_shape(random.randint(0, 3))
    axis = random.randint(-3, 2) if rule in (take, elements) else 0
    b = random.choice([0, 0, 1, 2, -1]) if rule in (take, dynamic_take, nd) else 0
    operands = [data, indices] + [[]] * (rule is dynamic_take)
    pairs = [(d, result) for d in concrete(data) for i in concrete(indices) for result in rule(d, i, axis, b)]
    checks = [(rule.__name__, operands, hull([result for _, result in pairs]))]
    if pairs and rule is not bag:
        valid += 1
        grad = [(max(n - random.randint(0, 1), 0), n + random.randint(0, 1)) for n in random.choice(pairs)[1]]
        checks.append(
            (rule.__name__ + "_grad", [grad, *operands], hull([d for d, r in pairs if fits(r, grad)]))
        )
    for name, given, expected in checks:
        found = infer(name, axis, b, given)
        assert found == expected, f"{name} axis {axis} batch_dims {b} of {given}: {found}, not {expected}"
assert valid > 1000, valid
