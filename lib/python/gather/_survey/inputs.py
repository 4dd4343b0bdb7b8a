"""Makes a model's inputs, or reads them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gather._survey.model import Array, Input, Problem, Size, as_problem

DEFAULT_BATCH = 1
DEFAULT_SIZE = 16


@dataclass
class Wishes:
    """What the command line says of the inputs."""

    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    seed: int = 0


class Made(NamedTuple):
    array: Array
    origin: str


def _written(shape: tuple[Size, ...]) -> str:
    return f"[{', '.join(map(str, shape))}]"


def _terms(symbol: str) -> list[str]:
    """Exporters name some sizes as sums, such as `past_sequence_length + 1`."""
    return [term.strip() for term in symbol.split("+")]


def _symbols(inputs: list[Input]) -> list[str]:
    named = [size for each in inputs for size in each.shape or () if isinstance(size, str)]
    return list(dict.fromkeys(term for name in named for term in _terms(name) if not term.isdecimal()))


def _read(path: str, wanted: Input) -> Array:
    with as_problem(f"cannot read {path} as a .npy file"), open(path, "rb") as file:
        array: Array = np.lib.format.read_array(file)
    if array.dtype.kind == "V" and array.dtype.itemsize == wanted.dtype.itemsize:  # as ml_dtypes saves
        return array.view(wanted.dtype)
    converted = array.astype(wanted.dtype, order="C") if array.dtype.kind in "biufc" else None
    may_round = array.dtype.kind == "f" and wanted.dtype.kind not in "biu"
    if converted is None or not (may_round or np.array_equal(converted, array)):
        raise Problem(f"{wanted.name} holds {wanted.dtype}, which the {array.dtype} of {path} does not fit")
    return converted


def _learn_sizes(each: Input, shape: tuple[int, ...], sizes: dict[str, int]) -> None:
    if each.shape is None:
        sizes.update({f"{each.name}.{axis}": size for axis, size in enumerate(shape)})
        return
    pairs = list(zip(each.shape, shape, strict=False))
    if len(shape) != len(each.shape) or any(isinstance(own, int) and own != size for own, size in pairs):
        raise Problem(f"{each.name} has the shape {_written(each.shape)}, so it cannot be {_written(shape)}")
    for own, size in pairs:
        if isinstance(own, str) and sizes.setdefault(own, size) != size:
            raise Problem(f"{own} is {sizes[own]}, so {each.name} cannot be {_written(shape)}")


def _chosen_sizes(inputs: list[Input], shapes: dict[str, tuple[int, ...]]) -> dict[str, int]:
    by_name, symbols, sizes = {each.name: each for each in inputs}, _symbols(inputs), {}
    for name in [name for name in shapes if name not in by_name]:
        if name not in symbols:
            known = ", ".join([*by_name, *symbols]) or "none"
            raise Problem(f"the model has no input or dimension named {name}; it has {known}")
        if len(shapes[name]) != 1:
            raise Problem(f"{name} is one dimension, so it takes one size")
        (sizes[name],) = shapes[name]
    for each in inputs:
        if each.name in shapes:
            _learn_sizes(each, shapes[each.name], sizes)
    for each in inputs:
        if each.example is not None:
            pairs = zip(each.shape or (), each.example.shape, strict=False)
            sizes = {own: size for own, size in pairs if own in symbols and isinstance(own, str)} | sizes
    return {name: DEFAULT_BATCH if "batch" in name.lower() else DEFAULT_SIZE for name in symbols} | sizes


def _size_of(size: Size, sizes: dict[str, int]) -> int | None:
    if isinstance(size, int) or size in sizes:
        return size if isinstance(size, int) else sizes[size]
    if all(term.isdecimal() or term in sizes for term in _terms(size)):
        return sum(sizes[term] if term in sizes else int(term) for term in _terms(size))
    return None


def _make(
    each: Input, shape: tuple[int, ...], sizes: dict[str, int], random: np.random.Generator, is_resized: bool
) -> Made:
    # Saved offsets suit only the saved number of indices.
    may_be_stale = isinstance(each.offsets_into, str) and is_resized
    if each.example is not None and each.example.shape == shape and not may_be_stale:
        return Made(each.example, "the saved example")
    if each.dtype.kind == "O":
        return Made(np.full(shape, "a", object), 'all "a"')
    if each.offsets_into is not None:
        count = _size_of(each.offsets_into, sizes) or 0
        return Made(np.linspace(0, count, math.prod(shape)).astype(each.dtype).reshape(shape), "even bags")
    is_mask = "mask" in each.name.lower() or each.dtype.kind == "b"
    if each.dtype.kind in "iu" and each.table_sizes and not is_mask:
        # A table whose size the model computes has a row 0, at least.
        limit = min(np.iinfo(each.dtype).max, *(_size_of(size, sizes) or 1 for size in each.table_sizes))
        return Made(random.integers(limit, size=shape).astype(each.dtype), f"random in [0, {limit})")
    # One is a valid mask, length, count, divisor and scale.
    if is_mask or each.dtype.kind in "iu" or math.prod(shape) == 1:
        return Made(np.ones(shape, each.dtype), "ones")
    return Made(random.random(shape, np.float32).astype(each.dtype), "random in [0, 1)")


def make_inputs(inputs: list[Input], wishes: Wishes) -> dict[str, Made]:
    by_name, given = {each.name: each for each in inputs}, {}
    for name, path in wishes.files.items():
        if name not in by_name:
            raise Problem(f"the model has no input named {name}; it has {', '.join(by_name) or 'none'}")
        given[name] = Made(_read(path, by_name[name]), path)
        if wishes.shapes.get(name, given[name].array.shape) != given[name].array.shape:
            raise Problem(
                f"{path} has the shape {_written(given[name].array.shape)}, which --shape contradicts"
            )
    shapes = wishes.shapes | {name: made.array.shape for name, made in given.items()}
    sizes, random = _chosen_sizes(inputs, shapes), np.random.default_rng(wishes.seed)
    for each in inputs:
        if each.shape is None and each.name not in shapes:
            raise Problem(f"the model gives {each.name} no rank; give its shape as --shape {each.name}=2x3")
        if each.name not in given:
            shape = shapes.get(each.name, tuple(_size_of(size, sizes) or 0 for size in each.shape or ()))
            with as_problem(f"cannot make {each.name} of the shape {_written(shape)}"):
                given[each.name] = _make(each, shape, sizes, random, is_resized=bool(shapes))
    return {name: given[name] for name in by_name}
