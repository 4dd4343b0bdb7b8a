"""NumPy calls libgather.so with no copy. Usage: numpy_ctypes.py path/to/libgather.so"""

import ctypes as c
import sys
from pathlib import Path
from typing import Any

import numpy as np

library = c.CDLL(sys.argv[1])
library.gather_function_entry.restype = c.c_void_p
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
DLTensor = c.c_int64 * 6  # its fields are never touched here


class Status(c.Structure):
    _fields_ = (("code", c.c_int), ("message", c.c_char * 1024))


class Call(c.Structure):
    _fields_ = (
        ("input_count", c.c_int),
        ("inputs", c.POINTER(DLTensor)),
        ("result_count", c.c_int),
        ("results", c.POINTER(DLTensor)),
        ("threads", c.c_int),
        ("pool", c.c_void_p),
        ("stream", c.c_void_p),
    )


def require(function: Any, *arguments: object) -> None:
    status = Status()
    if function(*arguments, c.byref(status)):
        raise RuntimeError(status.message.decode())


module, function = c.c_void_p(), c.c_void_p()
require(library.gather_module_open, bytes(Path(__file__).with_name("lookup.mlir")), c.byref(module))
require(library.gather_function_create, module, None, c.byref(function))

table = np.arange(24, dtype=np.float32).reshape(6, 4)
ids = np.array([5, 0, -2])
rows = np.empty((3, 4), np.float32)

# A PyTorch tensor has __dlpack__ too. Each capsule keeps its array alive.
capsules = [array.__dlpack__() for array in (table, ids, rows)]
tensors = [DLTensor.from_address(capsule_pointer(capsule, b"dltensor")) for capsule in capsules]
call = Call(2, (DLTensor * 2)(*tensors[:2]), 1, c.pointer(tensors[2]))
require(library.gather_entry_call, c.c_void_p(library.gather_function_entry(function)), c.byref(call))
print(rows)

library.gather_function_destroy(function)
library.gather_module_destroy(module)
