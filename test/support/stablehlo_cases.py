"""Random gathers and scatters of StableHLO, with what its specification says that they give."""

from dataclasses import dataclass

import numpy as np

NAMES = {"float32": "f32", "float16": "f16", "int64": "i64", "int32": "i32", "int8": "i8"}
NAMES |= {"uint8": "ui8", "uint32": "ui32", "complex64": "complex<f32>"}


@dataclass
class Case:
    operand: np.ndarray
    indices: np.ndarray
    offset_dims: list
    collapsed: list
    operand_batch: list
    index_batch: list
    start_map: list
    vector_dim: int
    slice_sizes: list

    @property
    def batch_shape(self):
        return [size for d, size in enumerate(self.indices.shape) if d != self.vector_dim]

    @property
    def kept(self):
        return [d for d in range(self.operand.ndim) if d not in self.collapsed + self.operand_batch]

    @property
    def result_shape(self):
        windows, batch = [self.slice_sizes[d] for d in self.kept], self.batch_shape
        rank = len(windows) + len(batch)
        return tuple((windows if d in self.offset_dims else batch).pop(0) for d in range(rank))

    def slices(self, clamps):
        """For each batch position: its place in the result and in the operand, unless that is out of range."""
        indices = self.indices if self.vector_dim < self.indices.ndim else self.indices[..., None]
        for position in np.ndindex(*self.batch_shape):
            starts = [0] * self.operand.ndim
            for d, start in zip(
                self.start_map, np.moveaxis(indices, self.vector_dim, -1)[position], strict=True
            ):
                last = self.operand.shape[d] - self.slice_sizes[d]
                starts[d] = min(max(int(start), 0), last) if clamps else int(start)
            for d, of_indices in zip(self.operand_batch, self.index_batch, strict=True):
                starts[d] = position[of_indices - (of_indices > self.vector_dim)]
            ends = np.add(starts, self.slice_sizes)
            if min(starts) >= 0 and all(ends <= self.operand.shape):
                rest = list(position)
                rank = len(self.result_shape)
                yield (
                    tuple(slice(None) if d in self.offset_dims else rest.pop(0) for d in range(rank)),
                    tuple(slice(at, ends[d]) if d in self.kept else at for d, at in enumerate(starts)),
                )

    def gathered(self):
        result = np.zeros(self.result_shape, self.operand.dtype)
        for to, source in self.slices(clamps=True):
            result[to] = self.operand[source]
        return result

    def scattered(self, updates):
        result = self.operand.copy()
        for source, to in self.slices(clamps=False):
            result[to] += updates[source]
        return result

    def numbers(self, names):
        lists = [self.offset_dims, self.collapsed, self.operand_batch, self.index_batch, self.start_map]
        fields = [f"{name} = {dims}" for name, dims in zip(names.split(), lists, strict=True) if dims]
        return ", ".join([*fields, f"index_vector_dim = {self.vector_dim}"])


def some_of(random, dims, share):
    return [int(d) for d in dims if random.random() < share]


def draw(random):
    shape = [int(size) for size in random.integers(1, 6, random.integers(1, 5))]
    operand_batch = some_of(random, range(len(shape)), 0.2)
    free = [d for d in range(len(shape)) if d not in operand_batch]
    start_map = some_of(random, random.permutation(free), 0.65)
    sizes = [
        int(random.choice([1, size, random.integers(1, size + 1)])) if d in free else 1
        for d, size in enumerate(shape)
    ]
    collapsed = some_of(random, [d for d in free if sizes[d] == 1], 0.7)
    batch = [shape[d] for d in operand_batch] + [int(n) for n in random.integers(1, 4, random.integers(3))]
    order = [int(d) for d in random.permutation(len(batch))]
    index_shape = [batch[d] for d in order]
    vector_dim = int(random.integers(len(batch) + 1))
    if len(start_map) != 1 or vector_dim < len(batch) or random.random() < 0.5:
        index_shape.insert(vector_dim, len(start_map))
    index_batch = [order.index(i) + (order.index(i) >= vector_dim) for i in range(len(operand_batch))]
    windows = len(free) - len(collapsed)
    offset_dims = sorted(int(d) for d in random.permutation(windows + len(batch))[:windows])
    index_type = random.choice(["int32", "int32", "int64", "int8", "uint8", "uint32"])
    indices = (
        random.integers(-2, 6, index_shape) if random.random() < 0.5 else random.integers(2, size=index_shape)
    )
    element = random.choice(["float32", "float32", "float16", "int8", "uint32", "complex64"])
    return Case(
        operand=np.array(random.integers(9, size=shape), element),
        indices=np.array(indices).astype(index_type),
        offset_dims=offset_dims,
        collapsed=collapsed,
        operand_batch=operand_batch,
        index_batch=index_batch,
        start_map=start_map,
        vector_dim=vector_dim,
        slice_sizes=sizes,
    )


def spell(shape, dtype, is_open=False):
    return "tensor<" + "".join(f"{'?' if is_open else size}x" for size in shape) + NAMES[dtype.name] + ">"


def function(arrays, text, result, is_open, constants):
    """`text` has %0, %1 and so on, of which those listed are constants, and gives %r."""
    types = [spell(a.shape, a.dtype, is_open and i not in constants) for i, a in enumerate(arrays)]
    literals = [f'"0x{array.tobytes().hex()}"' if array.size else "" for array in arrays]
    lines = [
        f'%{i} = "stablehlo.constant"() {{value = dense<{literals[i]}> : {types[i]}}} : () -> {types[i]}'
        for i in constants
    ]
    arguments = ", ".join(f"%{i}: {each}" for i, each in enumerate(types) if i not in constants)
    lines += [f"%r = {text} : ({', '.join(types)}) -> {result}", f"return %r : {result}"]
    return f"func.func @main({arguments}) -> {result} {{\n" + "\n".join(lines) + "\n}\n"


def gather_text(case, is_open=False, constants=()):
    numbers = case.numbers(
        "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map"
    )
    sizes = ", ".join(map(str, case.slice_sizes))
    text = f'"stablehlo.gather"(%0, %1) {{dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = array<i64: {sizes}>}}'
    result = spell(case.result_shape, case.operand.dtype, is_open)
    return function([case.operand, case.indices], text, result, is_open, constants)


def scatter_text(case, updates, constants=()):
    numbers = case.numbers(
        "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims scatter_dims_to_operand_dims"
    )
    one = spell((), updates.dtype)
    text = f""""stablehlo.scatter"(%0, %1, %2) ({{ ^bb0(%x: {one}, %y: {one}):
      %sum = "stablehlo.add"(%x, %y) : ({one}, {one}) -> {one}
      "stablehlo.return"(%sum) : ({one}) -> ()
    }}) {{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}"""
    result = spell(case.operand.shape, updates.dtype)
    return function([case.operand, case.indices, updates], text, result, False, constants)
