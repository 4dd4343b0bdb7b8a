"""Ordinary JAX expressions, as JAX lowers them, with the results that it computes."""

import jax
import jax.interpreters.mlir
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxlib.mlir import ir
from program import Program
from stablehlo_cases import draw

jax.config.update("jax_enable_x64", True)


def windows(x, i):
    return jax.vmap(lambda at: lax.dynamic_slice(x, (at, np.int32(0)), (3, 8)))(i)


def crops(cube, i, j):
    return jax.vmap(lambda image, y, x: lax.dynamic_slice(image, (y, x), (3, 2)))(cube, i[:4], j[:4])


# Each takes the inputs that it names. Those of ONE_OP must leave nothing but one gather op.
ONE_OP = {
    "rows": lambda x, i: x[i],
    "rows by a matrix": lambda x, m: x[m],
    "columns": lambda x, i: x[:, i],
    "last axis": lambda cube, i: cube[..., i],
    "rows by int8": lambda x, small: x[small],
    "take, clipped": lambda x, i: jnp.take(x, i, axis=0, mode="clip"),
    "take, filled with 0": lambda x, i: jnp.take(x, i, axis=0, fill_value=0),
    "get, filled with 0": lambda x, i: x.at[i].get(mode="fill", fill_value=0),
    "along rows, filled with 0": lambda x, per_row: jnp.take_along_axis(x, per_row, 1, fill_value=0),
    "mapped": lambda cube, m: jax.vmap(lambda x, i: x[i])(cube, m),
}
FORWARD = ONE_OP | {
    "take": lambda x, i: jnp.take(x, i, axis=0),
    "take of integers": lambda x, i: jnp.take(x.astype("int32"), i, axis=1),
    "take, flat": lambda x, i: jnp.take(x, i),
    "take, wrapped": lambda x, i: jnp.take(x, i, axis=0, mode="wrap"),
    "take, filled with 7": lambda x, i: jnp.take(x, i, axis=1, fill_value=7),
    "along rows": lambda x, per_row: jnp.take_along_axis(x, per_row, 1),
    "along columns": lambda x, per_row: jnp.take_along_axis(x.T, per_row.T, 0, mode="clip"),
    "rows by uint32": lambda x, i: x[i.astype("uint32")],
    "rows by uint8": lambda x, i: jnp.take(x, i.astype("uint8"), axis=0),
    "rows of bf16": lambda x, i: x.astype(jnp.bfloat16)[i].astype("float32"),
    "rows of truths": lambda x, i: (x > 4)[i],
    "scalar": lambda x, k: x[k],
    "scalar and a range": lambda x, k: x[k, 2:6],
    "two scalars": lambda x, k: x[k, -k],
    "pairs": lambda x, i, j: x[i, j],
    "pairs, filled": lambda x, i, j: x.at[i, j].get(mode="fill", fill_value=0),
    "outer pairs": lambda x, i, j: x[i[:, None], j],
    "pairs apart": lambda cube, i, j: cube[i, :, j],
    "one column": lambda x, i: x[i, 3],
    "parts of rows": lambda x, i: x[i, 2:6],
    "stepped rows": lambda x, i: x[i, ::2],
    "reversed rows": lambda x, i: x[i, ::-1],
    "labels": lambda x, per_row: x[jnp.arange(10), per_row[:, 0]],
    "windows": lambda x, i: windows(x, i),
    "frames": lambda x, i: jax.vmap(lambda at: lax.dynamic_slice(x.ravel(), (at,), (16,)))(i),
    "crops": lambda cube, i, j: crops(cube, i, j),
    "diagonal": lambda x: jnp.diagonal(x),
    "repeat": lambda x: jnp.repeat(x, 2, 0),
    "roll": lambda x, k: jnp.roll(x, k, 0),
    "unravelled": lambda x, i: x[i // 8, i % 8],
    "embed and sum": lambda x, m: x[m].sum(1),
    "embed and average": lambda x, m: x[m[:, :2]].mean(1),
    "embed and max": lambda x, m: jnp.take(x, m, axis=0, mode="clip").max(1),
    "masked": lambda x, m: jnp.where((m > 0)[..., None], x[m], 0),
    "twice": lambda x, i, j: x[i][j],
    "joined": lambda x, i: jnp.concatenate([x[i], -x[i + 1]], 1),
    "best of each row": lambda x: jnp.take_along_axis(x, jnp.argmax(x, 1)[:, None], 1),
    "add at": lambda x, i: x.at[i].add(x[:5]),
    "add at pairs": lambda x, i, j: x.at[i, j].add(2),
    "add at a column": lambda x, i: x.at[i, 2].add(x[:5, 0]),
    "segment sum": lambda x, per_row: jax.ops.segment_sum(x, per_row[:, 0], 6),
    "bincount": lambda i: jnp.bincount(i, length=10),
}
DIFFERENTIATED = {"rows", "columns", "take", "take, clipped", "mapped", "along rows", "pairs", "outer pairs"}
DIFFERENTIATED |= {"one column", "parts of rows", "stepped rows", "scalar", "windows", "frames", "crops"}
DIFFERENTIATED |= {"diagonal", "embed and sum", "twice", "masked", "joined"}


def inputs(random):
    def ids(*shape):
        return np.array(random.integers(-12, 13, shape), "int32")

    return {
        "x": np.array(random.integers(9, size=(10, 8)), "float32"),
        "cube": np.array(random.integers(9, size=(4, 10, 8)), "float32"),
        "i": ids(5),
        "j": ids(5),
        "m": ids(4, 3),
        "per_row": ids(10, 3),
        "k": ids(),
        "small": ids(5).astype("int8"),
    }


def program(name, function, arguments, **more):
    jitted = jax.jit(function, keep_unused=True)
    text = jitted.lower(*arguments[0]).compiler_ir().operation.get_asm(print_generic_op_form=True)
    return Program(name, text, [(given, np.asarray(jitted(*given))) for given in arguments], **more)


def gradient_of(function):
    def weighted(*arguments):
        result = function(*arguments)
        return (result * jnp.arange(result.size, dtype=result.dtype).reshape(result.shape)).sum()

    return jax.grad(weighted)


def any_gather(seed):
    case = draw(np.random.default_rng(seed))
    # JAX wants the index vector last.
    has_vector = case.vector_dim < case.indices.ndim
    indices = np.moveaxis(case.indices, case.vector_dim, -1) if has_vector else case.indices[..., None]
    batch = [d - (d > case.vector_dim) for d in case.index_batch]
    lists = case.offset_dims, case.collapsed, case.start_map, case.operand_batch, batch
    numbers = lax.GatherDimensionNumbers(*map(tuple, lists))
    mode = ["clip", "fill"][seed % 2]

    def function(x, i):
        return lax.gather(x, i, numbers, case.slice_sizes, mode=mode, fill_value=0)

    if mode == "clip":
        assert np.array_equal(function(case.operand, indices), case.gathered()), "our own model is wrong"
    yield program(f"gather {seed}", function, [[case.operand, indices]])
    if case.operand.dtype == "float32":
        yield program(f"gradient of gather {seed}", gradient_of(function), [[case.operand, indices]])


def exported(every):
    rows, columns, count = jax.export.symbolic_shape("rows, columns, count")
    types = jax.ShapeDtypeStruct((rows, columns), "float32"), jax.ShapeDtypeStruct((count,), "int32")
    for name in ("rows", "columns", "take, clipped", "take"):
        serialised = jax.export.export(jax.jit(FORWARD[name]))(*types).mlir_module()
        module = ir.Module.parse(serialised, jax.interpreters.mlir.make_ir_context())
        runs = [
            ([each["x"], each["i"]], np.asarray(FORWARD[name](jnp.array(each["x"]), each["i"])))
            for each in every
        ]
        yield Program(
            f"{name}, with symbolic sizes", module.operation.get_asm(print_generic_op_form=True), runs
        )


def programs(count):
    every = [inputs(np.random.default_rng(seed)) for seed in range(8)]
    for name, function in FORWARD.items():
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        arguments = [[each[name] for name in names] for each in every]
        yield program(name, function, arguments, is_one_op=name in ONE_OP)
        if name in DIFFERENTIATED:
            yield program(f"gradient of {name}", gradient_of(function), arguments)
    yield from exported(every)
    for seed in range(count):
        yield from any_gather(seed)
