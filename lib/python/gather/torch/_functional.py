"""PyTorch's lookups, with its own arguments. Each refuses what it would not do as PyTorch does."""

from typing import Any

import torch
from torch import Tensor

from gather.torch._ops import run

INDEX_TYPES = (torch.int64, torch.int32)


def refuse_what_we_lack(max_norm: float | None, scale_grad_by_freq: bool) -> None:
    if max_norm is not None:
        raise ValueError("gather does not support max_norm")
    if scale_grad_by_freq:
        raise ValueError("gather does not support scale_grad_by_freq")


def _check_indices(name: str, indices: Tensor) -> None:
    if not isinstance(indices, Tensor) or indices.dtype not in INDEX_TYPES:
        raise TypeError(f"{name} must be a tensor of int32 or int64")
    if indices.is_nested:
        raise ValueError(f"gather does not support a nested tensor as {name}")


def _padding_row(weight: Tensor, padding_idx: int | None) -> int | None:
    if weight.dim() != 2:
        raise ValueError(f"weight must have 2 dimensions, but has {weight.dim()}")
    if padding_idx is None:
        return None
    if not -weight.shape[0] <= padding_idx < weight.shape[0]:
        raise ValueError(f"padding_idx {padding_idx} is not within num_embeddings")
    return padding_idx if padding_idx >= 0 else padding_idx + int(weight.shape[0])


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    refuse_what_we_lack(max_norm, scale_grad_by_freq)
    _check_indices("input", input)
    rows: Tensor = run(
        "take", (weight, input), (0, 0, False, "error", _padding_row(weight, padding_idx), sparse), None
    )
    return rows


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    refuse_what_we_lack(max_norm, scale_grad_by_freq)
    _check_indices("input", input)
    if offsets is not None:
        _check_indices("offsets", offsets)
    if input.dim() != (2 if offsets is None else 1):
        raise ValueError("input must have 1 dimension with offsets, and 2 without")
    clauses = (mode, include_last_offset, False, "error", _padding_row(weight, padding_idx), False, sparse)
    bags: Tensor = run("bag", (weight, input, offsets, per_sample_weights), clauses, None)
    return bags


def aten_embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    padding = padding_idx if padding_idx >= 0 else None
    return embedding(indices, weight, padding, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    _check_indices("index", index)
    if index.dim() > 1:
        raise ValueError("index must be a scalar or a vector")
    slices: Tensor = run("take", (input, index.reshape(-1)), (dim, 0, False, "error", None, False), None)
    return slices


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    _check_indices("index", index)
    if sparse_grad:
        raise ValueError("gather does not support sparse_grad")
    if input.dim() == 0 or index.dim() != input.dim():
        raise ValueError("input and index must have the same dimensions, and at least one")
    found: Tensor = run("elements", (input, index), (dim, False, "error"), None)
    return found


def _is_whole(entry: Any) -> bool:
    return isinstance(entry, slice) and entry.start is None and entry.stop is None and entry.step is None


def subscript(data: Tensor, key: Any) -> Tensor:
    """`data[key]`, with one tensor among whole slices, or with several that come first."""
    entries = list(key) if isinstance(key, tuple) else [key]
    for at, entry in enumerate(entries):
        if entry is Ellipsis:
            entries[at : at + 1] = [slice(None)] * (data.dim() - len(entries) + 1)
            break
    axes = [axis for axis, entry in enumerate(entries) if not _is_whole(entry)]
    tensors = [entries[axis] for axis in axes]
    for tensor in tensors:
        _check_indices("each index", tensor)
    # PyTorch takes a tensor of no dimensions for an integer, and gives a view.
    if not tensors or any(tensor.dim() == 0 or tensor.device != data.device for tensor in tensors):
        raise ValueError("an index is a scalar, or is on another device")
    if len(axes) > 1 and axes != list(range(len(axes))):
        raise ValueError("several index tensors must come first")
    found: Tensor = (
        run("take", (data, tensors[0]), (axes[0], 0, True, "error", None, False), None)
        if len(axes) == 1
        else run("nd", (data, torch.stack(torch.broadcast_tensors(*tensors), -1)), (0, True, "error"), None)
    )
    return found
