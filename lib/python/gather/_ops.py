"""The gathers, on any library's arrays."""

from typing import Any, Literal, SupportsIndex, TypeVar

import numpy as np

from gather._dispatch import is_pytorchs, run

Array = TypeVar("Array")
OutOfRange = Literal["error", "zero", "clamp", "unchecked"]
Reduction = Literal["sum", "mean", "max"]


def weights_for(floats: Any, weights: Any) -> Any:
    """A list has no type of its own, so it takes that of the floats that it weighs."""
    if not isinstance(weights, list | tuple) or not hasattr(floats, "dtype"):
        return weights
    if is_pytorchs((floats,), None):
        return floats.new_tensor(weights) if floats.is_floating_point() else weights
    return weights if floats.dtype.kind in "iub" else np.asarray(weights, floats.dtype)


def take(
    data: Array,
    indices: Any,
    axis: SupportsIndex = 0,
    *,
    batch_dims: int = 0,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
    out: Array | None = None,
) -> Array:
    """One slice of `data` along the axis for each index.

    The result's shape is data[:axis] + indices[batch_dims:] + data[axis + 1:]. With `wrap_negative` it is
    NumPy's `take`. `padding` is an index that gets no gradient.

    >>> gather.take(np.array([[1, 2], [3, 4], [5, 6]]), [2, -3], wrap_negative=True).tolist()
    [[5, 6], [1, 2]]
    """
    clauses = (axis, batch_dims, wrap_negative, out_of_range, padding, False)
    result: Array = run("take", (data, indices), clauses, out)
    return result


def elements(
    data: Array,
    indices: Any,
    axis: SupportsIndex = 0,
    *,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    out: Array | None = None,
) -> Array:
    """One element for each index, from the index's own position but for the axis, as `torch.gather` gives.

    >>> gather.elements(np.array([[1, 2], [3, 4]]), [[1], [0]], axis=1).tolist()
    [[2], [3]]
    """
    result: Array = run("elements", (data, indices), (axis, wrap_negative, out_of_range), out)
    return result


def nd(
    data: Array,
    indices: Any,
    *,
    batch_dims: int = 0,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    out: Array | None = None,
) -> Array:
    """One slice for each tuple in the last dimension of `indices`, as `tf.gather_nd` gives.

    >>> gather.nd(np.array([[1, 2], [3, 4]]), [[1, 0], [0, 1]]).tolist()
    [3, 2]
    """
    result: Array = run("nd", (data, indices), (batch_dims, wrap_negative, out_of_range), out)
    return result


def bag(
    data: Array,
    indices: Any,
    offsets: Any = None,
    weights: Any = None,
    *,
    reduction: Reduction = "sum",
    include_last_offset: bool = True,
    wrap_negative: bool = False,
    out_of_range: OutOfRange = "error",
    padding: int | None = None,
    widen: bool = False,
    out: Array | None = None,
) -> Array:
    """The sum, mean or maximum of each bag's rows of `data`.

    A bag is a row of `indices`, or the run of them between two offsets. The last offset is the number of
    indices, unless `include_last_offset` is false. Indices equal to `padding` are skipped. With `widen`,
    narrow floats give a float32 result.

    >>> gather.bag(np.array([[1, 2], [10, 20]]), [0, 1, 1], offsets=[0, 2, 3]).tolist()
    [[11, 22], [10, 20]]
    """
    clauses = (reduction, include_last_offset, wrap_negative, out_of_range, padding, widen, False)
    result: Array = run("bag", (data, indices, offsets, weights_for(data, weights)), clauses, out)
    return result
