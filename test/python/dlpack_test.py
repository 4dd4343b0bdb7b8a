# RUN: env LD_LIBRARY_PATH=%cuda-double %python %s
"""Another library's arrays, which say only what DLPack does. Its GPU is the CUDA double."""

import ctypes as c
import unittest

import gather
import gather_api
import numpy as np
from gather_api import Tensor, as_tensor, struct
from helpers import ROOT
from numpy.testing import assert_array_equal

CPU, CUDA = 1, 2
TABLE = np.arange(24, dtype="f4").reshape(6, 4)
Deleter = c.CFUNCTYPE(None, c.c_void_p)
Managed = struct(tensor=Tensor, context=c.c_void_p, deleter=c.PYFUNCTYPE(None, c.c_void_p))
Versioned = struct(
    version=c.c_uint32 * 2, context=c.c_void_p, deleter=Deleter, flags=c.c_uint64, tensor=Tensor
)
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
capsule_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
OLD_NAME, NEW_NAME, EXCHANGE_NAME = b"dltensor", b"dltensor_versioned", b"dlpack_exchange_api"


def create(like, device):
    made = Tensor()
    place = struct(kind=c.c_int, number=c.c_int)(*device)
    gather_api.call("tensor_create_on", place, like.dtype, like.ndim, like.shape, c.byref(made))
    return made


class Array:
    """As libraries were before DLPack 1."""

    def __init__(self, tensor, owner=None):
        self.tensor, self.owner, self.streams = tensor, owner, []

    @classmethod
    def of(cls, values, device=(CPU, 0)):
        values = np.asarray(values)
        made = create(as_tensor(values), device)
        gather_api.call("tensor_copy", c.byref(made), c.byref(as_tensor(values)))
        return cls(made)

    def values(self):
        array = gather_api.empty_like(self.tensor)
        gather_api.call("tensor_copy", c.byref(as_tensor(array)), c.byref(self.tensor))
        return array

    def __dlpack_device__(self):
        return tuple(self.tensor.device)

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        self.shared = Managed(self.tensor)
        return new_capsule(c.addressof(self.shared), OLD_NAME, None)


class VersionedArray(Array):
    flags = 0

    def __dlpack__(self, stream=None, max_version=None):
        self.shared = Versioned((1, 1), flags=self.flags, tensor=self.tensor)
        return new_capsule(c.addressof(self.shared), NEW_NAME, None)


def from_dlpack(other):
    capsule = other.__dlpack__()
    return Array(Managed.from_address(capsule_pointer(capsule, OLD_NAME)).tensor, capsule)


class ExchangingArray(Array):
    """With a table of C functions, as PyTorch's tensors have."""

    stream = None


allocated = []


@c.PYFUNCTYPE(c.c_int, c.POINTER(Tensor), c.POINTER(c.c_void_p), c.c_void_p, c.c_void_p)
def allocate(prototype, out, _context, _fail):
    allocated.append(Versioned((1, 1), tensor=create(prototype[0], prototype[0].device)))
    out[0] = c.addressof(allocated[-1])
    return 0


@c.PYFUNCTYPE(c.c_int, c.POINTER(Versioned), c.POINTER(c.c_void_p))
def adopt(shared, out):
    array = ExchangingArray(shared[0].tensor)
    c.pythonapi.Py_IncRef(c.py_object(array))
    out[0] = id(array)
    return 0


@c.PYFUNCTYPE(c.c_int, c.py_object, c.POINTER(Tensor))
def describe(array, out):
    out[0] = array.tensor
    return 0


@c.PYFUNCTYPE(c.c_int, c.c_int, c.c_int, c.POINTER(c.c_void_p))
def current_stream(_kind, _number, out):
    out[0] = ExchangingArray.stream
    return 0


FUNCTIONS = [c.cast(each, c.c_void_p) for each in (None, allocate, None, adopt, describe, current_stream)]
EXCHANGE = struct(version=c.c_uint32 * 2, functions=c.c_void_p * 6)((1, 2), tuple(FUNCTIONS))
ExchangingArray.__dlpack_c_exchange_api__ = new_capsule(c.addressof(EXCHANGE), EXCHANGE_NAME, None)


class OtherLibraries(unittest.TestCase):
    def test_a_result_is_of_the_same_library_and_device(self):
        for kind in (Array, VersionedArray, ExchangingArray):
            for device in ((CPU, 0), (CUDA, 0), (CUDA, 1)):
                table, ids = kind.of(TABLE, device), kind.of([5, 0, 5], device)
                rows = gather.take(table, ids)
                self.assertIsInstance(rows, ExchangingArray if kind is ExchangingArray else Array)
                self.assertEqual(rows.__dlpack_device__(), device)
                assert_array_equal(rows.values(), TABLE[[5, 0, 5]])
                distinct, sums = gather.sparse_grad(rows, (6, 4), ids)
                self.assertEqual(sums.__dlpack_device__(), device)
                assert_array_equal(distinct.values(), [0, 5])
                assert_array_equal(sums.values(), [TABLE[0], 2 * TABLE[5]])
                with self.assertRaisesRegex(IndexError, r"^indices\[0\] = 6 is not in"):
                    gather.take(table, [6])

    def test_the_library_is_told_our_stream(self):
        on_host, on_gpu = Array.of(TABLE), Array.of(TABLE, (CUDA, 0))
        gather.take(on_host, [0]), gather.take(on_gpu, [0])
        self.assertEqual((on_host.streams, on_gpu.streams), ([None], [1]))

    def test_the_current_stream_is_used(self):
        """The double's streams never wait for one another, so no other would see the new indices."""
        driver, context, stream = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p()
        table, old, new = (ExchangingArray.of(each, (CUDA, 0)) for each in (TABLE, [0], [4]))
        gather.take(table, old)
        self.assertEqual(driver.cuDevicePrimaryCtxRetain(c.byref(context), 0), 0)
        self.assertEqual(driver.cuCtxPushCurrent_v2(context), 0)
        self.assertEqual(driver.cuStreamCreate(c.byref(stream), 1), 0)
        addresses = [c.c_void_p(each.tensor.data) for each in (old, new)]
        self.assertEqual(driver.cuMemcpyDtoDAsync_v2(*addresses, c.c_size_t(8), stream), 0)
        ExchangingArray.stream = stream.value
        self.addCleanup(setattr, ExchangingArray, "stream", None)
        assert_array_equal(gather.take(table, old).values(), TABLE[[4]])

    def test_out_must_say_that_it_is_writable(self):
        out = VersionedArray.of(TABLE[:1], (CUDA, 0))
        self.assertIs(gather.take(Array.of(TABLE, (CUDA, 0)), [3], out=out), out)
        assert_array_equal(out.values(), TABLE[[3]])
        frozen = VersionedArray.of(TABLE[:1])
        frozen.flags = 1
        assert_array_equal(gather.take(frozen, [0]).values(), TABLE[:1])
        for out in (frozen, Array.of(TABLE[:1])):
            self.assertRaisesRegex(ValueError, "out cannot be written", gather.take, TABLE, [3], out=out)

    def test_devices_that_do_not_go_together(self):
        with self.assertRaisesRegex(ValueError, "input 1 is on a device that this back end does not use"):
            gather.take(TABLE, Array.of([0], (CUDA, 0)))
        with self.assertRaisesRegex(ValueError, "input 1"):
            gather.take(Array.of(TABLE, (CUDA, 0)), Array.of([0], (CUDA, 1)))

    def test_a_gpu_function_takes_arrays_from_either_side(self):
        lookup = gather.compile(ROOT / "docs/examples/lookup.mlir", backend="cuda")
        assert_array_equal(lookup(TABLE, [-1]), TABLE[[5]])
        assert_array_equal(lookup(TABLE, Array.of([-1], (CUDA, 1))).values(), TABLE[[5]])


unittest.main()
