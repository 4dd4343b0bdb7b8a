"""What the C module calls, off the path of a common call."""

import re
import sys
from typing import Any, NamedTuple

import numpy as np

from gather import _elements
from gather._elements import DLPackType

UNAVAILABLE = 4
CUDA_DEVICES = (2, 13)  # DLPack's numbers for device memory and managed memory
DEFAULT_STREAM = 1

# A status has one code for all of these, and the manual fixes their wording.
FAILURES = (
    (r"indices(\[[\d,]*\])? = \S+ is not in \[-?\d+, \d+\)$", IndexError),
    (r"out of memory", MemoryError),
    (r"rule (G[6-9]|B[457]|D2)\b", TypeError),
)


class Operand(NamedTuple):
    """An array that a kernel is wanted for."""

    dtype: DLPackType
    shape: tuple[int, ...]
    is_on_gpu: bool


class Declared(NamedTuple):
    """A function's argument or result."""

    text: str
    dtype: DLPackType
    rank: int  # -1 if it has none


def exception_for(code: int, message: bytes) -> Exception:
    text = message.decode(errors="replace")
    if code == UNAVAILABLE:
        return RuntimeError(text)
    return next((kind for pattern, kind in FAILURES if re.search(pattern, text)), ValueError)(text)


def dlpack_code_of(dtype: np.dtype[Any]) -> int:
    for (code, _, _), names in _elements.NAMES.items():
        if names.numpy == dtype.name:
            return code
    raise TypeError(f"arrays of {dtype} are not supported: the elements must be numbers that DLPack has")


def numpy_type_of(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    return _elements.numpy_type_of((code, bits, lanes))


def export(array: Any, is_written: bool) -> object:
    """A DLPack capsule, or a NumPy array that DLPack can describe."""
    if hasattr(array, "__dlpack_device__") and not isinstance(array, np.ndarray):
        # We run on the default stream, which the array's library then makes wait for its own work.
        stream = DEFAULT_STREAM if array.__dlpack_device__()[0] in CUDA_DEVICES else None
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 1))
        except TypeError:  # DLPack's own way to tell a library from before version 1
            return array.__dlpack__(stream=stream)
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its .data or .filled()")
    if is_written and not isinstance(array, np.ndarray):
        raise TypeError(f"out must be an array, but is a {type(array).__name__}")
    plain = np.asarray(array)
    if plain.dtype.isnative and not any(stride % (plain.itemsize or 1) for stride in plain.strides):
        return plain
    if is_written:
        raise ValueError("out cannot be written: it needs this machine's byte order, and whole strides")
    return plain.astype(plain.dtype.newbyteorder("="), order="C")


def import_like(like: Any, result: object) -> object:
    """The result as an array of the same library."""
    if hasattr(like, "__array_namespace__"):
        return like.__array_namespace__().from_dlpack(result)
    for kind in type(like).__mro__:
        library = sys.modules.get(kind.__module__.partition(".")[0])
        if from_dlpack := getattr(library, "from_dlpack", None):
            return from_dlpack(result)
    raise TypeError(f"the library of {type(like).__name__} has no from_dlpack, so pass out")
