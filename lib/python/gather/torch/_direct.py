"""Calls on PyTorch's tensors that do not pass through its dispatcher, which costs more than a small lookup."""

import ctypes
from typing import Any

import torch
from torch.autograd import forward_ad

from gather import _core

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def _share_threads() -> None:
    library = ctypes.CDLL(torch._C.__file__)
    if not hasattr(library, "torch_parallel_for"):
        raise ImportError(f"gather needs PyTorch 2.10 or later, but found {torch.__version__}")
    parallel_for, count = (
        ctypes.cast(function, ctypes.c_void_p).value or 0
        for function in (library.torch_parallel_for, library.torch_get_num_threads)
    )
    _core.use_pytorchs_threads(torch.Tensor, parallel_for, count)


_share_threads()


def is_unobserved(arrays: tuple[Any, ...]) -> bool:
    """Whether no tracer, mode or subclass must see a call, and the elements are as they are stored."""
    for array in arrays:
        if array is not None and (
            type(array) not in PLAIN_TYPES
            or not (array.is_cpu or array.is_cuda)
            or array.is_conj()
            or array.is_neg()
        ):
            return False
    return not (
        torch._C._len_torch_function_stack()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )


def refuse_tangents(arrays: tuple[Any, ...]) -> None:
    """They would be dropped without a word."""
    if forward_ad._current_level >= 0 and any(
        isinstance(array, torch.Tensor) and forward_ad.unpack_dual(array).tangent is not None
        for array in arrays
    ):
        raise NotImplementedError("gather has no forward-mode derivatives")


def call_untracked(overloads: _core.Overloads, arrays: tuple[Any, ...], out: Any) -> Any:
    """For a call that autograd cannot follow."""
    written = [each for each in (out if isinstance(out, tuple) else (out,)) if isinstance(each, torch.Tensor)]
    read = [each for each in arrays if isinstance(each, torch.Tensor)]
    if torch.is_grad_enabled() and any(each.requires_grad for each in (*read, *written)):
        raise ValueError(
            "a tensor requires grad, which this call would lose; use torch.no_grad() or detach()"
        )
    if any(each.is_conj() or each.is_neg() for each in written):
        raise ValueError("out cannot be written: it is a conjugated or negated view")
    if any(0 in each.stride() and not each.is_contiguous() for each in written):
        raise ValueError("out cannot be written: it is a broadcast view")
    refuse_tangents(arrays)
    stored = tuple(
        each.resolve_conj().resolve_neg() if isinstance(each, torch.Tensor) else each for each in arrays
    )
    # So that autograd notices if it had saved one of them.
    torch.autograd.graph.increment_version(written)
    return overloads.call(stored, out)
