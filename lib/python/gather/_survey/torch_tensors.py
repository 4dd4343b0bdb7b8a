"""What the two readers that run PyTorch share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from gather._survey.model import Array, Problem
from gather._survey.snippet import element_type, numpy_type
from gather._survey.timing import median_seconds

FRAMEWORK = f"PyTorch {torch.__version__}"
# Words in the names of lookups, and of ops that only sound like one.
_LOOKUPS = ("gather", "embedding", "index_select", "index.Tensor", "take")
_OTHERS = ("backward", "all_gather", "allgather", "renorm", "rotary")


def is_gather(name: str) -> bool:
    return any(word in name.replace("Gather", "gather") for word in _LOOKUPS) and not any(
        word in name.lower() for word in _OTHERS
    )


def element_of(dtype: torch.dtype) -> str | None:
    return element_type(str(dtype).removeprefix("torch."))


def numpy_type_of(dtype: torch.dtype) -> np.dtype[Any]:
    found = numpy_type(element_of(dtype) or "")
    if found is None:
        raise Problem(f"arrays cannot hold {dtype}")
    return found


def to_array(tensor: torch.Tensor) -> Array:
    """With the same strides. PyTorch gives NumPy no bfloat16 or float8, so those go as their bits."""
    plain = tensor.detach().cpu().resolve_conj()
    if plain.dtype.is_floating_point and plain.element_size() <= 2:
        plain = plain.view(torch.int16 if plain.element_size() == 2 else torch.int8)
    array: Array = plain.numpy().view(numpy_type_of(tensor.dtype))
    return array


def to_tensor(array: Array) -> torch.Tensor:
    """A copy, which the model may change."""
    if array.dtype.name.startswith(("bfloat", "float8")):
        return torch.from_numpy(array.view(f"i{array.itemsize}").copy()).view(
            getattr(torch, array.dtype.name)
        )
    return torch.from_numpy(array.copy())


def time_without_gradients(call: Callable[[], object]) -> float:
    with torch.no_grad():
        return median_seconds(call)


def time_empty_call() -> float:
    element, clone = torch.zeros(1), torch.ops.aten.clone.default
    return time_without_gradients(lambda: clone(element))
