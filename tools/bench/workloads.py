"""What is measured: each workload's inputs, its right result, and its IR."""

import json
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gather_api import Array, single_op, tensor_type

DTYPES = {"f32": "f4", "f16": "f2", "ui8": "u1", "i8": "i1", "i32": "i4", "i64": "i8"}
SCALE = 0.125


@dataclass(frozen=True)
class Workload:
    name: str
    op: str  # take, elements, take_grad or take_sum
    dtype: str
    data: list[int]
    indices: list[int]
    index_type: str = "i64"
    axis: int = 0
    batch_dims: int = 0
    draw: str = "uniform"
    then: str = ""  # what follows a take in the IR: reduce, cast, scale or add

    @property
    def gathered(self) -> list[int]:
        if self.op == "elements":
            return self.indices
        return self.data[: self.axis] + self.indices[self.batch_dims :] + self.data[self.axis + 1 :]

    @property
    def result(self) -> list[int]:
        return {"take_grad": self.data, "take_sum": self.indices[:1] + self.data[1:]}.get(
            self.op, self.gathered
        )

    @property
    def moved(self) -> list[int]:
        """What a plain copy is measured on."""
        return max(self.gathered, self.result, key=prod)

    @property
    def result_type(self) -> str:
        return "f32" if self.then else self.dtype

    @property
    def operands(self) -> list[tuple[list[int], str]]:
        """Data (for a gradient, %grad), indices, and what is added afterwards."""
        first = self.gathered if self.op == "take_grad" else self.data
        added = [(self.gathered[1:], "f32")] if self.then == "add" else []
        return [(first, self.dtype), (self.indices, self.index_type), *added]


def read(path: Path) -> list[Workload]:
    return [Workload(**fields) for fields in json.loads(path.read_text())]


def standard() -> list[Workload]:
    return read(Path(__file__).with_name("workloads.json"))


def for_gpus() -> list[Workload]:
    return read(Path(__file__).with_name("gpu_workloads.json"))


def aligned(shape: Any, dtype: Any) -> Array:
    """On huge pages, which NumPy asks for. Every contender gets such arrays."""
    huge_page = 2 << 20
    memory = np.empty(prod(shape) * np.dtype(dtype).itemsize + 2 * huge_page, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % huge_page)


def draw_indices(w: Workload, random: np.random.Generator) -> Array:
    size = w.data[w.axis]
    if w.draw == "permutation":
        return random.permutation(size)
    if w.draw == "zipf":
        weights = 1 / np.arange(1, size + 1)
        return np.asarray(random.permutation(size)[random.choice(size, w.indices, p=weights / weights.sum())])
    if w.draw == "equal":
        return np.full(w.indices, size // 2)
    indices = random.integers(size, size=w.indices)
    return np.sort(indices) if w.draw == "sorted" else indices


def make_inputs(w: Workload) -> list[Array]:
    """Values are small whole numbers, so that a sum is the same bits in any order."""
    random = np.random.default_rng(0)
    return [
        (draw_indices(w, random) if i == 1 else np.frombuffer(random.bytes(prod(shape)), "i1"))
        .astype(DTYPES[element])
        .reshape(shape)
        for i, (shape, element) in enumerate(w.operands)
    ]


def finish(w: Workload, rows: Any, added: Any = None) -> Any:
    """What follows the take, for any library with NumPy's methods."""
    if w.op == "take_sum":
        return rows.sum(1)
    if w.then in ("cast", "scale"):
        return rows.astype("float32") * np.float32(SCALE) if w.then == "scale" else rows.astype("float32")
    return rows + added if w.then else rows


def expected(w: Workload, data: Array, indices: Array, *added: Array) -> Array:
    if w.op == "take_grad":
        sums = np.zeros(w.data, data.dtype)
        np.add.at(sums, indices, data)
        return sums
    if w.op == "elements":
        return np.take_along_axis(data, indices, w.axis)
    rows = data[np.arange(len(data))[:, None], indices] if w.batch_dims else data.take(indices, w.axis)
    return np.asarray(finish(w, rows, *added))


def what_follows(w: Workload, rows: str, types: list[str], result: str) -> str:
    if w.then == "reduce":
        return f"""%start = arith.constant dense<0.0> : {result}
          %r = linalg.reduce {{ arith.addf }} ins(%rows : {rows}) outs(%start : {result}) dimensions = [1]"""
    body = {
        "cast": "%y = arith.extf %x : f16 to f32",
        "scale": f"""%wide = arith.sitofp %x : i8 to f32
          %scale = arith.constant {SCALE} : f32
          %y = arith.mulf %wide, %scale : f32""",
        "add": "%y = arith.addf %x, %added : f32",
    }[w.then]
    every, adds = "affine_map<(b, t, c) -> (b, t, c)>", w.then == "add"
    return f"""%empty = tensor.empty() : {result}
      %r = linalg.generic {{indexing_maps = [{every}, {"affine_map<(b, t, c) -> (t, c)>," * adds} {every}],
                           iterator_types = ["parallel", "parallel", "parallel"]}}
          ins(%rows{", %2" * adds} : {", ".join([rows, *types[2:]])}) outs(%empty : {result}) {{
        ^bb0(%x: {w.dtype}, {"%added: f32," * adds} %unused: f32):
          {body}
          linalg.yield %y : f32
      }} -> {result}"""


def source(w: Workload, is_dynamic: bool = False) -> str:

    def spell(shape: list[int], element: str) -> str:
        return tensor_type("?" * len(shape) if is_dynamic else shape, element)

    types, result = [spell(*operand) for operand in w.operands], spell(w.result, w.result_type)
    if w.then:
        rows = spell(w.gathered, w.dtype)
        return f"""func.func @main({", ".join(f"%{i}: {t}" for i, t in enumerate(types))}) -> {result} {{
          %rows = gather.take %0[%1] : ({types[0]}, {types[1]}) -> {rows}
          {what_follows(w, rows, types, result)}
          return %r : {result}
        }}"""
    if w.op == "take_grad":
        return single_op("gather.take_grad %0, %1[%2]", [types[0], result, types[1]], result)
    spelling = {
        "take": f"take %0[%1] axis({w.axis}) batch_dims({w.batch_dims})",
        "elements": f"elements %0[%1] axis({w.axis})",
        "take_sum": "bag sum %0[%1]",
    }
    return single_op("gather." + spelling[w.op], types, result)


def arguments(w: Workload, inputs: list[Any], result: Any) -> list[Any]:
    """For source(w). Of a gradient's data only the shape is read."""
    return [inputs[0], result, inputs[1]] if w.op == "take_grad" else inputs
