"""Views and computed tensors of a given shape. Each producer asks `source(element, shape)` for its operands."""

from itertools import pairwise
from math import prod

from elements import ARITHMETIC, random_elements
from generics import combined, conversion_to, mapped
from shaped_gathers import gathered


def listed(p, numbers, is_dynamic):
    entries = [p.index(number) if is_dynamic(i) else str(number) for i, number in enumerate(numbers)]
    return f"[{', '.join(entries)}]"


def sliced(p, element, shape, source):
    sizes, dims = list(shape), p.some_dims(shape)
    written = list(dims)
    for _ in range(p.pick([0, 0, 0, 1, 2]) if shape else 1):
        at = p.below(len(sizes) + 1)
        sizes.insert(at, 1)
        written.insert(at, "1")
    # Upstream may take the wrong dimension for the one that was dropped.
    if len(sizes) > len(shape) and 1 in shape:
        p.misleads_upstream = p.needs_our_lowering = True
    steps = [p.pick([1, 1, 1, 1, 1, 2, 3, 0, -1]) if size else 1 for size in sizes]
    # It writes a reader's result over such a slice, whose elements then share memory.
    p.needs_our_lowering |= 0 in steps
    reaches = [max(size - 1, 0) * step for size, step in zip(sizes, steps, strict=True)]
    offsets = [p.pick([0, 0, 1, 3]) - min(reach, 0) for reach in reaches]
    whole = [at + max(reach, 0) + p.pick([1, 1, 2, 5]) for at, reach in zip(offsets, reaches, strict=True)]
    large = source(element, tuple(whole))
    p.results += [large] * large.is_result
    is_wrong = 0 not in sizes and p.chance(0.03)
    if is_wrong:
        p.has_bad_shape = p.misleads_upstream = True
        rest = "".join(f", {offset}" for offset in offsets[1:])
        start = f"[{p.passed_index(p.pick([-1, whole[0] - max(reaches[0], 0)]))}{rest}]"
    else:
        start = listed(p, offsets, lambda _: p.chance(p.dynamic_share / 2))
    window = listed(p, sizes, lambda d: written[d] == "?") + listed(p, steps, lambda _: p.chance(0.05))
    text = f"tensor.extract_slice {large.name}{start}{window} : {large.type} to {{}}"
    return p.define(shape, dims, element, text, is_wrong)


def transposed(p, element, shape, source):
    order = p.random.permutation(len(shape)).tolist()
    value = source(element, tuple(shape[order.index(d)] for d in range(len(shape))))
    empty = p.empty(shape, [value.dims[d] for d in order], element)
    text = (
        f"linalg.transpose ins({value.name} : {value.type}) outs({empty.name} : {{}}) permutation = {order}"
    )
    return p.derive([value], shape, empty.dims, element, text)


def factors(p, size):
    first = p.pick([d for d in (1, 2, 3, 4, 5, 7, 8, size) if d and size % d == 0])
    return p.pick([[size], [first, size // first], [size // first, first]])


def collapsed(p, element, shape, source):
    parts = [factors(p, size) for size in shape]
    value = source(element, tuple(size for part in parts for size in part))
    ends = [sum(map(len, parts[:d])) for d in range(len(parts) + 1)]
    groups = [list(range(*pair)) for pair in pairwise(ends)]
    dims = [
        "?" if "?" in value.dims[group[0] : group[-1] + 1] else size
        for group, size in zip(groups, shape, strict=True)
    ]
    return p.derive(
        [value], shape, dims, element, f"tensor.collapse_shape {value.name} {groups} : {value.type} into {{}}"
    )


def expanded(p, element, shape, source):
    ends = sorted({0, *p.some_of(len(shape)), len(shape)})
    groups = [list(range(*pair)) for pair in pairwise(ends)]
    value = source(element, tuple(prod(shape[d] for d in group) for group in groups))
    dims = list(shape)
    for group, dim in zip(groups, value.dims, strict=True):
        for d in [p.pick(group), p.pick(group)] * (dim == "?"):
            dims[d] = "?"
        # Upstream's lowering crashes on two in a group.
        p.needs_our_lowering |= [dims[d] for d in group].count("?") > 1
    sizes = listed(p, shape, lambda d: dims[d] == "?")
    text = f"tensor.expand_shape {value.name} {groups} output_shape {sizes} : {value.type} into {{}}"
    return p.derive([value], shape, dims, element, text)


def reshaped(p, element, shape, source):
    value = source(element, tuple(factors(p, prod(shape))))
    sizes_type = f"tensor<{len(shape)}xindex>"
    if p.chance(0.5):
        sizes = p.scalar(f"arith.constant dense<{list(shape)}> : {sizes_type}")
    else:
        sizes = p.scalar(f"tensor.from_elements {', '.join(map(p.index, shape))} : {sizes_type}")
    text = f"tensor.reshape {value.name}({sizes}) : ({value.type}, {sizes_type}) -> {{}}"
    return p.derive([value], shape, p.some_dims(shape), element, text)


def cast(p, element, shape, source):
    return p.with_dims(source(element, shape), [p.pick(["?", size]) for size in shape])


def broadcast(p, element, shape, source):
    added = p.some_of(len(shape)) or [p.below(len(shape))]
    kept = [d for d in range(len(shape)) if d not in added]
    value, dims = source(element, tuple(shape[d] for d in kept)), p.some_dims(shape)
    for d, dim in zip(kept, value.dims, strict=True):
        dims[d] = dim
    empty = p.empty(shape, dims, element)
    text = f"linalg.broadcast ins({value.name} : {value.type}) outs({empty.name} : {{}}) dimensions = {added}"
    return p.derive([value], shape, dims, element, text)


def filled(p, element, shape, _):
    number, dims = p.passed_scalar(element, random_elements(p.random, element, ())), p.some_dims(shape)
    if p.chance(0.5):
        sizes = p.dynamic_sizes(shape, dims)
        return p.derive([], shape, dims, element, f"tensor.splat {number}{f'[{sizes}]' * bool(sizes)} : {{}}")
    empty = p.empty(shape, dims, element)
    text = f"linalg.fill ins({number} : {element.name}) outs({empty.name} : {{}}) -> {{}}"
    return p.derive([], shape, dims, element, text)


def converted(p, element, shape, source):
    op, stored = conversion_to(p, element)
    value = source(stored, shape)
    return p.derive([value], shape, value.dims, element, f"{op} {value.name} : {value.type} to {{}}")


def arithmetic(p, element, shape, source):
    return combined(p, source(element, shape), p.operand(element, shape))


def scaled(p, element, shape, source):
    sources = iter([source, p.operand, p.operand])
    return mapped(p, element, shape, p.pick([2, 2, 3]), lambda *wanted: next(sources)(*wanted))


def table(p, element, shape, depth):
    """The end of a chain of `depth` producers, which starts at an input, a constant or another gather."""
    if not depth:
        return (
            gathered(p, element, shape, p.operand, [])
            if p.chance(0.1)
            else p.plain(p.operand(element, shape))
        )
    producers = [sliced] * 4 + [cast] + [filled] * (depth == 1)
    producers += [transposed, transposed, collapsed, expanded, reshaped, broadcast] * bool(shape)
    producers += [converted, converted, arithmetic, scaled] * 2 * (element in ARITHMETIC)
    value = p.pick(producers)(p, element, shape, lambda *wanted: table(p, *wanted, depth - 1))
    p.results += [value] * p.chance(0.04)
    return value
