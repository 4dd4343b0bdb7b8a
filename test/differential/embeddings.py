"""Tables as recommenders keep them: quantised, and updated in place."""

import numpy as np
from elements import ARITHMETIC, F32, NAMED
from gathers import bag, gather, gradient
from tables import table

SCALES = [NAMED[name] for name in ("f32", "f32", "f16", "bf16")]


def moderate(p, element, shape):
    """Vulkan may flush what is subnormal, in any product."""
    values = p.random.normal(size=shape).astype("f4")
    values[np.abs(values) < 1e-3] = 0
    bits = (values.view("u4") >> 16).astype("u2")
    return p.given(element, bits if element.name == "bf16" else values.astype(element.dtype))


def dequantized(p):
    code, bits = NAMED[p.pick(["i8", "ui8", "ui8"])], p.pick([8, 8, 4, 4, 2])
    *leading, row_bytes = p.sizes(p.pick([1, 2, 2, 2, 2, 3]))
    row_bytes = p.pick([row_bytes, row_bytes, 8, 16, 24, 32, 64])
    row = row_bytes * 8 // bits
    blocks = (*leading, p.pick([n for n in (1, 1, 1, 2, 4, row) if n == row or (n and row % n == 0)]))
    codes = (
        table(p, code, (*leading, row_bytes), 1) if p.chance(0.15) else p.operand(code, (*leading, row_bytes))
    )
    parts = {"scales": moderate(p, p.pick(SCALES), blocks)}
    if p.chance(0.4):
        parts["zero_points"] = p.operand(code, blocks, may_be_wrong=True)
    if p.chance(0.6):
        parts["biases"] = moderate(p, p.pick(SCALES), blocks)
    clauses = "".join(f" {name}({value.name})" for name, value in parts.items())
    element = p.pick([F32] * 4 + [NAMED["f16"], NAMED["bf16"], NAMED["f64"]])
    p.adds = True
    return p.emit(
        f"gather.dequantize {codes.name}{clauses} bits({bits})",
        [codes, *parts.values()],
        (*leading, row),
        element,
    )


def columns(p, matrix, first, count):
    rows = matrix.shape[0]
    text = f"tensor.extract_slice {matrix.name}[0, {first}] [{rows}, {count}] [1, 1] : {matrix.type} to {{}}"
    return p.define((rows, count), (rows, count), matrix.element, text, False)


def joined(p, matrix, first, element):
    """The floats that start in that column. Now and then the bytes come in another order."""
    count, shape = element.dtype.itemsize, (matrix.shape[0], 1)
    word, places = f"i{8 * count}", [*range(count)]
    if count == 4 and p.chance(0.1):
        places[:2] = 1, 0
    parts = [columns(p, matrix, first + place, 1) for place in places]
    body = f"%w0 = arith.extui %b0 : i8 to {word}"
    for i in range(1, count):
        body += f" %e{i} = arith.extui %b{i} : i8 to {word} %n{i} = arith.constant {8 * i} : {word}"
        body += f" %s{i} = arith.shli %e{i}, %n{i} : {word} %w{i} = arith.ori %w{i - 1}, %s{i} : {word}"
    empty = p.define(shape, shape, element, "tensor.empty() : {}", False)
    maps = ", ".join(["affine_map<(i, j) -> (i, j)>"] * (count + 1))
    text = (
        f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}'
        f" ins({', '.join(part.name for part in parts)} : {', '.join(part.type for part in parts)})"
        f" outs({empty.name} : {{}}) {{ ^bb0({''.join(f'%b{i}: i8, ' for i in range(count))}%unused: {element.name}):"
        f" {body} %f = arith.bitcast %w{count - 1} : {word} to {element.name} linalg.yield %f : {element.name} }} -> {{}}"
    )
    return p.define(shape, shape, element, text, False)


def from_whole_rows(p):
    """Each row holds its codes, scale and bias, as PyTorch's imported bags have them."""
    p.dynamic_share, p.adds = 0, True
    rows, row_bytes, element = p.size() + 1, p.pick([3, 4, 8, 10, 32]), p.pick([F32, NAMED["f16"]])
    floats = (p.random.integers(-99, 99, (rows, 2)) / 8).astype(f"f{element.dtype.itemsize}")
    codes = p.random.integers(-128, 128, (rows, row_bytes), "i1")
    matrix = p.given(NAMED["i8"], np.hstack([codes, floats.view("i1")]))
    scales, biases = (joined(p, matrix, row_bytes + i * floats.itemsize, element) for i in range(2))
    if p.chance(0.2):
        return biases
    codes, bits = columns(p, matrix, 0, row_bytes), p.pick([8, 4, 2])
    text = f"gather.dequantize {codes.name} scales({scales.name}) biases({biases.name}) bits({bits})"
    return p.emit(text, [codes, scales, biases], (rows, row_bytes * 8 // bits), F32)


def quantised(p):
    data = from_whole_rows(p) if p.chance(0.2) else dequantized(p)
    for _ in range(p.pick([1, 1, 2])):
        p.results.append(p.pick([bag, bag, bag, gather, gather, lambda _, whole: whole])(p, data))


def updates(p):
    """Steps of training, whose gradients may be scaled."""
    p.bad_share = p.pick([0, 0.3])
    data = p.operand(p.pick(ARITHMETIC), (p.pick([p.size(), 300]), *p.sizes(p.pick([0, 1, 1]))))
    for _ in range(p.pick([1, 1, 2])):
        kind = p.pick(["take", "take", "take", "elements", "nd", "bag", "bag"])
        p.results.append(
            bag(p, data, spreads=True) if kind == "bag" else gradient(p, data, kind, accumulates=True)
        )
        data = data if p.chance(0.3) else p.operand(p.pick(ARITHMETIC), p.sizes(2))
    if p.chance(0.3):
        p.results.append(gather(p, data))
