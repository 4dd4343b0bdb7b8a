"""A linalg.reduce that adds, alone or after a take with which it may fuse."""

# A sum of narrower floats does not fuse.
REDUCIBLE = ("f32", "f64", "i32", "i64")


def reduce(p, value):
    summed = sorted({int(d) for d in p.random.integers(min(len(value.shape), 2), size=p.pick([1, 1, 2]))})
    value = p.static(value) if "?" in value.dims else value
    shape = [size for d, size in enumerate(value.shape) if d not in summed]
    zeros = p.define(
        shape,
        shape,
        value.element,
        f"arith.constant dense<{0.0 if value.element.is_float else 0}> : {{}}",
    )
    return sum_into(p, zeros, value, summed)


def sum_into(p, start, value, summed):
    p.adds, name = True, value.element.name
    text = (
        f"linalg.reduce ins({value.name} : {value.type}) outs({start.name} : {{}}) dimensions = {summed}"
        f" (%x: {name}, %y: {name}) {{ %s = arith.add{'f' if value.element.is_float else 'i'} %y, %x : {name}"
        f" linalg.yield %s : {name} }}"
    )
    return p.define(start.shape, start.dims, value.element, text)


def summed_take(p, data):
    """A take and a sum over index dimensions, which the manual says will fuse if it starts from zero."""
    indices, rule = p.indices(p.sizes(p.pick([1, 2, 2, 2, 3])), [data.shape[0]])
    indices = indices if indices.is_plain else p.dynamic(indices)
    shape = indices.shape + data.shape[1:]
    dims = ["?" if p.chance(0.5) else dim for dim in indices.dims + data.dims[1:]]
    text = f"gather.take {data.name}[{indices.name}]{rule} : ({data.type}, {indices.type}) -> {{}}"
    rows = p.define(shape, dims, data.element, text)
    p.keep_unless_read([data], shape)
    summed = sorted({int(d) for d in p.random.integers(len(indices.shape), size=p.pick([1, 1, 2]))})
    start = start_of_sum(p, rows, [d for d in range(len(shape)) if d not in summed])
    return sum_into(p, start, rows, summed)


def start_of_sum(p, rows, kept):
    element, is_zero = rows.element, p.chance(0.9)
    number = p.scalar(f"arith.constant {int(not is_zero)}{'.0' * element.is_float} : {element.name}")
    shape, dims = [rows.shape[d] for d in kept], [rows.dims[d] for d in kept]
    sizes = ", ".join(size_of(p, rows, d) for d in kept if rows.dims[d] == "?")
    if p.chance(0.5):
        return p.define(shape, dims, element, f"tensor.splat {number}{f'[{sizes}]' * bool(sizes)} : {{}}")
    empty = p.define(shape, dims, element, f"tensor.empty({sizes}) : {{}}")
    text = f"linalg.fill ins({number} : {element.name}) outs({empty.name} : {{}}) -> {{}}"
    return p.define(shape, dims, element, text)


def size_of(p, value, d):
    """Asked of the value, or passed in, and then now and again wrong."""
    if p.chance(0.5):
        which = p.scalar(f"arith.constant {d} : index")
        return p.scalar(f"tensor.dim {value.name}, {which} : {value.type}")
    size = value.shape[d]
    if p.chance(0.15):
        p.has_bad_shape = p.misleads_upstream = True
        size += p.pick([1, -1] if size else [1])
    return p.passed_index(size)
