"""Random operands for each kind of gather. Data holds small whole numbers, so that sums are exact."""

from dataclasses import dataclass, field

import numpy as np
from gather_api import single_op, tensor_type


@dataclass
class Case:
    data: np.ndarray
    indices: np.ndarray
    axis: int = 0
    batch_dims: int = 0
    kind: str = "valid"  # of its indices, or: negative, or out of range
    more: list = field(default_factory=list)

    def program(self, op, *more):
        self.more = list(more)
        types = [
            tensor_type(a.shape, f"{a.dtype.kind}{8 * a.itemsize}") for a in (self.data, self.indices, *more)
        ]
        return single_op(op, types, "tensor<*xf32>")


def sizes(random, least, most):
    return [int(n) for n in random.integers(1, 5, random.integers(least, most + 1))]


def fill(random, shape, index_shape, limits, **clauses):
    limits = np.broadcast_to(limits, index_shape)
    indices = np.array(random.integers(0, limits))
    kind = random.choice(["valid", "valid", "negative", "out of range"])
    at = random.integers(indices.size)
    if kind != "valid":
        size = limits.flat[at]
        indices.flat[at] = (
            -random.integers(1, size + 1)
            if kind == "negative"
            else random.choice([size, size + 3, -size - 1])
        )
    return Case(random.integers(-9, 10, shape).astype("f4"), indices, kind=str(kind), **clauses)


def take(random, has_batches=False, index_ranks=(0, 3)):
    shape = sizes(random, 1, 4)
    axis = int(random.integers(len(shape)))
    b = int(random.integers(axis + 1)) * has_batches
    written = axis - len(shape) * int(random.integers(2))
    return fill(
        random, shape, shape[:b] + sizes(random, *index_ranks), shape[axis], axis=written, batch_dims=b
    )


def elements(random):
    shape = sizes(random, 1, 4)
    axis = int(random.integers(-len(shape), len(shape)))
    index_shape = [int(random.integers(1, n + 1)) for n in shape]
    index_shape[axis] = int(random.integers(1, 7))
    return fill(random, shape, index_shape, shape[axis], axis=axis)


def nd(random, has_batches=False):
    shape = sizes(random, 1, 4)
    b = int(random.integers(len(shape))) * has_batches
    k = int(random.integers(1, len(shape) - b + 1))
    return fill(random, shape, [*shape[:b], *sizes(random, 0, 2), k], shape[b : b + k], batch_dims=b)


def bags(random):
    shape = sizes(random, 2, 2)
    return fill(random, shape, [int(random.integers(1, 5)), 2 ** int(random.integers(3))], shape[0])
