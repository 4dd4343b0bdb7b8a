"""A random gather op of a given tensor."""

import numpy as np
from elements import F32, I32, I64, INTEGERS, random_elements
from program import spell
from sums import REDUCIBLE, summed_take


def gather(p, data):
    if data.is_plain and data.element.name in REDUCIBLE and p.chance(0.2):
        return summed_take(p, data)
    kind = p.pick(
        ["take"] * 4
        + ["dynamic_take", "elements", "nd"]
        + ["windows"] * all(data.shape)
        + ["bag", "sparse"] * (not data.element.is_quantised)
    )
    if kind in ("bag", "sparse"):
        return bag(p, data) if kind == "bag" else sparse_gradient(p, data)
    if not data.element.is_quantised and kind != "windows" and p.chance(0.3):
        return gradient(p, data, kind, accumulates=p.chance(0.25))
    indices, more, clauses, shape = {"elements": elements, "nd": nd}.get(kind, take)(p, data, kind, False)
    clauses += " padding(1)" * (kind == "take" and p.chance(0.05))
    text = f"gather.{kind} {data.name}[{indices.name}]{clauses}"
    result = p.emit(text, [data, indices, *more], shape, data.element)
    note_open_rank(p, kind, indices, result)
    return result


def scaled_by_a_number(p, value):
    number = p.passed_scalar(value.element, random_elements(p.random, value.element, ()))
    sizes = p.dynamic_sizes(value.shape, value.dims)
    splat = p.derive(
        [],
        value.shape,
        value.dims,
        value.element,
        f"tensor.splat {number}{f'[{sizes}]' * bool(sizes)} : {{}}",
    )
    first, second = (value, splat)[:: p.pick([1, -1])]
    return p.derive(
        [value], value.shape, value.dims, value.element, f"arith.mulf {first.name}, {second.name} : {{}}"
    )


def gradient(p, data, kind, accumulates):
    indices, more, clauses, shape = {"elements": elements, "nd": nd}.get(kind, take)(p, data, kind, True)
    p.adds = True
    p.results += [data] * data.is_result
    grad = p.operand(data.element, shape, may_be_wrong=True)
    if grad.element.name in ("f32", "f64", "f16") and grad.is_plain and p.chance(0.3):
        grad = scaled_by_a_number(p, grad)
    note_open_rank(p, kind, indices, grad)
    text = (
        f"gather.{kind}_grad {grad.name}, {data.name}[{indices.name}]{clauses}{' accumulate' * accumulates}"
    )
    return p.emit(text, [grad, data, indices, *more], data.shape, data.element)


def note_open_rank(p, kind, indices, gathered):
    if kind == "nd" and "*" in gathered.type and ("*" in indices.type or indices.dims[-1] == "?"):
        p.has_open_rank = True


def spelled_axis(p, axis, rank):
    return axis - rank * p.chance(0.3)


def take(p, data, kind, skips):
    rank = len(data.shape)
    axis = p.below(rank) if p.chance(0.6) else 0
    batch = p.below(axis + 1) if p.chance(0.4) else 0
    added = p.sizes(p.pick([0, 1, 1, 1, 2]))
    window = (min(max(p.size(), 1), data.shape[axis]),) if kind == "windows" else ()
    indices, rule = p.indices(
        data.shape[:batch] + added, [data.shape[axis] - sum(window) + len(window)], skips
    )
    rule += "".join(f" size({size})" for size in window)
    written = batch - len(indices.shape) if added and p.chance(0.2) else batch
    axis_text, more = spelled_axis(p, axis, rank), []
    if kind == "dynamic_take":
        element = p.pick([I64, I32, INTEGERS[2], INTEGERS[3]])
        more = [p.given(element, np.full(p.pick([(), (1,)]), axis_text, element.dtype))]
        axis_text = more[0].name
    shape = data.shape[:axis] + added + window + data.shape[axis + 1 :]
    return indices, more, f" axis({axis_text}) batch_dims({written}){rule}", shape


def elements(p, data, _, skips):
    axis = int(p.random.integers(len(data.shape)))
    shape = [size if p.chance(0.7) else min(size, p.size()) for size in data.shape]
    shape[axis] = p.size()
    indices, rule = p.indices(tuple(shape), [data.shape[axis]], skips)
    return indices, [], f" axis({spelled_axis(p, axis, len(shape))}){rule}", tuple(shape)


def nd(p, data, _, skips):
    batch = p.below(len(data.shape)) if p.chance(0.4) else 0
    k = int(p.random.integers(1, len(data.shape) - batch + 1)) if p.chance(0.93) else 0
    leading = data.shape[:batch] + p.sizes(p.pick([0, 1, 1, 2]))
    indices, rule = p.indices((*leading, k), list(data.shape[batch : batch + k]), skips)
    return indices, [], f" batch_dims({batch}){rule}", leading + data.shape[batch + k :]


def bag(p, data, spreads=False):
    p.adds = True
    element, bags, more, clauses = data.element, p.size(), [], ""
    spreads |= p.chance(0.15)
    reduction = p.pick(
        ["sum"] * 2 + ["mean"] * element.is_float + ["max"] * (element.dtype.kind != "c" and not spreads)
    )
    shape = (bags, p.size()) if p.chance(0.5) else (p.size() if bags else 0,)
    indices, rule = p.indices(shape, [data.shape[0]], not spreads)
    if len(shape) == 1:
        offsets = np.sort(p.random.integers(shape[0] + 1, size=bags + 1))
        offsets[0], offsets[-1] = 0, shape[0]
        offsets[p.random.integers(bags + 1)] += p.pick([-1, 1, 99]) * p.chance(0.06)
        kind = p.pick([I64, I32])
        more.append(p.given(kind, offsets.astype(kind.dtype)))
        clauses += f" offsets({more[-1].name})"
    is_wide = element.is_float and element.dtype.itemsize < 4 and not spreads and p.chance(0.3)
    if reduction == "sum" and p.chance(0.4):
        more.append(p.operand(F32 if is_wide and p.chance(0.5) else element, shape, may_be_wrong=True))
        clauses += f" weights({more[-1].name})"
    operands, text = [data, indices, *more], f"{data.name}[{indices.name}]{clauses}{rule}"
    if not spreads:
        return p.emit(
            f"gather.bag {reduction} {text}", operands, (bags, *data.shape[1:]), F32 if is_wide else element
        )
    p.results += [data] * data.is_result
    grad = p.operand(element, (bags, *data.shape[1:]), may_be_wrong=True)
    spread = p.emit(
        f"gather.bag_spread {reduction} {grad.name}, {text}",
        [grad, *operands],
        shape + data.shape[1:],
        element,
    )
    return summed_spread(p, data, indices, rule, spread) if p.chance(0.7) else spread


def summed_spread(p, data, indices, rule, spread):
    """A bag's whole gradient."""
    if spread.element.name in ("f32", "f64") and spread.is_plain and p.chance(0.3):
        spread = scaled_by_a_number(p, spread)
    rule += " padding(1)" * p.chance(0.2)
    if p.chance(0.4):
        return sparse_sums(p, data, indices, rule, spread)
    text = f"gather.take_grad {spread.name}, {data.name}[{indices.name}]{rule}{' accumulate' * p.chance(0.3)}"
    return p.emit(text, [spread, data, indices], data.shape, data.element)


def sparse_gradient(p, data):
    p.adds = True
    indices, rule = p.indices(p.sizes(p.pick([0, 1, 1, 2])), [data.shape[0]], True)
    grad = p.operand(data.element, indices.shape + data.shape[1:], may_be_wrong=True)
    return sparse_sums(p, data, indices, rule, grad)


def sparse_sums(p, data, indices, rule, grad):
    rows = p.new((0,), I64, spell("?", I64))
    values = p.new(data.shape, data.element, spell("?" * len(data.shape), data.element))
    p.lines.append(
        f"{rows.name}, {values.name} = gather.sparse_grad {grad.name}, {data.name}[{indices.name}]{rule}"
        f" : ({grad.type}, {data.type}, {indices.type}) -> ({rows.type}, {values.type})"
    )
    p.results += [rows, values] + [data] * data.is_result
    return data
