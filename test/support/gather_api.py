"""The C API through ctypes, for tests. Tensors are NumPy arrays of any type of the right width."""

import ctypes as c
import os
import re
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("GATHER_BUILD", Path(__file__).parents[2] / "build"))
LLVM_TOOLS = Path(re.search(r'llvm_tools = r"(.*)"', (BUILD / "test/lit.site.cfg.py").read_text())[1])
BACKENDS = {"cpu": 0, "reference": 1, "cuda": 2, "vulkan": 3}
FAILED, DIFFERENT, UNAVAILABLE = 1, 3, 4


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Sizes = c.POINTER(c.c_int64)
DataType = struct(code=c.c_uint8, bits=c.c_uint8, lanes=c.c_uint16)
Tensor = struct(
    data=c.c_void_p, device=c.c_int * 2, ndim=c.c_int, dtype=DataType, shape=Sizes, strides=Sizes, offset=c.c_uint64
)
Status = struct(code=c.c_int, message=c.c_char * 1024)
Type = struct(text=c.c_char_p, dtype=DataType, bits=c.c_int, rank=c.c_int, limits=Sizes)
Signature = struct(
    name=c.c_char_p, input_count=c.c_int, result_count=c.c_int, inputs=c.POINTER(Type), results=c.POINTER(Type)
)
Call = struct(
    input_count=c.c_int, inputs=c.POINTER(Tensor), result_count=c.c_int, results=c.POINTER(Tensor),
    threads=c.c_int, pool=c.c_void_p, stream=c.c_void_p,
)
Explain = c.CFUNCTYPE(None, c.c_void_p, c.c_char_p)
Options = struct(
    entry=c.c_char_p, backend=c.c_int, cpu=c.c_char_p, triple=c.c_char_p, examples=c.POINTER(Tensor),
    explain=Explain, context=c.c_void_p,
)
Shape = struct(rank=c.c_int, low=c.c_int64 * 32, high=c.c_int64 * 32)
OpInfo = struct(
    name=c.c_char_p, axis=c.c_int64, batch_dims=c.c_int64, wrap_negative=c.c_bool, out_of_range=c.c_int,
    reduction=c.c_int, has_offsets=c.c_bool, has_weights=c.c_bool,
)

library = c.CDLL(str(BUILD / "lib/libgather.so"))
library.gather_function_entry.restype = c.c_void_p


class GatherError(Exception):
    def __init__(self, status):
        super().__init__(status.message.decode(errors="replace"))
        self.code = status.code


def call(name, *arguments):
    status = Status()
    if getattr(library, "gather_" + name)(*arguments, c.byref(status)):
        raise GatherError(status)


def as_tensor(array, dtype=None):
    dtype = dtype or DataType({"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[array.dtype.kind], 8 * array.itemsize, 1)
    sizes = c.c_int64 * array.ndim
    strides = sizes(*(stride // array.itemsize for stride in array.strides))
    return Tensor(array.ctypes.data, (1, 0), array.ndim, dtype, sizes(*array.shape), strides, 0)


def as_tensors(arrays, types=None):
    return (Tensor * len(arrays))(*(as_tensor(array, types and types[i].dtype) for i, array in enumerate(arrays)))


def take_array(tensor):
    """A type that NumPy lacks comes as unsigned integers."""
    kind = {0: "i", 2: "f", 5: "c", 6: "b"}.get(tensor.dtype.code, "u")
    array = np.empty(tensor.shape[: tensor.ndim], f"{kind}{tensor.dtype.bits * tensor.dtype.lanes // 8}")
    c.memmove(array.ctypes.data, tensor.data, array.nbytes)
    library.gather_tensor_destroy(c.byref(tensor))
    return array


class Module:
    def __init__(self, text):
        self.handle = c.c_void_p()
        source = text.encode()
        call("module_parse", source, c.c_size_t(len(source)), b"test", c.byref(self.handle))

    def __del__(self):
        library.gather_module_destroy(self.handle)

    def function(self, backend="cpu", **options):
        return Function(self, backend, **options)


class Function:
    def __init__(self, module, backend, entry=None, cpu=None, examples=None):
        self.handle, self.explanation = c.c_void_p(), []
        signature = c.POINTER(Signature)()
        call("module_signature", module.handle, entry and entry.encode(), c.byref(signature))
        self.signature, lines = signature.contents, self.explanation
        options = Options(
            entry and entry.encode(), BACKENDS[backend], cpu and cpu.encode(), None,
            as_tensors(examples, self.signature.inputs) if examples else None,
            Explain(lambda _, line: lines.append(line.decode())),
        )
        call("function_create", module.handle, c.byref(options), c.byref(self.handle))
        self.entry = c.c_void_p(library.gather_function_entry(self.handle))

    def __del__(self):
        library.gather_function_destroy(self.handle)

    def __call__(self, *inputs, threads=0, check=False, out=None):
        count = self.signature.result_count
        results = as_tensors(out, self.signature.results) if out else (Tensor * count)()
        request = Call(len(inputs), as_tensors(inputs, self.signature.inputs), count, results, threads)
        call(*(("function_check", self.handle) if check else ("entry_call", self.entry)), c.byref(request))
        return out or [take_array(result) for result in results]


def tensor_type(shape, element):
    return "tensor<" + "".join(f"{size}x" for size in shape) + element + ">"


def single_op(op, operands, *results):
    """A function of one op, whose operands are %0, %1 and so on."""
    arguments = ", ".join(f"%{i}: {operand}" for i, operand in enumerate(operands))
    names, types = ", ".join(f"%r{i}" for i in range(len(results))), ", ".join(results)
    return (
        f"func.func @main({arguments}) -> ({types}) {{\n"
        f"  {names} = {op} : ({', '.join(operands)}) -> ({types})\n  return {names} : {types}\n}}\n"
    )
