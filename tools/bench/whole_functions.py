"""Functions with ordinary ops around their gathers, each beside another spelling of the same result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gather_api import Array, tensor_type
from workloads import DTYPES, aligned

NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()} | {np.dtype(bool): "i1"}


@dataclass
class Value:
    """A tensor in the IR, with the elements that NumPy gives it."""

    name: str
    array: Array

    @property
    def element(self) -> str:
        return NAMES[self.array.dtype]

    @property
    def type(self) -> str:
        return tensor_type(self.array.shape, self.element)


class Program:
    def __init__(self) -> None:
        self.arguments: list[Value] = []
        self.results: list[Value] = []
        self.lines: list[str] = []

    @property
    def text(self) -> str:
        arguments = ", ".join(f"{x.name}: {x.type}" for x in self.arguments)
        names, types = ", ".join(x.name for x in self.results), ", ".join(x.type for x in self.results)
        lines = "\n".join([*self.lines, f"return {names} : {types}"])
        return f"func.func @main({arguments}) -> ({types}) {{\n{lines}\n}}"

    def given(self, array: Array) -> Value:
        self.arguments.append(Value(f"%a{len(self.arguments)}", array))
        return self.arguments[-1]

    def op(self, array: Array, text: str) -> Value:
        """`text` has TYPE where the result's type goes."""
        value = Value(f"%v{len(self.lines)}", array)
        self.lines.append(f"{value.name} = {text.replace('TYPE', value.type)}")
        return value

    def take(self, data: Value, ids: Value, axis: int = 0) -> Value:
        text = f"gather.take {data.name}[{ids.name}] axis({axis}) : ({data.type}, {ids.type}) -> TYPE"
        return self.op(data.array.take(ids.array, axis), text)

    def convert(self, x: Value) -> Value:
        op = "sitofp" if x.element == "i8" else "extf"
        return self.op(x.array.astype("f4"), f"arith.{op} {x.name} : {x.type} to TYPE")

    def add(self, x: Value, y: Value) -> Value:
        return self.op(x.array + y.array, f"arith.addf {x.name}, {y.name} : TYPE")

    def multiply(self, x: Value, y: Value) -> Value:
        return self.op(x.array * y.array, f"arith.mulf {x.name}, {y.name} : TYPE")

    def first_columns(self, x: Value, count: int) -> Value:
        array = x.array[..., :count]
        window = f"{[0] * array.ndim}{list(array.shape)}{[1] * array.ndim}"
        return self.op(array, f"tensor.extract_slice {x.name}{window} : {x.type} to TYPE")

    def flatten_rows(self, x: Value) -> Value:
        text = f"tensor.collapse_shape {x.name} [[0], [1, 2]] : {x.type} into TYPE"
        return self.op(x.array.reshape(len(x.array), -1), text)

    def linalg(self, array: Array, name: str, x: Value, rest: str) -> Value:
        empty = self.op(array, "tensor.empty() : TYPE")
        return self.op(array, f"linalg.{name} ins({x.name} : {x.type}) outs({empty.name} : TYPE) {rest}")

    def transpose(self, x: Value, order: list[int]) -> Value:
        return self.linalg(x.array.transpose(order), "transpose", x, f"permutation = {order}")

    def broadcast(self, x: Value, dimension: int, size: int) -> Value:
        shape = list(x.array.shape)
        shape.insert(dimension, size)
        array = np.broadcast_to(np.expand_dims(x.array, dimension), shape)
        return self.linalg(array, "broadcast", x, f"dimensions = [{dimension}]")

    def zeros_like(self, array: Array) -> Value:
        return self.op(array, "arith.constant dense<0.0> : TYPE")

    def sum(self, x: Value, dimension: int) -> Value:
        array = x.array.sum(dimension)
        operands = f"ins({x.name} : {x.type}) outs({self.zeros_like(array).name} : TYPE)"
        return self.op(array, f"linalg.reduce {{ arith.addf }} {operands} dimensions = [{dimension}]")

    def contract(self, spec: str, x: Value, y: Value) -> Value:
        array = np.einsum(spec, x.array, y.array)
        parts = spec.replace("->", ",").split(",")
        loops = ", ".join(dict.fromkeys(parts[2] + parts[0] + parts[1]))
        maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(part)})>" for part in parts)
        operands = f"ins({x.name}, {y.name} : {x.type}, {y.type}) outs({self.zeros_like(array).name} : TYPE)"
        return self.op(array, f"linalg.contract indexing_maps = [{maps}] {operands} -> TYPE")


@dataclass
class Pair:
    name: str
    program: Program
    other: Program
    in_pytorch: Callable[..., Any] | None = None  # takes the program's arguments


def numbers(*shape: int, dtype: str = "f4") -> Array:
    """Small whole numbers, so that a sum is the same bits in any order."""
    array = aligned(shape, dtype)
    array[...] = np.random.default_rng(0).integers(-8, 8, shape, np.int8)
    return array


def ids(size: int, *shape: int) -> Array:
    return np.random.default_rng(1).integers(size, size=shape)


def program(build: Callable[..., Value], *arrays: Array) -> Program:
    p = Program()
    p.results.insert(0, build(p, *map(p.given, arrays)))
    return p


def dequantise(p: Program, codes: Value, scales: Value) -> Value:
    spread = p.broadcast(scales, scales.array.ndim, codes.array.shape[-1])
    return p.multiply(p.convert(codes), spread)


def moved_past_take(name: str, step: Callable[..., Value], tables: list[Array], rows: Array) -> Pair:
    def before(p: Program, i: Value, *given: Value) -> Value:
        return p.take(step(p, *given), i)

    def after(p: Program, i: Value, *given: Value) -> Value:
        return step(p, *(p.take(table, i) for table in given))

    return Pair(name, program(before, rows, *tables), program(after, rows, *tables))


def strided(name: str, view: Array, rows: Array) -> Pair:
    compact = aligned(view.shape, view.dtype)
    compact[...] = view
    return Pair(name, program(Program.take, view, rows), program(Program.take, compact, rows))


def tables(count: int) -> Iterator[Pair]:
    """The other spelling takes first, or reads a compact table."""
    size = 32000
    rows, wide = ids(size, count), numbers(size, 768)
    heads = wide.reshape(size, 8, 96)
    yield moved_past_take("f16 widened", Program.convert, [numbers(size, 1024, dtype="f2")], rows)
    yield moved_past_take("i8 scaled", dequantise, [numbers(size, 768, dtype="i1"), numbers(size)], rows)
    yield moved_past_take("two added", Program.add, [wide, numbers(size, 768)], rows)
    yield moved_past_take("sliced", partial(Program.first_columns, count=384), [wide], rows)
    yield moved_past_take(
        "broadcast", partial(Program.broadcast, dimension=1, size=384), [numbers(size)], rows
    )
    yield moved_past_take(
        "sliced, reshaped", lambda p, x: p.flatten_rows(p.first_columns(x, 48)), [heads], rows
    )
    columns = wide.reshape(768, size)
    yield Pair(
        "transposed",
        program(lambda p, x, i: p.take(p.transpose(x, [1, 0]), i), columns, rows),
        program(lambda p, x, i: p.transpose(p.take(x, i, 1), [1, 0]), columns, rows),
    )
    padded = strided("W[:, :384] passed in", wide[:, :384], rows)
    padded.in_pytorch = lambda table, i: table.index_select(0, i)
    yield padded
    yield strided("W[:, :16] passed in", wide.reshape(-1, 32)[:, :16], ids(size * 24, count))
    yield strided("W[:, :, :48] passed in", heads[:, :, :48], rows)
    yield strided("W[::-1] passed in", wide[::-1], rows)
    yield Pair(
        "W.T passed in",
        program(Program.take, columns.T, rows),
        program(lambda p, x, i: p.transpose(p.take(x, i, 1), [1, 0]), columns, rows),
    )


class Storing(Program):
    """Returns each take too, so that it is stored."""

    def take(self, data: Value, ids: Value, axis: int = 0) -> Value:
        self.results.append(super().take(data, ids, axis))
        return self.results[-1]


def fused(
    name: str, build: Callable[..., Value], arrays: list[Array], in_pytorch: Callable[..., Any]
) -> Pair:
    storing = Storing()
    storing.results.insert(0, build(storing, *map(storing.given, arrays)))
    return Pair(name, program(build, *arrays), storing, in_pytorch)


def readers() -> Iterator[Pair]:
    """The other spelling stores what it takes."""
    yield fused(
        "8-bit bag",
        lambda p, codes, scales, i: p.sum(dequantise(p, p.take(codes, i), p.take(scales, i)), 1),
        [numbers(100000, 64, dtype="i1"), numbers(100000), ids(100000, 2048, 40)],
        lambda codes, scales, i: (codes[i] * scales[i][..., None]).sum(1),
    )
    positions = np.tile(np.arange(512), (8, 1))
    yield fused(
        "word + position + type",
        lambda p, w, i, x, j, t, k: p.add(p.add(p.take(w, i), p.take(x, j)), p.take(t, k)),
        [
            numbers(30522, 768),
            ids(30522, 8, 512),
            numbers(512, 768),
            positions,
            numbers(2, 768),
            ids(2, 8, 512),
        ],
        lambda w, i, x, j, t, k: (
            w.index_select(0, i.view(-1))
            .add_(x.index_select(0, j.view(-1)))
            .add_(t.index_select(0, k.view(-1)))
        ),
    )
    yield fused(
        "attention scores",
        lambda p, keys, i, query: p.contract("hc,thc->ht", query, p.take(keys, i)),
        [numbers(65536, 8, 64), ids(65536, 8192), numbers(8, 64)],
        lambda keys, i, query: (keys.index_select(0, i).transpose(0, 1) @ query[..., None])[..., 0],
    )
