"""Sends an op to its kernel, or through PyTorch, whose autograd and tracers must see it."""

import sys
from typing import Any

from numpy import ndarray

from gather._kernels import overloads


def is_pytorchs(arrays: tuple[object, ...], out: object) -> bool:
    """Whether any of them is. It does not import PyTorch."""
    torch = sys.modules.get("torch")
    if torch is not None:
        for array in (*arrays, *out) if isinstance(out, tuple) else (*arrays, out):
            if isinstance(array, torch.Tensor):
                return True
    return False


def run(op: str, arrays: tuple[object, ...], clauses: tuple[object, ...], out: object) -> Any:
    # Indices have no gradient, so it does not matter whose they are.
    is_numpys = type(arrays[0]) is ndarray and len(arrays) == 2 and (out is None or type(out) is ndarray)
    if is_numpys or not is_pytorchs(arrays, out):
        return overloads(op, clauses).call(arrays, out)
    from gather.torch import _ops

    return _ops.run(op, arrays, clauses, out)
