"""The gathers' gradients. Each takes `grad`, and then its gather's own arguments."""

from typing import Any, SupportsIndex

import numpy as np

from gather._dispatch import is_pytorchs, run
from gather._ops import Array, OutOfRange, Reduction, weights_for


def _table(data: Any, grad: Any, is_read: bool) -> Any:
    """Where only a table's shape is needed, a tuple may stand for it."""
    if not isinstance(data, tuple):
        return data
    if is_read:
        raise TypeError("data's elements are read here, so it must be an array and not a shape")
    if is_pytorchs((grad,), None):
        return grad.new_empty(()).expand(data)
    return np.broadcast_to(np.zeros((), getattr(grad, "dtype", float)), data)


def take_grad(
    grad: Array,
    data: Any,
    indices: Any,
    axis: SupportsIndex = 0,
    *,
    batch_dims: int = 0,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
    accumulate: bool = False,
    out: Array | None = None,
) -> Array:
    """Zeros of `data`'s shape, plus each element of `grad` where `take` read it.

    `data` may be just the shape, as a tuple. With `accumulate` the sums start from its elements, and
    `out=data` updates it in place.

    >>> gather.take_grad(np.array([1, 10, 100]), (4,), [3, 0, 3]).tolist()
    [10, 0, 0, 101]
    """
    clauses = (axis, batch_dims, wrap_negative, out_of_range, padding, accumulate)
    result: Array = run("take_grad", (grad, _table(data, grad, accumulate), indices), clauses, out)
    return result


def elements_grad(
    grad: Array,
    data: Any,
    indices: Any,
    axis: SupportsIndex = 0,
    *,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    accumulate: bool = False,
    out: Array | None = None,
) -> Array:
    """The same as `take_grad`, for `elements`.

    >>> gather.elements_grad(np.array([[5], [7]]), (2, 2), [[1], [0]], axis=1).tolist()
    [[0, 5], [7, 0]]
    """
    clauses = (axis, wrap_negative, out_of_range, accumulate)
    result: Array = run("elements_grad", (grad, _table(data, grad, accumulate), indices), clauses, out)
    return result


def nd_grad(
    grad: Array,
    data: Any,
    indices: Any,
    *,
    batch_dims: int = 0,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    accumulate: bool = False,
    out: Array | None = None,
) -> Array:
    """The same as `take_grad`, for `nd`.

    >>> gather.nd_grad(np.array([5, 7]), (2, 2), [[1, 0], [1, 0]]).tolist()
    [[0, 0], [12, 0]]
    """
    clauses = (batch_dims, wrap_negative, out_of_range, accumulate)
    result: Array = run("nd_grad", (grad, _table(data, grad, accumulate), indices), clauses, out)
    return result


def sparse_grad(
    grad: Array,
    data: Any,
    indices: Any,
    *,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
) -> tuple[Array, Array]:
    """`take_grad` on axis 0 without its zeros: the distinct rows in ascending order, and their sums.

    >>> [part.tolist() for part in gather.sparse_grad(np.array([1, 10, 100]), (4,), [3, 0, 3])]
    [[0, 3], [10, 101]]
    """
    clauses = (wrap_negative, out_of_range, padding)
    rows, sums = run("sparse_grad", (grad, _table(data, grad, False), indices), clauses, None)
    return rows, sums


def bag_grad(
    grad: Array,
    data: Any,
    indices: Any,
    offsets: Any = None,
    weights: Any = None,
    *,
    reduction: Reduction = "sum",
    include_last_offset: bool = True,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient of a `bag`'s table of floats. Only `max` reads the table's elements.

    >>> gather.bag_grad(np.array([1.0, 10.0]), np.zeros(3), [[0, 2], [2, 2]]).tolist()
    [1.0, 0.0, 21.0]
    """
    clauses = (reduction, include_last_offset, wrap_negative, out_of_range, padding)
    result: Array = run(
        "bag_grad",
        (grad, _table(data, grad, reduction == "max"), indices, offsets, weights_for(grad, weights)),
        clauses,
        out,
    )
    return result


def sparse_bag_grad(
    grad: Array,
    data: Any,
    indices: Any,
    offsets: Any = None,
    weights: Any = None,
    *,
    reduction: Reduction = "sum",
    include_last_offset: bool = True,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
) -> tuple[Array, Array]:
    """`bag_grad` as rows and sums, like `sparse_grad`.

    >>> [part.tolist() for part in gather.sparse_bag_grad(np.array([10.0]), np.zeros(3), [[2, 2]])]
    [[2], [20.0]]
    """
    clauses = (reduction, include_last_offset, wrap_negative, out_of_range, padding)
    rows, sums = run(
        "sparse_bag_grad",
        (grad, _table(data, grad, reduction == "max"), indices, offsets, weights_for(grad, weights)),
        clauses,
        None,
    )
    return rows, sums


def bag_weights_grad(
    grad: Array,
    data: Any,
    indices: Any,
    offsets: Any = None,
    weights: Any = None,
    *,
    include_last_offset: bool = True,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
    out: Array | None = None,
) -> Array:
    """The gradient of a `bag`'s weights.

    >>> table = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> gather.bag_weights_grad(np.ones((1, 2)), table, [[1, 0]], weights=np.ones((1, 2))).tolist()
    [[7.0, 3.0]]
    """
    clauses = ("sum", include_last_offset, wrap_negative, out_of_range, padding)
    result: Array = run(
        "bag_weights_grad",
        (grad, _table(data, grad, True), indices, offsets, weights_for(grad, weights)),
        clauses,
        out,
    )
    return result
