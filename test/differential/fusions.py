"""Gathers that flow into elementwise ops, reductions and contractions."""

from elements import ARITHMETIC, F32, NAMED
from generics import combined, generic, limit_points, mapped
from shaped_gathers import gathered
from tables import filled, table

# For each op, the loops that its two operands and its result follow.
CONTRACTIONS = {
    "matmul": ([0, 2], [2, 1], [0, 1]),
    "batch_matmul": ([0, 1, 3], [0, 3, 2], [0, 1, 2]),
    "matvec": ([0, 1], [1], [0]),
    "vecmat": ([1], [1, 0], [0]),
    "dot": ([0], [0], []),
    "generic": ([0, 2], [1, 0, 2], [0, 1]),
}


def gatherer(p, share=1.0):
    """Makes tensors of any shape, that share of them by gathering."""
    shared = []

    def data(element, shape):
        return table(p, element, shape, p.pick([1, 2])) if p.chance(0.15) else p.operand(element, shape)

    def source(element, shape):
        return (
            gathered(p, element, shape, data, shared)
            if p.chance(share)
            else p.plain(p.operand(element, shape))
        )

    return source


def extents(p, count):
    sizes = list(p.sizes(count))
    if p.chance(0.05):
        sizes[p.below(count)] = 0
    return tuple(sizes)


def start(p, element, shape):
    if p.chance(0.3):
        return p.plain(p.operand(element, shape))
    if p.chance(0.3):
        return filled(p, element, shape, None)
    return p.derive([], shape, shape, element, f"arith.constant dense<0{'.0' * element.is_float}> : {{}}")


def reduced(p, value):
    element, rank = value.element, len(value.shape)
    summed = p.some_of(rank, 0.3) or [max(rank - 2, 0)]
    kept = [d for d in range(rank) if d not in summed]
    first = p.with_dims(start(p, element, tuple(value.shape[d] for d in kept)), [value.dims[d] for d in kept])
    op = p.pick(["addf"] * 4 + ["maximumf"] if element.is_float else ["addi"] * 4 + ["maxsi"])
    # LLVM's own maximum of two zeros may have the wrong sign.
    p.needs_our_lowering |= op == "maximumf"
    if p.chance(0.3):
        body = [f"%y = arith.{op} %start, %x0 : {element.name}"]
        return generic(p, value.shape, [(value, range(rank))], (first, kept), body, summed)
    limit_points(value.shape)
    text = f"linalg.reduce {{ arith.{op} }} ins({value.name} : {value.type}) outs({first.name} : {{}}) dimensions = {summed}"
    return p.derive([value], first.shape, first.dims, element, text)


def elementwise(p):
    """As word, position and type embeddings are added, or rows of i8 scaled and summed."""
    element, shape, source = (
        p.pick([F32] * 4 + ARITHMETIC),
        extents(p, p.pick([1, 2, 3, 3, 3])),
        gatherer(p, 0.85),
    )
    value = (
        mapped(p, element, shape, p.pick([2, 2, 3]), source)
        if p.chance(0.6)
        else combined(p, source(element, shape), source(element, shape))
    )
    for _ in range(p.pick([0, 0, 1, 2])):
        value = combined(p, value, source(element, shape)) if p.chance(0.6) else rescaled(p, value, source)
    return reduced(p, value) if p.chance(0.5) else value


def rescaled(p, value, source):
    element, rank = value.element, len(value.shape)
    loops = p.some_of(rank)
    scale = source(element, tuple(value.shape[d] for d in loops))
    body = [f"%y = arith.mul{'f' if element.is_float else 'i'} %x0, %x1 : {element.name}"]
    empty = p.empty(value.shape, value.dims, element)
    return generic(p, value.shape, [(value, range(rank)), (scale, loops)], (empty, range(rank)), body)


def contraction(p):
    p.adds = True
    name, element = p.pick(["matmul", "generic", *CONTRACTIONS]), p.pick([F32] * 3 + ARITHMETIC)
    *followed, kept = CONTRACTIONS[name]
    sizes = extents(p, max(followed[0] + followed[1]) + 1)
    limit_points(sizes)
    narrower = {"f32": ["f16", "bf16"], "i32": ["i8"]}.get(element.name) if name != "generic" else None
    stored = NAMED[p.pick(narrower)] if narrower and p.chance(0.3) else element
    shares = p.pick([(1, 0), (0, 1), (1, 1)])
    left, right = (
        gatherer(p, share)(stored, tuple(sizes[d] for d in loops))
        for share, loops in zip(shares, followed, strict=True)
    )
    first = start(p, element, tuple(sizes[d] for d in kept))
    if name == "generic":
        kind = f"{'f' if element.is_float else 'i'}"
        body = [
            f"%m = arith.mul{kind} %x0, %x1 : {element.name}",
            f"%y = arith.add{kind} %start, %m : {element.name}",
        ]
        return generic(p, sizes, [(left, followed[0]), (right, followed[1])], (first, kept), body, [2])
    p.keep_unless_read([left, right], sizes)
    text = f"linalg.{name} ins({left.name}, {right.name} : {left.type}, {right.type}) outs({first.name} : {{}}) -> {{}}"
    return p.define(first.shape, first.dims, element, text)
