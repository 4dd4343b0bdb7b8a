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


def quantised(p):
    data = dequantized(p)
    for _ in range(p.pick([1, 1, 2])):
        p.results.append(p.pick([bag, bag, bag, gather, gather, lambda _, whole: whole])(p, data))


def updates(p):
    """Steps of training, whose gradients may be scaled."""
    p.bad_share = p.pick([0, 0.3])
    data = p.operand(p.pick(ARITHMETIC), (p.pick([p.size(), 300]), *p.sizes(p.pick([0, 1, 1]))))
    for _ in range(p.pick([1, 1, 2])):
        p.results.append(
            gradient(p, data, p.pick(["take", "take", "take", "elements", "nd"]), accumulates=True)
        )
        data = data if p.chance(0.3) else p.operand(p.pick(ARITHMETIC), p.sizes(2))
    if p.chance(0.3):
        p.results.append(gather(p, data))
