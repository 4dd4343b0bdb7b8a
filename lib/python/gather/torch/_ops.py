"""The ops as PyTorch knows them, in torch.ops.gather. Saved programs name them, so their schemas are fixed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from gather._kernels import overloads
from gather._spelling import OPS
from gather.torch import _autograd, _direct, _shapes

SCHEMA_TYPES = {
    **dict.fromkeys(("grad", "data", "indices"), "Tensor"),
    **dict.fromkeys(("offsets", "weights"), "Tensor?"),
    **dict.fromkeys(("axis", "batch_dims"), "int"),
    **dict.fromkeys(("out_of_range", "reduction"), "str"),
    **dict.fromkeys(("wrap_negative", "include_last_offset", "accumulate", "widen", "sparse"), "bool"),
    "padding": "int?",
}


def _as_tensor(array: Any, device: torch.device) -> torch.Tensor | None:
    if array is None or isinstance(array, torch.Tensor):
        return array
    # PyTorch takes no negative strides, other byte order or read-only memory.
    if isinstance(array, np.ndarray) and not torch.compiler.is_compiling():
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    # It would also round a list's floats to 32 bits.
    elif not torch.compiler.is_compiling() and not hasattr(array, "__dlpack__"):
        array = np.asarray(array)
    return torch.as_tensor(array, device=device)


def run(op: str, arrays: tuple[Any, ...], clauses: tuple[Any, ...], out: Any) -> Any:
    if not torch.compiler.is_compiling():
        if out is not None or not isinstance(arrays[0], torch.Tensor):
            return _direct.call_untracked(overloads(op, clauses), arrays, out)
        _direct.refuse_tangents(arrays)
        if _direct.is_unobserved(arrays):
            if torch.is_grad_enabled() and torch._C._any_requires_grad(*arrays):
                return _autograd.Gather.apply(*arrays, (op, clauses, run))
            return overloads(op, clauses).call(arrays, None)
    tensors = [_as_tensor(each, arrays[0].device) for each in arrays]
    result = getattr(torch.ops.gather, op).default(*tensors, *clauses)
    if out is None:
        return result
    if (out.shape, out.dtype) != (result.shape, result.dtype):
        raise ValueError("out does not have the result's shape and type")
    return out.copy_(result)


def _kernel(op: str, *arguments: Any) -> Any:
    count = len(OPS[op].operands)
    return overloads(op, arguments[count:]).call(arguments[:count], None)


def _as_coo(op: str, grad: torch.Tensor, data: torch.Tensor, *others: Any) -> torch.Tensor:
    rows, sums = _kernel(op, grad, data, *others)
    return torch.sparse_coo_tensor(rows[None], sums, data.shape, check_invariants=False, is_coalesced=True)


def _define(name: str, op: str, results: str, kernel: Callable[..., Any]) -> None:
    arguments = ", ".join(f"{SCHEMA_TYPES[each]} {each}" for each in (*OPS[op].operands, *OPS[op].clauses))
    # A call waits for its stream, so that a bad index can raise.
    tags = (torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe)
    _library.define(f"{name}({arguments}) -> {results}", tags=tags)
    for device in ("CPU", "CUDA"):
        _library.impl(name, partial(kernel, op), device)
    torch.library.register_fake(f"gather::{name}", _shapes.RESULTS[name], lib=_library)
    _autograd.register(name, op, run, _library)


_library = torch.library.Library("gather", "DEF")
for _op in OPS:
    if _op.startswith("sparse"):
        _define(_op, _op, "(Tensor, Tensor)", _kernel)
        # As one sparse tensor it has no size that depends on data, which a backward pass cannot be traced with.
        _define(f"{_op}_coo", _op, "Tensor", _as_coo)
    else:
        _define(_op, _op, "Tensor", _kernel)
