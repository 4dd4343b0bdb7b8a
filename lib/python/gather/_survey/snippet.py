"""Writes a small function of a producer's ops, in generic form."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gather import _elements

_ELEMENTS = {names.numpy: names.mlir for names in _elements.NAMES.values()}
_ELEMENTS |= {"int4": "i4", "uint4": "ui4", "object": "!onnx.String"}


class Value(NamedTuple):
    name: str
    type: str


def element_type(numpy_name: str) -> str | None:
    return _ELEMENTS.get(numpy_name)


def numpy_type(element: str) -> np.dtype[Any] | None:
    """Of one of MLIR's element types, if arrays can hold it."""
    signless = element.removeprefix("s")
    found = (dtype for dtype, names in _elements.NAMES.items() if names.mlir == signless)
    return next(map(_elements.numpy_type_of, found), None)


def tensor_type(shape: Sequence[object] | None, element: str, encoding: str = "") -> str:
    """A size that is no number is dynamic."""
    sizes = ["*"] if shape is None else [str(size) if isinstance(size, int) else "?" for size in shape]
    return f"tensor<{'x'.join([*sizes, element])}{encoding and ', '}{encoding}>"


def dense(array: NDArray[Any], element: str) -> str:
    """The attribute that holds an array."""
    if element in ("i1", "i4", "ui4") and array.size:  # Their raw form is MLIR's own affair.
        elements = str(array.astype(np.int8).tolist())
    else:
        elements = f'"0x{array.tobytes().hex()}"' if array.size else ""
    return f"dense<{elements}> : {tensor_type(array.shape, element)}"


def quoted(text: str) -> str:
    """As a string of MLIR, whatever it holds."""
    plain = set(range(0x20, 0x7F)) - set(b'"\\')
    escaped = (chr(byte) if byte in plain else f"\\{byte:02X}" for byte in text.encode(errors="replace"))
    return f'"{"".join(escaped)}"'


class Snippet:
    """The function returns the first result of its last op."""

    def __init__(self) -> None:
        self._arguments: list[Value] = []
        self._lines: list[str] = []
        self._result = Value("", "")

    def argument(self, type: str) -> Value:
        self._arguments.append(Value(f"%arg{len(self._arguments)}", type))
        return self._arguments[-1]

    def constant(self, array: NDArray[Any], element: str) -> Value:
        return self.op(
            "arith.constant",
            [],
            tensor_type(array.shape, element),
            attributes={"value": dense(array, element)},
        )

    def op(
        self, name: str, operands: Sequence[Value], *types: str, attributes: dict[str, str] | None = None
    ) -> Value:
        """Gives the first result."""
        result = f"%{len(self._lines)}"
        written = ", ".join(f"{quoted(key)} = {value}" for key, value in (attributes or {}).items())
        self._lines.append(
            f"{result}:{len(types)} = {quoted(name)}({', '.join(each.name for each in operands)}) {{{written}}}"
            f" : ({', '.join(each.type for each in operands)}) -> ({', '.join(types)})"
        )
        self._result = Value(f"{result}#0", types[0])
        return self._result

    def text(self) -> str:
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self._arguments)
        header = f"func.func @main({arguments}) -> {self._result.type} {{"
        return "\n".join([header, *self._lines, f"return {self._result.name} : {self._result.type}", "}"])
