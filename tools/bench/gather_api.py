"""The C API through ctypes, for the benchmark and the tests. It is no public interface.

A tensor is a NumPy array of any type of the right width.
"""

import ctypes as c
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BUILD = Path(os.environ.get("GATHER_BUILD", Path(__file__).resolve().parent / "../../build"))
BACKENDS = {"cpu": 0, "reference": 1, "cuda": 2, "vulkan": 3}
FAILED, DIFFERENT, UNAVAILABLE = 1, 3, 4


def struct(**fields: Any) -> Any:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Sizes = c.POINTER(c.c_int64)
DataType = struct(code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16)
Tensor = struct(
    data=c.c_void_p,
    device=c.c_int * 2,
    ndim=c.c_int,
    dtype=DataType,
    shape=Sizes,
    strides=Sizes,
    offset=c.c_uint64,
)
Status = struct(code=c.c_int, message=c.c_char * 1024)
Type = struct(text=c.c_char_p, dtype=DataType, bits=c.c_int, rank=c.c_int, limits=Sizes)
Signature = struct(
    name=c.c_char_p,
    input_count=c.c_int,
    result_count=c.c_int,
    inputs=c.POINTER(Type),
    results=c.POINTER(Type),
)
EntryHead = struct(signature=Signature, backend=c.c_int, shapes_need_data=c.c_bool)
Call = struct(
    input_count=c.c_int,
    inputs=c.POINTER(Tensor),
    result_count=c.c_int,
    results=c.POINTER(Tensor),
    threads=c.c_int,
    pool=c.c_void_p,
    stream=c.c_void_p,
)
Explain = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)
Options = struct(
    entry=c.c_char_p,
    backend=c.c_int,
    cpu=c.c_char_p,
    triple=c.c_char_p,
    examples=c.POINTER(Tensor),
    explain=Explain,
    context=c.c_void_p,
)

# In the GPU bundle, this file lies beside a library of its own.
BUNDLED = Path(__file__).resolve().with_name("libbundle.so")
library = c.CDLL(str(BUNDLED if BUNDLED.exists() else BUILD / "lib/libgather.so"))


class GatherError(Exception):
    def __init__(self, status: Any) -> None:
        super().__init__(status.message.decode(errors="replace"))
        self.code = status.code


def call(name: str, *arguments: object) -> None:
    status = Status()
    if getattr(library, "gather_" + name)(*arguments, c.byref(status)):
        raise GatherError(status)


def as_tensor(array: Array, dtype: Any = None) -> Any:
    dtype = dtype or DataType(
        {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[array.dtype.kind], 8 * array.itemsize, 1
    )
    sizes = c.c_int64 * array.ndim
    strides = sizes(*(stride // array.itemsize for stride in array.strides))
    return Tensor(array.ctypes.data, (1, 0), array.ndim, dtype, sizes(*array.shape), strides, 0)


def as_tensors(arrays: Sequence[Array], types: Any = None) -> Any:
    return (Tensor * len(arrays))(
        *(as_tensor(array, types and types[i].dtype) for i, array in enumerate(arrays))
    )


def empty_like(tensor: Any) -> Array:
    """A type that NumPy lacks is unsigned."""
    kind = {0: "i", 2: "f", 5: "c", 6: "b"}.get(tensor.dtype.code, "u")
    width = tensor.dtype.bits * tensor.dtype.lanes // 8
    is_numpys = width in ((8, 16) if kind == "c" else (1, 2, 4, 8))
    return np.empty(tensor.shape[: tensor.ndim], f"{kind if is_numpys else 'V'}{width}")


def take_array(tensor: Any) -> Array:
    """Copies a tensor that the library made, and destroys it."""
    array = empty_like(tensor)
    call("tensor_copy", c.byref(as_tensor(array, tensor.dtype)), c.byref(tensor))
    library.gather_tensor_destroy(c.byref(tensor))
    return array


class Entry:
    def __init__(self, address: int) -> None:
        self.entry, self.signature = c.c_void_p(address), Signature.from_address(address)
        self.shapes_need_data: bool = EntryHead.from_address(address).shapes_need_data

    def request(self, inputs: Sequence[Array], out: Sequence[Array] = (), threads: int = 0) -> Any:
        count = self.signature.result_count
        results = as_tensors(out, self.signature.results) if out else (Tensor * count)()
        return Call(len(inputs), as_tensors(inputs, self.signature.inputs), count, results, threads)

    def __call__(self, *inputs: Array, threads: int = 0, out: Sequence[Array] = ()) -> Sequence[Array]:
        request = self.request(inputs, out, threads)
        call("entry_call", self.entry, c.byref(request))
        return out or [take_array(result) for result in request.results[: request.result_count]]

    def shapes(self, *inputs: Array) -> Sequence[tuple[int, ...]]:
        request = self.request(inputs)
        call("entry_shapes", self.entry, c.byref(request))
        results = request.results[: request.result_count]
        shapes = [tuple(result.shape[: result.ndim]) for result in results]
        for result in results:
            library.gather_tensor_destroy(c.byref(result))
        return shapes

    def prepare_and_call(self, *inputs: Array, threads: int = 0) -> Sequence[Array]:
        prepared = c.c_void_p()
        call("entry_prepare", self.entry, c.byref(self.request(inputs, (), threads)), c.byref(prepared))
        library.gather_prepared_results.restype = c.POINTER(Tensor)
        try:
            described = library.gather_prepared_results(prepared)
            results = [empty_like(described[i]) for i in range(self.signature.result_count)]
            addresses = [array.ctypes.data for array in (*inputs, *results)]
            call("prepared_call", prepared, (c.c_void_p * len(addresses))(*addresses))
        finally:
            library.gather_prepared_destroy(prepared)
        return results


class Module:
    def __init__(self, text: str) -> None:
        self.handle, source = c.c_void_p(), text.encode()
        call("module_parse", source, c.c_size_t(len(source)), b"source", c.byref(self.handle))
        weakref.finalize(self, library.gather_module_destroy, self.handle)

    def read_tuning(self, path: str) -> None:
        call("module_read_tuning", self.handle, path.encode())

    def tune(self, inputs: Sequence[Array], threads: int, seconds: float) -> str:
        """Tunes the default entry, and gives the text of a tuning file."""
        request = self.function("reference").request(inputs, threads=threads)
        call("module_tune", self.handle, None, c.byref(request), c.c_double(seconds), None)
        text = struct(data=c.c_void_p, size=c.c_size_t)()
        call("module_tuning_text", self.handle, c.byref(text))
        tuning = c.string_at(text.data, text.size).decode()
        c.CDLL(None).free(c.c_void_p(text.data))
        return tuning

    def function(
        self, backend: str = "cpu", entry: str = "", cpu: str = "", examples: Sequence[Array] = ()
    ) -> "Function":
        return Function(self, BACKENDS[backend], entry.encode() or None, cpu.encode() or None, examples)


class Function(Entry):
    def __init__(
        self, module: Module, backend: int, entry: bytes | None, cpu: bytes | None, examples: Sequence[Array]
    ) -> None:
        self.handle, signature = c.c_void_p(), c.POINTER(Signature)()
        lines: list[str] = []
        self.explanation = lines
        call("module_signature", module.handle, entry, c.byref(signature))
        options = Options(entry, backend, cpu, explain=Explain(lambda _, line: lines.append(line.decode())))
        if examples:
            options.examples = as_tensors(examples, signature.contents.inputs)
        call("function_create", module.handle, c.byref(options), c.byref(self.handle))
        weakref.finalize(self, library.gather_function_destroy, self.handle)
        library.gather_function_entry.restype = c.c_void_p
        super().__init__(library.gather_function_entry(self.handle))

    def check(self, *inputs: Array, threads: int = 0, out: Sequence[Array] = ()) -> Sequence[Array]:
        request = self.request(inputs, out, threads)
        call("function_check", self.handle, c.byref(request))
        return out or [take_array(result) for result in request.results[: request.result_count]]


def tensor_type(shape: Sequence[object], element: str) -> str:
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def single_op(op: str, operands: Sequence[str], *results: str) -> str:
    """A function of one op, whose operands are %0, %1 and so on."""
    arguments = ", ".join(f"%{i}: {operand}" for i, operand in enumerate(operands))
    names, types = ", ".join(f"%r{i}" for i in range(len(results))), ", ".join(results)
    return (
        f"func.func @main({arguments}) -> ({types}) {{\n"
        f"  {names} = {op} : ({', '.join(operands)}) -> ({types})\n  return {names} : {types}\n}}\n"
    )
