"""Element types, and their edge values as bits."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np


@dataclass(frozen=True)
class Type:
    name: str
    kind: str  # one of the table's classes
    bits: int  # of a part
    exponent: int = 0
    bias: int = 0
    nans: str = "ieee"  # or "all ones", "minus zero" or "none"
    parts: int = 1

    @property
    def bytes(self):
        return max(1 << (self.bits - 1).bit_length(), 8) // 8

    @property
    def mantissa(self):
        return self.bits - 1 - self.exponent

    @property
    def part(self):
        return next(each for each in ALL if f"complex<{each.name}>" == self.name) if self.parts == 2 else self

    def encode(self, number):
        """A positive number's bits, rounded down, or None if it is too large."""
        number = Fraction(number)
        power = max(number.numerator.bit_length() - number.denominator.bit_length(), 1 - self.bias)
        bits = ((power + self.bias - 1) << self.mantissa) + int(
            number / Fraction(2) ** (power - self.mantissa)
        )
        return bits if bits >> (self.bits - 1) == 0 else None

    def edges(self):
        top, sign = (1 << self.bits) - 1, 1 << self.bits - 1
        if not self.exponent:
            # The last ones are ties, or just past them, in a conversion to a float.
            ties = [
                257,
                2049,
                65520,
                2**24 + 1,
                2**30 + 2**22 + 1,
                2**53 + 1,
                2**62 + 2**54 + 1,
                2**62 + 2**38 + 1,
            ]
            values = [0, 1, 2, 3, 7, self.bits - 1, self.bits, self.bits + 1, sign, sign - 1, top // 3, *ties]
            return sorted({signed & top for value in values for signed in (value, -value)})
        infinity = sign - (1 << self.mantissa)
        numbers = [0.5, 1, 1.5, 2.5, 3, 2**7, 2**8, 464, 65520, 2**31, 2**32, 2**63, 2**64, 1 + 2**-8]
        numbers += [1 + 2**-11, 1 + 2**-11 + 2**-40, 2**-25, 2**-130, 2**-20]
        values = [
            0,
            1,
            (1 << self.mantissa) - 1,
            1 << self.mantissa,
            infinity - 1,
            infinity,
            infinity + 1,
            sign - 1,
        ]
        values += [bits for bits in map(self.encode, numbers) if bits is not None]
        return sorted({value | negative for value in values for negative in (0, sign)})

    def array(self, parts):
        """From a list of parts' bits."""
        raw = b"".join(part.to_bytes(self.bytes, "little") for part in parts)
        return np.frombuffer(raw, f"V{self.bytes * self.parts}").copy()

    def read(self, array):
        """Each part's bits."""
        raw = np.ascontiguousarray(array).reshape(-1)
        if self.bits <= 64:
            return raw.view(f"u{self.bytes}").astype("u8") & np.uint64((1 << self.bits) - 1)
        parts = [int.from_bytes(bytes(part), "little") for part in raw.view(f"V{self.bytes}")]
        return np.array(parts, object) & (1 << self.bits) - 1

    def magnitude(self, bits):
        mask = (1 << self.bits - 1) - 1
        return bits & (np.uint64(mask) if self.bits <= 64 else mask)

    def is_nan(self, bits):
        sign = 1 << self.bits - 1
        as_bits = np.uint64 if self.bits <= 64 else int
        if not self.exponent or self.nans == "none":
            return np.zeros(len(bits), bool)
        if self.nans == "minus zero":
            return bits == as_bits(sign)
        return self.magnitude(bits) > as_bits(
            sign - 2 if self.nans == "all ones" else sign - (1 << self.mantissa)
        )


def real(name, kind, bits, exponent, nans="ieee", bias=0):
    return Type(name, kind, bits, exponent, bias or (1 << exponent - 1) - 1, nans)


def complex_of(part):
    return replace(part, name=f"complex<{part.name}>", kind="complex", parts=2)


INTEGERS = [Type(f"i{bits}", "integer", bits) for bits in (1, 4, 8, 16, 24, 32, 64)]
INTEGERS += [Type("index", "integer", 64), Type("i128", "wide integer", 128)]
FLOATS = [
    real("f32", "float", 32, 8),
    real("f64", "float", 64, 11),
    real("f16", "narrow", 16, 5),
    real("bf16", "narrow", 16, 8),
    real("f8E5M2", "narrow", 8, 5),
    real("f8E4M3FN", "narrow", 8, 4, "all ones"),
    real("f8E4M3FNUZ", "narrow", 8, 4, "minus zero", 8),
    real("f4E2M1FN", "narrow", 4, 2, "none"),
    real("f128", "wide float", 128, 15),
]
COMPLEX = [complex_of(part) for part in FLOATS[:3]]
ALL = [*INTEGERS, *FLOATS, *COMPLEX, Type("f8E8M0FNU", "other", 8)]
NAMED = {each.name: each for each in ALL}
