"""Loops, branches and assertions around gathers. Each step gives a tensor of the type that it reads."""

from elements import ARITHMETIC
from fusions import gatherer
from generics import combined
from structured import structured


def shuffled(p, value):
    axis = p.below(len(value.shape))
    indices, rule = p.indices(value.shape[axis : axis + 1], [value.shape[axis]])
    text = f"gather.take {value.name}[{indices.name}] axis({axis}){rule} : ({{}}, {indices.type}) -> {{}}"
    return p.define(value.shape, value.dims, value.element, text)


def like(p, value):
    return p.new(value.shape, value.element, value.type, True)


def step(p, value, counter, depth):
    """`counter` is an index that changes from turn to turn."""
    if p.chance(0.25):
        limit = p.index(p.pick([0, 1, 2]) if p.may_fail_checks and p.chance(0.5) else 99)
        holds = p.scalar(f"arith.cmpi slt, {counter}, {limit} : index")
        p.lines.append(f'cf.assert {holds}, "{holds} does not hold"')
    if depth and p.chance(0.4):
        return nested(p, value, counter, depth)
    if 0 not in value.shape and p.chance(0.2):
        return structured(p, value)
    if value.element in ARITHMETIC and p.chance(0.5):
        return combined(p, value, gatherer(p)(value.element, value.shape))
    return shuffled(p, value)


def steps(p, value, counter, depth):
    for _ in range(p.pick([1, 1, 2])):
        value = step(p, value, counter, depth)
    return value


def bounds(p):
    first, stride, turns = p.pick([0, 0, 1, -2]), p.pick([1, 1, 2, 3]), p.pick([0, 1, 2, 3, 3, 4])
    return first, first + turns * stride - p.below(stride), stride


def for_loop(p, value, _, depth):
    result, carried, counter = like(p, value), like(p, value), p.name()
    first, end, stride = bounds(p)
    dialect = p.pick(["scf"] * 5 + ["affine"])
    if dialect == "scf":
        first, end, stride = map(p.index, (first, end, stride))
    p.needs_our_lowering |= dialect == "affine"
    start = f"{result.name} = {dialect}.for {counter} = {first} to {end} step {stride}"
    with p.region(f"{start} iter_args({carried.name} = {value.name}) -> {value.type}"):
        p.lines.append(f"{dialect}.yield {steps(p, carried, counter, depth).name} : {value.type}")
    return result


def while_loop(p, value, _, depth):
    result, tested, carried = (like(p, value) for _ in range(3))
    before, counter, types = p.name(), p.name(), f"{value.type}, index"
    first, end, stride = map(p.index, bounds(p))
    start = f"{result.name}, {p.name()} = scf.while ({tested.name} = {value.name}, {before} = {first})"
    with p.region(f"{start} : ({types}) -> ({types})"):
        goes = p.scalar(f"arith.cmpi slt, {before}, {end} : index")
        passed = step(p, tested, before, 0) if p.chance(0.3) else tested
        p.lines.append(f"scf.condition({goes}) {passed.name}, {before} : {types}")
    with p.region("do"):
        p.lines.append(f"^bb0({carried.name}: {value.type}, {counter}: index):")
        following = p.scalar(f"arith.addi {counter}, {stride} : index")
        p.lines.append(f"scf.yield {steps(p, carried, counter, depth).name}, {following} : {types}")
    return result


def branches(p, value, counter, depth):
    result = like(p, value)
    is_odd = p.scalar(f"arith.index_cast {counter} : index to i1")
    first, *others = p.pick(
        [
            [f"scf.if {is_odd} -> {value.type}", "else"],
            [f"scf.if {is_odd} -> {value.type}", "else"],
            [f"scf.index_switch {counter} -> {value.type} case 2", "case 0", "default"],
            [f"scf.execute_region -> {value.type}"],
        ]
    )
    for opening in [f"{result.name} = {first}", *others]:
        with p.region(opening):
            chosen = value if p.chance(0.25) else steps(p, value, counter, depth)
            p.lines.append(f"scf.yield {chosen.name} : {value.type}")
    return result


def nested(p, value, counter, depth):
    return p.pick([for_loop, for_loop, while_loop, branches, branches])(p, value, counter, depth - 1)


def tiled_take(p, start):
    """As stock tiling leaves it: each turn gathers some rows of the result."""
    rows, rest, element, tile = start.shape[0], start.shape[1:], start.element, p.pick([1, 2, 3, 8])
    data = p.operand(element, (p.size(), *rest))
    indices, rule = p.indices((rows,), data.shape[:1])
    indices, start = p.plain(indices), p.with_dims(start, [start.dims[0], *rest])
    result, carried, at = like(p, start), like(p, start), p.name()
    is_parallel = p.chance(0.4)
    p.is_for_cpu_only |= is_parallel
    end, carries = p.index(rows), f"({carried.name} = {start.name}) -> {start.type}"
    if is_parallel:
        loop = f"scf.forall ({at}) = (0) to ({end}) step ({tile}) shared_outs{carries}"
    else:
        loop = f"scf.for {at} = {p.index(0)} to {end} step {p.index(tile)} iter_args{carries}"
    with p.region(f"{result.name} = {loop}"):
        count = p.scalar(f"affine.min affine_map<(i)[n] -> (n - i, {tile})>({at})[{end}]")
        text = f"tensor.extract_slice {indices.name}[{at}] [{count}] [1] : {indices.type} to {{}}"
        some = p.define((tile,), "?", indices.element, text)
        text = f"gather.take {data.name}[{some.name}]{rule} : ({data.type}, {some.type}) -> {{}}"
        part = p.define((tile, *rest), ["?", *rest], element, text)
        window = f"[{at}{', 0' * len(rest)}] [{', '.join(map(str, [count, *rest]))}] {[1] * len(start.shape)}"
        insertion = f"insert_slice {part.name} into {carried.name}{window} : {part.type} into {start.type}"
        if is_parallel:
            p.lines.append(f"scf.forall.in_parallel {{ tensor.parallel_{insertion} }}")
        else:
            p.lines.append(f"scf.yield {p.scalar(f'tensor.{insertion}')} : {start.type}")
    return result
