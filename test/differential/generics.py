"""Arithmetic on tensors, and linalg.generic."""

from math import prod

from elements import NAMED
from program import Unfit

# The reference takes microseconds for each point of a linalg op.
MOST_POINTS = 40_000
# By the result's type, the ops that give it, with their operand's type.
CONVERSIONS = {
    "f32": [
        ("extf", "f16"), ("extf", "bf16"), ("extf", "f8E4M3FN"), ("truncf", "f64"),
        ("sitofp", "i8"), ("sitofp", "i32"), ("uitofp", "i8"),
    ],
    "f64": [("extf", "f32"), ("extf", "f16"), ("sitofp", "i32")],
    "f16": [("truncf", "f32"), ("sitofp", "i8")],
    "bf16": [("truncf", "f32")],
    "i64": [("extsi", "i32"), ("extui", "i8")],
    "i32": [("extsi", "i8"), ("trunci", "i64")],
    "i16": [("extui", "i8"), ("trunci", "i32")],
    "i8": [("trunci", "i32")],
}  # fmt: skip


def conversion_to(p, element):
    """Gives the op's name, and its operand's element type."""
    name, source = p.pick(CONVERSIONS[element.name])
    p.adds = True
    p.needs_our_lowering |= source.startswith("f8")
    return f"arith.{name}", NAMED[source]


def combiner(p, element):
    """None that upstream folds away for some constant, and an operand's error with it."""
    p.adds = True
    return "arith." + p.pick(
        ["addf", "addf", "mulf", "subf"] if element.is_float else ["addi", "subi", "xori"]
    )


def combined(p, left, right):
    left = p.plain(left)
    right = p.with_dims(right, left.dims)
    text = f"{combiner(p, left.element)} {left.name}, {right.name} : {{}}"
    return p.derive([left, right], left.shape, left.dims, left.element, text)


def limit_points(extents):
    if prod(max(extent, 1) for extent in extents) > MOST_POINTS:
        raise Unfit


def some_loops(p, rank):
    """Those that a broadcast operand follows."""
    loops = p.pick([list(range(p.below(rank + 1))), p.some_of(rank)])
    return p.random.permutation(loops).tolist() if p.chance(0.15) else loops


def generic(p, extents, inputs, start, body, reduced=()):
    """Each operand comes with its positions: a loop's number, or an expression. The body reads %x0 and so
    on, then %start, and defines %y."""
    limit_points(extents)
    p.adds = True
    loops = ", ".join(f"d{d}" for d in range(len(extents)))
    maps = ", ".join(
        f"affine_map<({loops}) -> ({', '.join(at if isinstance(at, str) else f'd{at}' for at in positions)})>"
        for _, positions in [*inputs, start]
    )
    kinds = ", ".join('"reduction"' if d in reduced else '"parallel"' for d in range(len(extents)))
    values, out = [value for value, _ in inputs], start[0]
    ins = f"ins({', '.join(value.name for value in values)} : {', '.join(value.type for value in values)}) "
    arguments = "".join(f"%x{i}: {value.element.name}, " for i, value in enumerate(values))
    text = (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} {ins * bool(values)}"
        f"outs({out.name} : {{}}) {{ ^bb0({arguments}%start: {out.element.name}): {' '.join(body)}"
        f" linalg.yield %y : {out.element.name} }} -> {{}}"
    )
    p.keep_unless_read(values, extents)
    return p.define(out.shape, out.dims, out.element, text, any(value.is_result for value in [*values, out]))


def mapped(p, element, shape, count, source):
    """An elementwise linalg.generic of `count` operands, which `source(element, shape)` makes. Those after
    the first may be broadcast, and any may be converted."""
    inputs, body, name = [], [], element.name
    for i in range(count):
        loops = some_loops(p, len(shape)) if i and p.chance(0.7) else list(range(len(shape)))
        convert, stored = conversion_to(p, element) if p.chance(0.3) else (None, element)
        inputs.append((p.plain(source(stored, tuple(shape[d] for d in loops))), loops))
        term = f"%c{i}" if convert else f"%x{i}"
        body += [f"{term} = {convert} %x{i} : {stored.name} to {name}"] * bool(convert)
        if not i:
            so_far = term
            continue
        op = "arith.muli" if not element.is_float and p.chance(0.3) else combiner(p, element)
        result = "%y" if i == count - 1 else f"%s{i}"
        body.append(f"{result} = {op} {so_far}, {term} : {name}")
        so_far = result
    return generic(p, shape, inputs, (p.empty(shape, p.some_dims(shape), element), range(len(shape))), body)
