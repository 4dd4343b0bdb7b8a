"""Ops whose region computes each element. Each gives a tensor like the one that it reads."""

from elements import ARITHMETIC
from generics import combiner, generic, limit_points


def extraction(p, value, coordinates):
    """Lines that give %y, from a rotated first coordinate. Now and again it is out of range."""
    is_wrong = p.may_fail_checks and p.chance(0.3)
    p.needs_our_lowering |= is_wrong
    p.misleads_upstream |= is_wrong
    shift, size = p.index(p.below(5)), p.index(value.shape[0] + is_wrong)
    at = ", ".join(["%turned", *coordinates[1:]])
    return [
        f"%moved = arith.addi {coordinates[0]}, {shift} : index",
        f"%turned = arith.remui %moved, {size} : index",
        f"%y = tensor.extract {value.name}[{at}] : {value.type}",
    ]


def looked_up(p, value):
    loops = range(len(value.shape))
    body = [f"%i{d} = linalg.index {d} : index" for d in loops] + extraction(
        p, value, [f"%i{d}" for d in loops]
    )
    return generic(p, value.shape, [], (p.empty(value.shape, value.dims, value.element), loops), body)


def block(value, body, result):
    arguments = ", ".join(f"%i{d}: index" for d in range(len(value.shape)))
    return f"{{ ^bb0({arguments}): {' '.join(body)} tensor.yield {result} : {value.element.name} }}"


def generated(p, value):
    limit_points(value.shape)
    region = block(value, extraction(p, value, [f"%i{d}" for d in range(len(value.shape))]), "%y")
    sizes = p.dynamic_sizes(value.shape, value.dims)
    return p.define(value.shape, value.dims, value.element, f"tensor.generate {sizes} {region} : {{}}")


def windowed(p, value):
    """Padded, and then summed over a sliding window, as a convolution is."""
    rank, element = len(value.shape), value.element
    along, width, dilation = p.below(rank), p.pick([1, 2, 3]), p.pick([1, 1, 2])
    added = (width - 1) * dilation
    before = p.below(added + 1)
    low, high = ([amount * (d == along) for d in range(rank)] for amount in (before, added - before))
    shape = [size + added * (d == along) for d, size in enumerate(value.shape)]
    dims = ["?" if dim == "?" else size for dim, size in zip(value.dims, shape, strict=True)]
    padding = p.scalar(f"arith.constant 1{'.0' * element.is_float} : {element.name}")
    text = f"tensor.pad {value.name} low{low} high{high} {block(value, [], padding)} : {value.type} to {{}}"
    padded, window = p.define(shape, dims, element, text), p.plain(p.operand(element, (width,)))
    positions = [f"d{d} + d{rank} * {dilation}" if d == along else d for d in range(rank)]
    body = [
        f"%m = {combiner(p, element)} %x0, %x1 : {element.name}",
        f"%y = {combiner(p, element)} %start, %m : {element.name}",
    ]
    return generic(
        p, (*value.shape, width), [(padded, positions), (window, [rank])], (value, range(rank)), body, [rank]
    )


def normalised(p, value):
    p.adds = p.needs_our_lowering = True
    limit_points(value.shape)
    empty = p.empty(value.shape, value.dims, value.element)
    text = f"linalg.softmax dimension({p.below(len(value.shape))}) ins({value.name} : {{}}) outs({empty.name} : {{}}) -> {{}}"
    return p.define(value.shape, value.dims, value.element, text)


def structured(p, value):
    p.is_for_cpu_only = True
    forms = [looked_up, generated]
    if value.element in ARITHMETIC:
        forms += [windowed] * 2 + [normalised] * value.element.is_float
    return p.pick(forms)(p, value)
