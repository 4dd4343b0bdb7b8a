"""Programs as JAX spells them, each beside the gather op that one would write by hand."""

from collections.abc import Iterator

import numpy as np
from gather_api import Array, tensor_type
from whole_functions import Pair, Program, Value, ids, numbers, program


def stablehlo(p: Program, name: str, operands: list[Value], array: Array, attributes: str = "") -> Value:
    names, types = ", ".join(x.name for x in operands), ", ".join(x.type for x in operands)
    return p.op(array, f'"stablehlo.{name}"({names}) {{{attributes}}} : ({types}) -> TYPE')


def filled(p: Program, like: Value, number: int) -> Value:
    scalar = np.array(number, like.array.dtype)
    one = stablehlo(p, "constant", [], scalar, f"value = dense<{number}> : {tensor_type((), like.element)}")
    return stablehlo(
        p, "broadcast_in_dim", [one], np.full_like(like.array, number), "broadcast_dimensions = array<i64>"
    )


def wrapped(p: Program, i: Value, size: int) -> Value:
    """As a column of index vectors."""
    below = "comparison_direction = #stablehlo<comparison_direction LT>"
    is_negative = stablehlo(p, "compare", [i, filled(p, i, 0)], i.array < 0, below)
    moved = stablehlo(p, "add", [i, filled(p, i, size)], i.array + size)
    chosen = stablehlo(p, "select", [is_negative, moved, i], i.array % size)
    return stablehlo(
        p, "broadcast_in_dim", [chosen], chosen.array[:, None], "broadcast_dimensions = array<i64: 0>"
    )


def slices(p: Program, x: Value, starts: list[Value], sizes: list[int], collapses: bool = False) -> Value:
    """The first dimensions of x are addressed, one by each of the starts."""
    columns = [wrapped(p, start, x.array.shape[d]) for d, start in enumerate(starts)]
    joined = np.concatenate([column.array for column in columns], 1)
    vectors = stablehlo(p, "concatenate", columns, joined, "dimension = 1") if len(starts) > 1 else columns[0]
    windows = np.lib.stride_tricks.sliding_window_view(x.array, sizes)
    result = windows[tuple(joined.T)].reshape(len(joined), *sizes[collapses:])
    fields = f"offset_dims = {list(range(1, result.ndim))}, collapsed_slice_dims = {[0] * collapses}, "
    fields += f"start_index_map = {list(range(len(starts)))}, index_vector_dim = 1"
    attributes = (
        f"dimension_numbers = #stablehlo.gather<{fields}>, slice_sizes = array<i64: {str(sizes)[1:-1]}>"
    )
    return stablehlo(p, "gather", [x, vectors], result, attributes)


def rows(name: str, table: Array, count: int) -> Pair:
    def by_hand(p: Program, x: Value, i: Value) -> Value:
        text = (
            f"gather.take {x.name}[{i.name}] wrap_negative out_of_range(clamp) : ({x.type}, {i.type}) -> TYPE"
        )
        return p.op(x.array[i.array], text)

    def as_jax(p: Program, x: Value, i: Value) -> Value:
        return slices(p, x, [i], [1, *table.shape[1:]], collapses=True)

    chosen = ids(len(table), count).astype("i4")
    return Pair(name, program(as_jax, table, chosen), program(by_hand, table, chosen))


def windows(name: str, table: Array, sizes: list[int], count: int, runs: int = 1) -> Pair:
    """The other spelling takes the same bytes from the same memory, as `runs` rows for each window."""
    addressed = [d for d, size in enumerate(sizes) if size < table.shape[d]]
    random = np.random.default_rng(0)
    starts = [random.integers(table.shape[d] - sizes[d] + 1, size=count, dtype="i4") for d in addressed]
    row = int(np.prod(sizes)) // runs
    as_rows = table.reshape(-1)[: table.size // row * row].reshape(-1, row)
    return Pair(
        name,
        program(lambda p, x, *at: slices(p, x, list(at), sizes), table, *starts),
        program(Program.take, as_rows, ids(len(as_rows), count * runs).astype("i4")),
    )


def pairs() -> Iterator[Pair]:
    yield rows("x[i], 8,192 rows of 768", numbers(32000, 768), 8192)
    yield rows("x[i], 2^20 rows of 4", numbers(1 << 20, 4), 1 << 20)
    yield rows("x[i], 8 rows of 64", numbers(1000, 64), 8)
    yield windows("windows of 4 rows of 64", numbers(200000, 64), [4, 64], 16384)
    yield windows("frames of 400 samples", numbers(1 << 24), [400], 16384)
    yield windows("frames of 8 samples", numbers(1 << 22), [8], 1 << 18)
    for image, sizes, count in [((2048, 2048, 3), [64, 64, 3], 256), ((2048, 2048), [8, 8], 16384)]:
        name = "crops of " + " x ".join(map(str, sizes))
        yield windows(name, numbers(*image), sizes, count)
        yield windows(f"{name}, beside a row for each run", numbers(*image), sizes, count, sizes[0])
