"""Exact and fast gathers, on the arrays of NumPy, PyTorch or any library with DLPack.

>>> gather.take(np.array([10, 20, 30]), [2, 0]).tolist()
[30, 10]

`gather.torch` has PyTorch modules and a back end for `torch.compile`.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from gather import _core
from gather._functions import Function, compile, run_passes
from gather._gradients import (
    bag_grad,
    bag_weights_grad,
    elements_grad,
    nd_grad,
    sparse_bag_grad,
    sparse_grad,
    take_grad,
)
from gather._ops import bag, elements, nd, take

__version__: str = _core.version
__all__ = [
    "Function",
    "bag",
    "bag_grad",
    "bag_weights_grad",
    "compile",
    "elements",
    "elements_grad",
    "nd",
    "nd_grad",
    "run_passes",
    "set_num_threads",
    "sparse_bag_grad",
    "sparse_grad",
    "take",
    "take_grad",
]


def set_num_threads(count: int) -> None:
    """The most threads for one call. The default, 0, is one for each core. PyTorch's tensors follow its own count.

    >>> gather.set_num_threads(0)
    """
    _core.set_threads(count)


if TYPE_CHECKING:
    from gather import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "torch":
            return importlib.import_module("gather.torch")
        raise AttributeError(f"module 'gather' has no attribute {name!r}")
