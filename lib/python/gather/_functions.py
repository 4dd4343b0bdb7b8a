"""Whole functions of IR."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gather import _core, _elements, _modules
from gather._dispatch import is_pytorchs
from gather._hooks import Declared, Operand

Source = str | bytes | os.PathLike[str]
Backend = Literal["cpu", "reference", "cuda", "vulkan"]
State = tuple[bytes, str, str | None, Backend]  # the IR, its name, the entry and the back end


def _read(source: Source) -> tuple[bytes, str]:
    """The IR, and its name in messages."""
    if isinstance(source, bytes):
        return source, "<bytes>"
    # A function has braces, and a file's name seldom has.
    if isinstance(source, str) and ("\n" in source or ("{" in source and not os.path.exists(source))):
        return source.encode(), "<text>"
    return Path(source).read_bytes(), os.fspath(source)


def _as_declared(value: object, declared: Declared) -> object:
    """Python's own numbers and lists take the argument's type."""
    if isinstance(value, np.generic) or not isinstance(value, int | float | complex | list | tuple):
        return value
    wanted, given = _elements.numpy_type_of(declared.dtype), np.asarray(value)
    converted = given.astype(wanted)
    if wanted.kind in "iub" and not np.array_equal(converted, given):
        raise ValueError(f"not all of the numbers fit {declared.text}")
    return converted


def _compiler(
    module: _core.Module, name: str, inputs: tuple[Declared, ...], backend: int
) -> Callable[[tuple[Operand | None, ...]], _core.Kernel]:
    """Compiles at once, unless the arguments must tell their ranks."""
    is_ranked = all(declared.rank >= 0 for declared in inputs)
    kernel = module.compile(name, backend, None, False) if is_ranked else None

    def kernel_for(operands: tuple[Operand | None, ...]) -> _core.Kernel:
        for i, (operand, declared) in enumerate(zip(operands, inputs, strict=True)):
            if operand is None or (declared.dtype in _elements.NAMES and operand.dtype != declared.dtype):
                given = _elements.names_of(operand.dtype).numpy if operand else None
                raise TypeError(f"input {i}: @{name} expects {declared.text}, but got {given}")
        shapes = tuple(operand.shape for operand in operands if operand)
        return kernel or module.compile(name, backend, shapes, False)

    return kernel_for


class Function:
    """What `compile` gives. Call it with an array for each argument."""

    name: str
    inputs: tuple[str, ...]
    """The arguments' types, as MLIR writes them."""
    results: tuple[str, ...]

    def __init__(self, source: Source, *, entry: str | None = None, backend: Backend = "cpu") -> None:
        if backend not in _modules.BACKENDS:
            raise ValueError(f"backend must be one of {', '.join(_modules.BACKENDS)}, but is {backend!r}")
        self.__setstate__((*_read(source), entry, backend))

    def __getstate__(self) -> State:
        return self._state

    def __setstate__(self, state: State) -> None:
        self._state = state
        ir, file_name, entry, backend = state
        module = _modules.parse(ir, file_name)
        self.name, self._declared, results = module.signature(entry)
        self.inputs = tuple(declared.text for declared in self._declared)
        self.results = tuple(declared.text for declared in results)
        self._overloads = _core.Overloads(
            _compiler(module, self.name, self._declared, _modules.BACKENDS[backend])
        )

    def __call__(self, *arrays: Any, out: Any = None) -> Any:
        """Gives the result, or a tuple if there are several. `out` is the same."""
        if len(arrays) != len(self.inputs):
            raise TypeError(f"@{self.name} takes {len(self.inputs)} inputs, but got {len(arrays)}")
        if any(type(array) is not np.ndarray for array in (*arrays, *([] if out is None else [out]))):
            arrays = tuple(map(_as_declared, arrays, self._declared))
            if is_pytorchs(arrays, out):
                from gather.torch import _direct

                return _direct.call_untracked(self._overloads, arrays, out)
        return self._overloads.call(arrays, out)

    def __repr__(self) -> str:
        return f"<gather.Function @{self.name}({', '.join(self.inputs)}) -> ({', '.join(self.results)})>"


def compile(source: Source, *, entry: str | None = None, backend: Backend = "cpu") -> Function:
    """Compiles a function of MLIR text or bytecode, or of the file that holds it, as gather-run does.

    `entry` defaults to @main, or to the only public function.

    >>> rows = gather.compile('''
    ...     func.func @rows(%table: tensor<?xf32>, %ids: tensor<?xi64>) -> tensor<?xf32> {
    ...       %r = gather.take %table[%ids] : (tensor<?xf32>, tensor<?xi64>) -> tensor<?xf32>
    ...       return %r : tensor<?xf32>
    ...     }''')
    >>> rows([0.5, 1.5], [1, 1, 0]).tolist()
    [1.5, 1.5, 0.5]
    """
    return Function(source, entry=entry, backend=backend)


def run_passes(
    source: Source,
    *passes: str,
    locations: bool = False,
    generic: bool = False,
    on_remark: Callable[[str], object] | None = None,
) -> str:
    """The text of the IR after these passes, each written as in gather-opt's --pass-pipeline.

    `locations` and `generic` say how to print it. `on_remark` hears each remark and warning.

    >>> "gather.take" in gather.run_passes('''
    ...     func.func @f(%x: tensor<9xf32>, %i: tensor<2xi64>) -> tensor<2xf32> {
    ...       %r = "onnx.Gather"(%x, %i) : (tensor<9xf32>, tensor<2xi64>) -> tensor<2xf32>
    ...       return %r : tensor<2xf32>
    ...     }''', "gather-import")
    True
    """
    ir, name = _read(source)
    pipeline = f"builtin.module({','.join(each.removeprefix('--') for each in passes)})"
    text, remarks = _core.transform(ir, os.fsencode(name), pipeline, locations, generic)
    for remark in remarks.split(b"\0")[:-1]:
        if on_remark:
            on_remark(remark.decode(errors="replace"))
    return text
