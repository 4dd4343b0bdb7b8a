"""Element types, and random values of them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Element:
    name: str
    storage: str
    bits: int = 0  # where they do not fill the storage
    exponent: int = 0  # of a float that NumPy lacks: the mask of its exponent

    @property
    def dtype(self):
        return np.dtype(self.storage)

    @property
    def is_quantised(self):
        return self.name.startswith("!")

    @property
    def is_float(self):
        return self.dtype.kind in "fc" or bool(self.exponent)

    @property
    def is_signless(self):
        return self.name[0] == "i" and self.name != "index"

    @property
    def limits(self):
        bits = self.bits or 8 * self.dtype.itemsize
        return (-(1 << bits - 1), (1 << bits - 1) - 1) if self.dtype.kind == "i" else (0, (1 << bits) - 1)

    def comparable(self, array, is_computed):
        """Without the bits that do not count: spare ones, and which NaN arithmetic gave."""
        array = np.array(array).reshape(-1).view(self.dtype)
        if self.bits:
            return array.view("u1") & (1 << self.bits) - 1
        if is_computed and self.exponent:
            magnitude = array & self.limits[1] >> 1
            is_nan = magnitude == 0x7F if self.name.endswith("FN") else magnitude > self.exponent
            array[is_nan] = self.limits[1]
        elif is_computed and self.is_float:
            parts = array.view(array.real.dtype)
            parts[np.isnan(parts)] = np.nan
        return array.view("u1")


F32, I32, I64 = Element("f32", "f4"), Element("i32", "i4"), Element("i64", "i8")
INDEX = Element("index", "i8")
INTEGERS = [
    I32,
    I64,
    INDEX,
    Element("i8", "i1"),
    Element("i16", "i2"),
    Element("si32", "i4"),
    Element("ui8", "u1"),
    Element("ui16", "u2"),
    Element("ui32", "u4"),
    Element("ui64", "u8"),
    Element("i4", "i1", 4),
    Element("ui4", "u1", 4),
]
FLOATS = [
    F32,
    Element("f64", "f8"),
    Element("f16", "f2"),
    Element("bf16", "u2", exponent=0x7F80),
    Element("f8E5M2", "u1", exponent=0x7C),
    Element("f8E4M3FN", "u1", exponent=0x78),
]
COMPLEX = [Element("complex<f32>", "c8"), Element("complex<f64>", "c16")]
NAMED = {element.name: element for element in INTEGERS + FLOATS}
ARITHMETIC = [NAMED[name] for name in ("f32", "f64", "f16", "bf16", "i32", "i64", "i8", "i16")]
INDICES = [I32] * 5 + [I64] * 5 + INTEGERS + FLOATS[:2]
ALL = (
    [F32] * 6
    + INTEGERS
    + FLOATS * 2
    + COMPLEX
    + [Element("i1", "u1", 1), Element("!quant.uniform<i8:f32, 0.5:3>", "i1")]
)
UNQUANTISED = [element for element in ALL if not element.is_quantised]


def random_elements(random, element, shape):
    dtype, count = element.dtype, int(np.prod(shape))
    if dtype.kind in "iu":
        values = random.integers(*element.limits, count, dtype, endpoint=True)
        if element.name == "bf16" and random.random() < 0.8:
            values = (random.normal(size=count).astype("f4").view("u4") >> 16).astype(dtype)
    elif random.random() < 0.1:
        values = np.frombuffer(random.bytes(count * dtype.itemsize), dtype).copy()
    else:
        part = np.zeros(0, dtype).real.dtype
        values = random.normal(size=count * dtype.itemsize // part.itemsize).astype(part)
        if values.size and random.random() < 0.2:
            values[random.integers(values.size, size=3)] = random.choice(
                [0.0, -0.0, np.inf, -np.inf, np.nan], 3
            )
        values = values.view(dtype)
    return values.reshape(shape)


def random_indices(random, element, shape, sizes, wraps, may_be_bad):
    """`sizes` is what each entry of a tuple addresses."""
    count = int(np.prod(shape))
    low, high = (-(1 << 24), 1 << 24) if element.is_float else element.limits
    size = np.resize(np.array(sizes, np.int64), count)
    least = np.maximum(-size if wraps and random.random() < 0.6 else 0 * size, low)
    values = random.integers(least, np.maximum(np.minimum(size, min(high, 1 << 62)), 1))
    pattern = random.random()
    if pattern < 0.1 and count:
        values[:] = np.minimum(abs(values[0]), np.maximum(np.minimum(size, min(high, 1 << 62)) - 1, 0))
    elif pattern < 0.25:
        values = (
            np.arange(count) * random.integers(1, 3) % np.maximum(np.minimum(size, min(high, 1 << 62)), 1)
        )
    values = values.astype(element.dtype)
    if element.is_float:
        values += (np.sign(values) * random.choice([0, 0.5], count)).astype(element.dtype)
    for at in random.integers(count, size=random.integers(1, 4)) if may_be_bad and count else []:
        s = int(size[at])
        extremes = [s, s + 1, -1, -s - 1, low, high, (1 << 32) + s // 2, -(1 << 31), 1 << 31, (1 << 64) - 1]
        if element.is_float:
            extremes += [np.nan, np.inf, -np.inf, 1e30, -0.5]
        else:
            extremes = [value for value in extremes if low <= value <= high]
        values[at] = extremes[random.integers(len(extremes))]
    return values.reshape(shape)
