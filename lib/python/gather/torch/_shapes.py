"""Each op's results, for tensors that have no elements and perhaps symbolic sizes.

The kernels check the rules when they run. Only what a shape cannot be made without is checked here.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _counted_from_start(name: str, value: int, rank: int, most: int) -> int:
    if not -rank <= value <= most:
        raise ValueError(f"{name} {value} is not in [{-rank}, {most}]")
    return value + rank if value < 0 else value


def take_dimensions(data: Tensor, indices: Tensor, axis: int, batch_dims: int) -> tuple[int, int]:
    return (
        _counted_from_start("axis", axis, data.dim(), data.dim() - 1),
        _counted_from_start("batch_dims", batch_dims, indices.dim(), indices.dim()),
    )


def _take(data: Tensor, indices: Tensor, axis: int, batch_dims: int, *_: Any) -> Tensor:
    axis, batch_dims = take_dimensions(data, indices, axis, batch_dims)
    return data.new_empty((*data.shape[:axis], *indices.shape[batch_dims:], *data.shape[axis + 1 :]))


def _elements(data: Tensor, indices: Tensor, *_: Any) -> Tensor:
    return data.new_empty(indices.shape)


def _nd(data: Tensor, indices: Tensor, batch_dims: int, *_: Any) -> Tensor:
    return data.new_empty((*indices.shape[:-1], *data.shape[batch_dims + int(indices.shape[-1]) :]))


def _bag(data: Tensor, indices: Tensor, offsets: Tensor | None, _: Tensor | None, *clauses: Any) -> Tensor:
    _reduction, include_last_offset, *_rule, widen, _sparse = clauses
    bags = indices.shape[0] if offsets is None else offsets.shape[0] - int(include_last_offset)
    return data.new_empty((bags, *data.shape[1:]), dtype=torch.float32 if widen else data.dtype)


def _dense_gradient(grad: Tensor, data: Tensor, *_: Any) -> Tensor:
    return grad.new_empty(data.shape)


def _bag_gradient(_grad: Tensor, data: Tensor, *_: Any) -> Tensor:
    return data.new_empty(data.shape)


def _rows_and_sums(like: Tensor, data: Tensor) -> tuple[Tensor, Tensor]:
    count = torch.library.get_ctx().new_dynamic_size()
    return like.new_empty((count,), dtype=torch.int64), like.new_empty((count, *data.shape[1:]))


def _coo(like: Tensor, data: Tensor) -> Tensor:
    rows, sums = like.new_empty((1, 0), dtype=torch.int64), like.new_empty((0, *data.shape[1:]))
    return torch.sparse_coo_tensor(rows, sums, data.shape, check_invariants=False, is_coalesced=True)


def _weights_gradient(
    _grad: Tensor, _data: Tensor, _indices: Tensor, _offsets: Any, weights: Tensor, *_: Any
) -> Tensor:
    return weights.new_empty(weights.shape)


RESULTS: dict[str, Callable[..., Any]] = {
    "take": _take,
    "elements": _elements,
    "nd": _nd,
    "bag": _bag,
    "take_grad": _dense_gradient,
    "elements_grad": _dense_gradient,
    "nd_grad": _dense_gradient,
    "sparse_grad": lambda grad, data, *_: _rows_and_sums(grad, data),
    "bag_grad": _bag_gradient,
    "sparse_bag_grad": lambda _grad, data, *_: _rows_and_sums(data, data),
    "sparse_grad_coo": lambda grad, data, *_: _coo(grad, data),
    "sparse_bag_grad_coo": lambda _grad, data, *_: _coo(data, data),
    "bag_weights_grad": _weights_gradient,
}
