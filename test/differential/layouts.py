"""The same values in memory that is not compact."""

import numpy as np


def is_repeated(array, axis):
    return array.tobytes() == np.broadcast_to(array.take([0], axis), array.shape).tobytes()


def scattered(p, array):
    """A view with random padding, steps and order of dimensions. Other bytes lie between its elements."""
    if not array.size or not array.ndim:
        return array
    repeated = [d for d in range(array.ndim) if is_repeated(array, d) and p.chance(0.7)]
    distinct = array[tuple(slice(1 if d in repeated else None) for d in range(array.ndim))]
    # Rows with padding between them are the commonest layout.
    is_only_padded = p.chance(0.4)
    steps = [1 if is_only_padded else p.pick([1, 1, 1, 2, -1, -3]) for _ in array.shape]
    order = list(range(array.ndim)) if is_only_padded or p.chance(0.5) else p.random.permutation(array.ndim)
    windows, sizes = [], []
    for size, step in zip(distinct.shape, steps, strict=True):
        before = p.pick([0, 0, 1])
        windows.append(slice(before, before + size * abs(step)))
        sizes.append(windows[-1].stop + p.pick([0, 1, 3]))
    if np.prod(sizes) > 32 * max(array.size, 1000):
        return array
    memory = np.frombuffer(bytearray(p.random.bytes(np.prod(sizes) * array.itemsize)), array.dtype)
    whole = memory.reshape([sizes[d] for d in order]).transpose(np.argsort(order))
    view = whole[tuple(windows)][tuple(slice(None, None, step) for step in steps)]
    view[...] = distinct
    return np.broadcast_to(view, array.shape)
