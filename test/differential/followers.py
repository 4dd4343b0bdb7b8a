"""One of upstream's ops that reads a given tensor."""

from math import prod

from elements import ARITHMETIC, F32
from sums import REDUCIBLE, reduce


def upstream(p, value):
    if not value.is_plain or not value.shape or 0 in value.shape:
        return p.dynamic(value)
    steps = [transpose, window, concat, collapse]
    if value.element in ARITHMETIC:
        steps += [add, add, convert] * 2
    steps += [reduce] * 2 * (value.element.name in REDUCIBLE)
    return p.pick(steps)(p, value)


def transpose(p, value):
    value, order = p.static(value), p.random.permutation(len(value.shape)).tolist()
    shape = [value.shape[d] for d in order]
    empty = p.define(shape, shape, value.element, "tensor.empty() : {}")
    text = (
        f"linalg.transpose ins({value.name} : {value.type}) outs({empty.name} : {{}}) permutation = {order}"
    )
    return p.define(shape, shape, value.element, text)


def window(p, value):
    p.results += [value] * value.is_result
    offsets, strides = (
        [int(p.random.integers(size)) for size in value.shape],
        [p.pick([0, 1, 1, 2, 2]) for _ in value.shape],
    )
    shape = [
        len(range(offset, size, stride)) if stride else p.pick([1, 2, 3, size])
        for offset, size, stride in zip(offsets, value.shape, strides, strict=True)
    ]
    # Upstream's canonicalization crashes on such a view of a memref.
    p.needs_our_lowering |= 0 in strides
    return p.define(
        shape,
        shape,
        value.element,
        f"tensor.extract_slice {value.name}{offsets}{shape}{strides} : {value.type} to {{}}",
    )


def concat(p, value):
    p.results += [value] * value.is_result
    value, along = p.static(value), int(p.random.integers(len(value.shape)))
    other = p.static(p.operand(value.element, value.shape))
    shape = [size * (2 if d == along else 1) for d, size in enumerate(value.shape)]
    text = f"tensor.concat dim({along}) {other.name}, {value.name} : ({other.type}, {value.type}) -> {{}}"
    return p.define(shape, shape, value.element, text)


def collapse(p, value):
    count = prod(value.shape)
    text = f"tensor.collapse_shape {value.name} [{list(range(len(value.shape)))}] : {value.type} into {{}}"
    return p.define((count,), ["?" if "?" in value.dims else count], value.element, text)


def add(p, value):
    p.adds = True
    other = p.operand(value.element, value.shape)
    if p.chance(0.4):
        indices, rule = p.indices(value.shape[:1], value.shape[:1])
        text = f"gather.take {other.name}[{indices.name}]{rule} : ({other.type}, {indices.type}) -> {{}}"
    else:
        other = p.static(other)
        text = f"tensor.cast {other.name} : {other.type} to {{}}"
    other = p.define(value.shape, value.dims, value.element, text)
    text = f"arith.add{'f' if value.element.is_float else 'i'} {value.name}, {other.name} : {{}}"
    return p.define(value.shape, value.dims, value.element, text)


def convert(p, value):
    p.adds = True
    op = {"f32": "negf", "f64": "truncf", "f16": "extf", "bf16": "extf"}.get(value.element.name, "sitofp")
    return p.define(
        value.shape,
        value.dims,
        F32,
        f"arith.{op} {value.name} : {value.type}" + " to {}" * (op != "negf"),
    )
