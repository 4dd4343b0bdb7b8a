"""A copying gather whose result has a given shape. `table(element, shape)` makes its data."""


def take(p, shape, shared):
    axis = p.below(len(shape) + 1) if p.chance(0.25) else 0
    end = axis + (p.below(len(shape) - axis + 1) if p.chance(0.5) else max(len(shape) - axis - 1, 0))
    batch = p.below(axis + 1) if p.chance(0.4) else 0
    indices_shape = shape[:batch] + shape[axis:end]
    reusable = [known for known in shared if known[0].shape == shape[: len(known[0].shape)]]
    if reusable and p.chance(0.6):
        indices, rule, size = p.pick(reusable)
        axis, batch, end = 0, 0, len(indices.shape)
    else:
        size = p.size()
        indices, rule = p.indices(indices_shape, [size])
        shared.append((indices, rule, size))
    return (*shape[:axis], size, *shape[end:]), indices, f" axis({axis}) batch_dims({batch}){rule}"


def windows(p, shape, _):
    place = p.below(len(shape))
    axis, starts = p.below(place + 1), max(p.size(), 1)
    batch = p.below(axis + 1)
    indices, rule = p.indices(shape[:batch] + shape[axis:place], [starts])
    clauses = f" axis({axis}) batch_dims({batch}) size({shape[place]}){rule}"
    return (*shape[:axis], starts + shape[place] - 1, *shape[place + 1 :]), indices, clauses


def elements(p, shape, _):
    axis, data = p.below(len(shape)), [size + p.pick([0, 0, 0, 2]) for size in shape]
    data[axis] = p.size()
    indices, rule = p.indices(shape, [data[axis]])
    return tuple(data), indices, f" axis({axis}){rule}"


def nd(p, shape, _):
    leading = p.below(len(shape) + 1)
    batch, addressed = p.below(leading + 1) if p.chance(0.3) else 0, p.sizes(p.pick([1, 2, 2]))
    indices, rule = p.indices((*shape[:leading], len(addressed)), list(addressed))
    return shape[:batch] + addressed + shape[leading:], indices, f" batch_dims({batch}){rule}"


def gathered(p, element, shape, table, shared):
    """`shared` collects indices that a later take may use again."""
    kind = p.pick([take] * 4 + [nd] + [elements] * bool(shape) + [windows] * (bool(shape) and all(shape)))
    data_shape, indices, clauses = kind(p, tuple(shape), shared)
    data = table(element, data_shape)
    p.keep_unless_read([data], shape)
    text = (
        f"gather.{kind.__name__} {data.name}[{indices.name}]{clauses} : ({data.type}, {indices.type}) -> {{}}"
    )
    return p.define(shape, p.some_dims(shape), element, text)
