"""PyTorch's lookups and their gradients, as torch-mlir writes them, with PyTorch's own results."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from helpers import tool
from program import Program
from torch.fx.experimental.proxy_tensor import make_fx
from torch_mlir import fx

aten, quantized = torch.ops.aten, torch.ops.quantized

# Each takes the inputs that it names.
FORWARD = {
    "embedding": lambda x, m: F.embedding(m, x),
    "embedding by int32": lambda x, m: F.embedding(m.int(), x),
    "embedding of f16": lambda x, m: F.embedding(m, x.half()).float(),
    "index_select": lambda x, i: x.index_select(1, i),
    "index_select from the end": lambda cube, i: cube.index_select(-2, i),
    "gather": lambda x, m: x.gather(1, m),
    "gather on axis 0": lambda x, m: x.gather(0, m),
    "take_along_dim": lambda x, m: torch.take_along_dim(x[:4], m, 1),
    "take": lambda x, i: torch.take(x, i),
    "rows": lambda x, i: x[i],
    "rows of bytes": lambda x, i: (x * 10).to(torch.uint8)[i].float(),
    "columns": lambda x, i: x[:, i],
    "last axis": lambda cube, m: cube[..., m],
    "pairs": lambda x, i, j: x[i, j],
    "outer pairs": lambda x, i, j: x[i[:, None], j],
    "pairs apart": lambda cube, i, j: cube[i % 4, :, j],
    "pairs at the end": lambda cube, i, j: cube[:, i[:, None], j],
    "labels": lambda x, i: x[:5][torch.arange(5), i],
    "parts of rows": lambda x, i: x[i, 2:6],
    "embed and sum": lambda x, m: F.embedding(m, x).sum(1),
    "embed and average": lambda x, m: F.embedding(m[:, :2], x).mean(1),
    "chosen of each row": lambda x, i: x[:5].gather(-1, i.unsqueeze(-1)).squeeze(-1),
    "unravelled": lambda x, i: x[i // 3, i % 3],
    "two tables": lambda x, i, j: F.embedding(i, x) + F.embedding(j, x * 2),
    "bag sum": lambda x, i, offsets: F.embedding_bag(i, x, offsets, mode="sum"),
    "bag max": lambda x, i, offsets: F.embedding_bag(i, x, offsets, mode="max"),
    "bag mean of rows": lambda x, m: F.embedding_bag(m[:, :2], x, mode="mean"),
    "bag with weights": lambda x, i, offsets, w: F.embedding_bag(
        i, x, offsets, mode="sum", per_sample_weights=w
    ),
    "bag with its last offset": lambda x, i, ends: F.embedding_bag(
        i, x, ends, mode="sum", include_last_offset=True
    ),
    "embedding with padding": lambda x, m: F.embedding(m, x, padding_idx=2),
    "bag sum with padding": lambda x, i, offsets: F.embedding_bag(i, x, offsets, mode="sum", padding_idx=-8),
    "bag max with padding": lambda x, i, offsets: F.embedding_bag(i, x, offsets, mode="max", padding_idx=2),
    "bag mean with padding": lambda x, m: F.embedding_bag(m[:, :2], x, mode="mean", padding_idx=2),
    "scatter_add": lambda x, m: x.scatter_add(1, m, x),
    "index_put": lambda x, i, j: x.index_put((i, j), x[0, :1], accumulate=True),
}
DIFFERENTIATED = {"embedding", "index_select", "gather", "rows", "columns", "outer pairs", "pairs apart"}
DIFFERENTIATED |= {"bag sum", "bag mean of rows", "bag with weights", "bag with its last offset"}
DIFFERENTIATED |= {"embedding with padding", "bag sum with padding", "bag mean with padding"}
# torch-mlir decomposes these unless it is told not to.
UNDECOMPOSED = {
    "embedding_dense_backward": lambda x, i: aten.embedding_dense_backward(x[:5], i, 10, -1, False),
    "embedding_dense_backward with padding": lambda x, i: aten.embedding_dense_backward(
        x[:5], i, 10, 2, False
    ),
    "index_add": lambda x, i: x.index_add(0, i, x[:5]),
    "bag of 8 bits": lambda bits8, i, ends: quantized.embedding_bag_byte_rowwise_offsets(
        bits8, i, ends, include_last_offset=True
    ),
    "bag of 4 bits": lambda bits4, i, offsets, w: quantized.embedding_bag_4bit_rowwise_offsets(
        bits4, i, offsets, per_sample_weights=w
    ),
    "bag of 2 bits, of rows": lambda bits2, m: quantized.embedding_bag_2bit_rowwise_offsets(bits2, m),
    "pruned bag": lambda bits8, i, offsets, places: quantized.embedding_bag_byte_rowwise_offsets(
        bits8, i, offsets, pruned_weights=True, compressed_indices_mapping=places
    ),
}
# Those that torch-mlir's own lowering takes.
LOWERED = {
    "rows of bytes",
    "embedding",
    "index_select",
    "gather",
    "gather on axis 0",
    "rows",
    "columns",
    "pairs",
    "outer pairs",
}


def inputs(random, has_bad_indices):
    def ids(*shape):
        return random.integers(-9 if has_bad_indices else 0, 8, shape)

    def numbers(*shape):
        return np.array(random.integers(9, size=shape), "float32")

    def packed(pack, bits):
        """Each row spans as much as makes its scale 0.5, so that every sum is exact."""
        codes = random.integers(2**bits, size=(10, 8))
        codes[:, :2] = 0, 2**bits - 1
        return pack(torch.tensor(codes / 2 - numbers(10, 1), dtype=torch.float32)).numpy()

    offsets = np.sort(random.integers(6, size=3)) * [0, 1, 1]
    made = {"x": numbers(10, 8), "cube": numbers(4, 10, 8), "w": numbers(5), "i": ids(5), "j": ids(5)}
    made["bits8"] = packed(quantized.embedding_bag_byte_prepack, 8)
    made["bits4"] = packed(quantized.embedding_bag_4bit_prepack, 4)
    made["bits2"] = packed(quantized.embedding_bag_2bit_prepack, 2)
    made["places"] = random.integers(-1, 3, 8).astype("int32")
    return made | {"m": ids(4, 3), "offsets": offsets, "ends": np.append(offsets, 5)}


def outcome(function, arrays):
    try:
        return function(*map(torch.tensor, arrays)).numpy()
    except (IndexError, RuntimeError):
        return None


def through_torch_mlir(imported):
    """Our ops are lowered first, and then torch-mlir's pipeline takes all that is around them."""
    command = [
        Path(sys.executable).with_name("torch-mlir-opt"),
        "--torch-backend-to-linalg-on-tensors-backend-pipeline",
    ]
    text = tool("gather-opt", "--allow-unregistered-dialect", "--gather-to-linalg", given=imported)
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def export(function, example, output_type, **options):
    module = torch.nn.Module()
    module.forward = function
    made = fx.export_and_import(module, *map(torch.tensor, example), output_type=output_type, **options)
    return made.operation.get_asm(print_generic_op_form=True)


def gradient_of(function, example):
    def gradient(cotangent, x, *rest):
        return torch.func.vjp(lambda x: function(x, *rest), x)[1](cotangent)[0]

    shape = outcome(function, example).shape
    cotangent = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    return make_fx(gradient)(*map(torch.tensor, [cotangent, *example])).forward, cotangent


def programs(count):
    every = [inputs(np.random.default_rng(seed), seed % 2) for seed in range(max(count // 10, 2))]
    for name, function in (FORWARD | UNDECOMPOSED).items():
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        runs = [
            ([each[name] for name in names], outcome(function, [each[name] for name in names]))
            for each in every
        ]
        example = runs[0][0]
        if name in UNDECOMPOSED:
            yield Program(name, export(function, example, "raw", decomposition_table={}), runs)
            continue
        yield Program(f"{name}, raw", export(function, example, "raw"), runs)
        host = through_torch_mlir if name in LOWERED else None
        yield Program(name, export(function, example, "torch"), runs, host=host)
        if name in LOWERED:
            text = export(function, example, "linalg-on-tensors")
            assert "gather." in tool("gather-opt", "--gather-import", given=text), f"{name} is not raised"
            yield Program(f"{name}, in linalg", text, runs)
        if name in DIFFERENTIATED:
            gradient, cotangent = gradient_of(function, example)
            valid = [[cotangent, *given] for given, result in runs if result is not None]
            runs = [(given, outcome(gradient, given)) for given in valid]
            yield Program(f"gradient of {name}", export(gradient, valid[0], "raw"), runs)
    for table in (torch.nn.Embedding(10, 8), torch.nn.EmbeddingBag(10, 8)):
        yield with_open_sizes(table.requires_grad_(False))
        ends = np.array([[9, 0]])
        made = fx.export_and_import(table, torch.tensor(ends), output_type="torch")
        text = made.operation.get_asm(print_generic_op_form=True)
        yield Program(f"the first and last rows of {table}", text, [([ends], outcome(table, [ends]))])


def with_open_sizes(table):
    ids = [np.array([[1, 2], [3, 4]]), np.array([[9, 0]] * 5)]
    options = {"dynamic_shapes": ({0: torch.export.Dim("batch")},), "import_symbolic_shape_expressions": True}
    made = fx.export_and_import(table, torch.tensor(ids[0]), output_type="raw", **options)
    runs = [([each], outcome(table, [each])) for each in ids]
    return Program(f"{table} of any batch", made.operation.get_asm(print_generic_op_form=True), runs)
