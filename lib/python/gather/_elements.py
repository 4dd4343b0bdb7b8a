"""Element types, as DLPack, NumPy and MLIR name them."""

from typing import Any, NamedTuple

import numpy as np

DLPackType = tuple[int, int, int]  # code, bits and lanes


class Names(NamedTuple):
    numpy: str
    mlir: str


_FLOAT8 = ("E3M4", "E4M3", "E4M3B11FNUZ", "E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ", "E8M0FNU")
NAMES: dict[DLPackType, Names] = {
    **{(0, bits, 1): Names(f"int{bits}", f"i{bits}") for bits in (8, 16, 32, 64)},
    **{(1, bits, 1): Names(f"uint{bits}", f"ui{bits}") for bits in (8, 16, 32, 64)},
    **{(2, bits, 1): Names(f"float{bits}", f"f{bits}") for bits in (16, 32, 64)},
    (4, 16, 1): Names("bfloat16", "bf16"),
    **{(5, bits, 1): Names(f"complex{bits}", f"complex<f{bits // 2}>") for bits in (32, 64, 128)},
    (6, 8, 1): Names("bool", "i1"),
    **{(7 + i, 8, 1): Names(f"float8_{name.lower()}", f"f8{name}") for i, name in enumerate(_FLOAT8)},
}


def names_of(dtype: DLPackType) -> Names:
    if dtype not in NAMES:
        raise TypeError("DLPack's type {}, of {} bits in {} lanes, is not supported".format(*dtype))
    return NAMES[dtype]


def numpy_type_of(dtype: DLPackType) -> np.dtype[Any]:
    name = names_of(dtype).numpy
    if name.startswith(("bfloat", "float8")):
        # It teaches NumPy their names.
        import ml_dtypes  # noqa: F401
    return np.dtype(name)
