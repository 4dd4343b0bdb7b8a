"""Makes a random valid program, and inputs for it, from a seed."""

from dataclasses import dataclass
from math import prod

import numpy as np
from elements import ALL, F32, I32, I64, INDEX, INDICES, INTEGERS, Element, random_elements, random_indices

# Just below, at and above the sizes at which the emitters change strategy.
THRESHOLDS = [edge + step for edge in (8, 16, 32, 64, 128, 256, 1024, 4096) for step in (-1, 0, 1)] + [16385]
MOST_ELEMENTS = 200_000
# A sum of narrower floats does not fuse.
REDUCIBLE = ("f32", "f64", "i32", "i64")


@dataclass
class Value:
    name: str
    shape: tuple
    element: Element
    type: str
    is_result: bool = False

    @property
    def is_plain(self):
        """Whether upstream ops may have it."""
        return "*" not in self.type and "bounds" not in self.type and not self.element.is_quantised

    @property
    def dims(self):
        return self.type[len("tensor<") :].split("x")[: len(self.shape)]


class TooLarge(Exception):
    pass


def spell(dims, element, encoding=""):
    return "tensor<" + "".join(f"{dim}x" for dim in dims) + element.name + encoding + ">"


class Program:
    def __init__(self, seed, attempt):
        self.seed, self.random = seed, np.random.default_rng([seed, attempt])
        self.arguments, self.inputs, self.lines, self.results, self.resources = [], [], [], [], {}
        self.adds = self.has_bad_shape = self.has_bad_start = False
        # Why a back end may refuse it: a reduction that need not fuse, or a rank that no type gives.
        self.needs_cpu = self.has_open_rank = False
        self.names, self.dense_forms = 0, {}
        self.is_large = self.chance(0.2)
        self.dynamic_share = self.pick([0, 0, 0.3, 1])
        self.constant_share = 0 if self.is_large else self.pick([0, 0, 0.5, 1])
        value = self.operand(self.pick(ALL), self.sizes(self.random.integers(1, 5)))
        for step in range(self.pick([1, 1, 1, 2, 2, 3])):
            if step and self.chance(0.4):
                value = self.upstream(value)
            if not value.shape:
                break
            value = self.gather(value)
        self.results.append(self.upstream(value) if self.chance(0.4) else value)

    @property
    def text(self):
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        types = ", ".join(value.type for value in self.results)
        lines = [*self.lines, f"return {', '.join(value.name for value in self.results)} : {types}"]
        text = (
            f"func.func @p{self.seed}({arguments}) -> ({types}) {{\n"
            + "".join(f"  {line}\n" for line in lines)
            + "}\n"
        )
        blobs = ", ".join(f'{name}: "0x10000000{data}"' for name, data in self.resources.items())
        return text + (f"{{-# dialect_resources: {{ builtin: {{ {blobs} }} }} #-}}\n" if blobs else "")

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def size(self):
        if self.is_large and self.chance(0.45):
            return self.pick(THRESHOLDS)
        return 0 if self.chance(0.025) else self.pick([1, 1, 2, 2, 3, 3, 4, 5, 7])

    def sizes(self, rank):
        return tuple(self.size() for _ in range(rank))

    def new(self, shape, element, type_text, is_result=False):
        if prod(max(size, 1) for size in shape) > MOST_ELEMENTS or len(shape) > 7:
            raise TooLarge
        self.names += 1
        return Value(f"%v{self.names}", tuple(shape), element, type_text, is_result)

    def partial_type(self, shape, element, is_open=False):
        if is_open:
            return spell("?" * len(shape), element)
        if self.dynamic_share and self.chance(0.04):
            return spell("*", element)
        dims = ["?" if self.chance(self.dynamic_share) else size for size in shape]
        if "?" not in dims or self.chance(0.8):
            return spell(dims, element)
        bounds = [self.pick(["?", f"[{size // 2}, {size + 2}]", f"[{size}, ?]"]) for size in shape]
        return spell(dims, element, f", #gather.bounds<{', '.join(bounds)}>")

    def constant(self, element, array):
        value = self.new(array.shape, element, spell(array.shape, element))
        data = array & array.dtype.type((1 << element.bits) - 1) if element.bits else array
        literal = (
            f"dense<{str(array.astype(bool).tolist()).lower()}>"
            if element.bits == 1
            else f'dense<"0x{data.tobytes().hex()}">'
        )
        if element.is_quantised or self.chance(0.2):
            name = f"blob{self.seed}_{self.names}"
            self.resources[name], self.dense_forms[name], literal = (
                data.tobytes().hex(),
                literal,
                f"dense_resource<{name}>",
            )
        self.lines.append(f"{value.name} = arith.constant {literal} : {value.type}")
        return value

    def given(self, element, array, is_open=False):
        if array.size and not is_open and self.chance(self.constant_share):
            return self.constant(element, array)
        self.arguments.append(
            self.new(array.shape, element, self.partial_type(array.shape, element, is_open))
        )
        self.inputs.append(array)
        return self.arguments[-1]

    def operand(self, element, shape, may_be_wrong=False):
        self.new(shape, element, "")
        is_wrong = may_be_wrong and bool(shape) and self.chance(0.02)
        if is_wrong:
            self.has_bad_shape, shape = True, (shape[0] + 1, *shape[1:])
        array = random_elements(self.random, element, shape)
        if array.size and self.chance(0.08):
            array[...] = array.flat[0] if self.chance(0.7) else 0
        return self.given(element, array, is_wrong)

    def indices(self, shape, sizes):
        """Gives them, and the clauses of the index rule."""
        element, wraps = self.pick(INDICES), self.chance(0.4)
        mode = self.pick(["error", "error", "zero", "clamp"] + ["unchecked"] * all(sizes))
        self.new(shape, element, "")
        may_be_bad = self.chance({"error": 0.2, "unchecked": 0}.get(mode, 0.7))
        indices = self.given(
            element, random_indices(self.random, element, shape, sizes or [1], wraps, may_be_bad)
        )
        return indices, " wrap_negative" * wraps + f" out_of_range({mode})"

    def emit(self, text, operands, shape, element):
        result = self.new(shape, element, self.partial_type(shape, element), True)
        self.lines.append(
            f"{result.name} = {text} : ({', '.join(value.type for value in operands)}) -> {result.type}"
        )
        self.keep_unless_read(operands, shape)
        return result

    def keep_unless_read(self, operands, shape):
        """An op whose elements nobody reads may lose its error, so such a one is returned."""
        self.results += [value for value in operands if value.is_result and (0 in shape or self.chance(0.15))]

    def gather(self, data):
        if data.is_plain and data.element.name in REDUCIBLE and self.chance(0.2):
            return self.summed_take(data)
        kind = self.pick(
            ["take"] * 4
            + ["dynamic_take", "elements", "nd"]
            + ["bag", "sparse"] * (not data.element.is_quantised)
        )
        if kind in ("bag", "sparse"):
            self.adds = True
            return self.bag(data) if kind == "bag" else self.sparse_gradient(data)
        indices, more, clauses, shape = getattr(self, kind.removeprefix("dynamic_"))(data, kind)
        if data.element.is_quantised or self.chance(0.7):
            text = f"gather.{kind} {data.name}[{indices.name}]{clauses}"
            result = self.emit(text, [data, indices, *more], shape, data.element)
            self.note_open_rank(kind, indices, result)
            return result
        self.adds = True
        self.results += [data] * data.is_result
        grad = self.operand(data.element, shape, may_be_wrong=True)
        self.note_open_rank(kind, indices, grad)
        text = f"gather.{kind}_grad {grad.name}, {data.name}[{indices.name}]{clauses}"
        return self.emit(text, [grad, data, indices, *more], data.shape, data.element)

    def note_open_rank(self, kind, indices, gathered):
        if kind == "nd" and "*" in gathered.type and ("*" in indices.type or indices.dims[-1] == "?"):
            self.has_open_rank = True

    def spelled_axis(self, axis, rank):
        return axis - rank * self.chance(0.3)

    def take(self, data, kind):
        rank = len(data.shape)
        axis = int(self.random.integers(rank)) if self.chance(0.6) else 0
        batch = int(self.random.integers(axis + 1)) if self.chance(0.4) else 0
        added = self.sizes(self.pick([0, 1, 1, 1, 2]))
        indices, rule = self.indices(data.shape[:batch] + added, [data.shape[axis]])
        written = batch - len(indices.shape) if added and self.chance(0.2) else batch
        axis_text, more = self.spelled_axis(axis, rank), []
        if kind == "dynamic_take":
            element = self.pick([I64, I32, INTEGERS[2], INTEGERS[3]])
            more = [self.given(element, np.full(self.pick([(), (1,)]), axis_text, element.dtype))]
            axis_text = more[0].name
        shape = data.shape[:axis] + added + data.shape[axis + 1 :]
        return indices, more, f" axis({axis_text}) batch_dims({written}){rule}", shape

    def elements(self, data, _):
        axis = int(self.random.integers(len(data.shape)))
        shape = [size if self.chance(0.7) else min(size, self.size()) for size in data.shape]
        shape[axis] = self.size()
        indices, rule = self.indices(tuple(shape), [data.shape[axis]])
        return indices, [], f" axis({self.spelled_axis(axis, len(shape))}){rule}", tuple(shape)

    def nd(self, data, _):
        batch = int(self.random.integers(len(data.shape))) if self.chance(0.4) else 0
        k = int(self.random.integers(1, len(data.shape) - batch + 1)) if self.chance(0.93) else 0
        leading = data.shape[:batch] + self.sizes(self.pick([0, 1, 1, 2]))
        indices, rule = self.indices((*leading, k), list(data.shape[batch : batch + k]))
        return indices, [], f" batch_dims({batch}){rule}", leading + data.shape[batch + k :]

    def bag(self, data):
        element, bags, more, clauses = data.element, self.size(), [], ""
        spreads = self.chance(0.15)
        reduction = self.pick(
            ["sum"] * 2 + ["mean"] * element.is_float + ["max"] * (element.dtype.kind != "c" and not spreads)
        )
        shape = (bags, self.size()) if self.chance(0.5) else (self.size() if bags else 0,)
        indices, rule = self.indices(shape, [data.shape[0]])
        if len(shape) == 1:
            offsets = np.sort(self.random.integers(shape[0] + 1, size=bags + 1))
            offsets[0], offsets[-1] = 0, shape[0]
            offsets[self.random.integers(bags + 1)] += self.pick([-1, 1, 99]) * self.chance(0.06)
            kind = self.pick([I64, I32])
            more.append(self.given(kind, offsets.astype(kind.dtype)))
            clauses += f" offsets({more[-1].name})"
        if reduction == "sum" and self.chance(0.4):
            more.append(self.operand(element, shape, may_be_wrong=True))
            clauses += f" weights({more[-1].name})"
        operands, text = [data, indices, *more], f"{data.name}[{indices.name}]{clauses}{rule}"
        if not spreads:
            return self.emit(f"gather.bag {reduction} {text}", operands, (bags, *data.shape[1:]), element)
        self.results += [data] * data.is_result
        grad = self.operand(element, (bags, *data.shape[1:]), may_be_wrong=True)
        return self.emit(
            f"gather.bag_spread {reduction} {grad.name}, {text}",
            [grad, *operands],
            shape + data.shape[1:],
            element,
        )

    def sparse_gradient(self, data):
        indices, rule = self.indices(self.sizes(self.pick([0, 1, 1, 2])), [data.shape[0]])
        grad = self.operand(data.element, indices.shape + data.shape[1:], may_be_wrong=True)
        rows = self.new((0,), I64, spell("?", I64))
        values = self.new(data.shape, data.element, spell("?" * len(data.shape), data.element))
        self.lines.append(
            f"{rows.name}, {values.name} = gather.sparse_grad {grad.name}, {data.name}[{indices.name}]{rule}"
            f" : ({grad.type}, {data.type}, {indices.type}) -> ({rows.type}, {values.type})"
        )
        self.results += [rows, values] + [data] * data.is_result
        return data

    def upstream(self, value):
        if not value.is_plain or not value.shape or 0 in value.shape:
            return self.dynamic(value)
        steps = [self.transpose, self.slice, self.concat, self.collapse]
        if value.element.name in ("f32", "f64", "f16", "bf16", "i32", "i64", "i8", "i16"):
            steps += [self.add, self.add, self.convert] * 2
        steps += [self.reduce] * 2 * (value.element.name in REDUCIBLE)
        return self.pick(steps)(value)

    def define(self, shape, dims, element, text):
        """`text` has {} where the result's type goes."""
        result = self.new(shape, element, spell(dims, element), True)
        self.lines.append(f"{result.name} = {text.replace('{}', result.type)}")
        return result

    def dynamic(self, value):
        result = self.new(
            value.shape, value.element, spell("?" * len(value.shape), value.element), value.is_result
        )
        self.lines.append(f"{result.name} = tensor.cast {value.name} : {value.type} to {result.type}")
        return result

    def scalar(self, text):
        self.names += 1
        self.lines.append(f"%v{self.names} = {text}")
        return f"%v{self.names}"

    def static(self, value):
        return self.define(
            value.shape, value.shape, value.element, f"tensor.cast {value.name} : {value.type} to {{}}"
        )

    def transpose(self, value):
        value, order = self.static(value), self.random.permutation(len(value.shape)).tolist()
        shape = [value.shape[d] for d in order]
        empty = self.define(shape, shape, value.element, "tensor.empty() : {}")
        text = f"linalg.transpose ins({value.name} : {value.type}) outs({empty.name} : {{}}) permutation = {order}"
        return self.define(shape, shape, value.element, text)

    def slice(self, value):
        self.results += [value] * value.is_result
        offsets, strides = (
            [int(self.random.integers(size)) for size in value.shape],
            [self.pick([0, 1, 1, 2, 2]) for _ in value.shape],
        )
        shape = [
            len(range(offset, size, stride)) if stride else self.pick([1, 2, 3, size])
            for offset, size, stride in zip(offsets, value.shape, strides, strict=True)
        ]
        return self.define(
            shape,
            shape,
            value.element,
            f"tensor.extract_slice {value.name}{offsets}{shape}{strides} : {value.type} to {{}}",
        )

    def concat(self, value):
        self.results += [value] * value.is_result
        value, along = self.static(value), int(self.random.integers(len(value.shape)))
        other = self.static(self.operand(value.element, value.shape))
        shape = [size * (2 if d == along else 1) for d, size in enumerate(value.shape)]
        text = f"tensor.concat dim({along}) {other.name}, {value.name} : ({other.type}, {value.type}) -> {{}}"
        return self.define(shape, shape, value.element, text)

    def collapse(self, value):
        count = prod(value.shape)
        text = (
            f"tensor.collapse_shape {value.name} [{list(range(len(value.shape)))}] : {value.type} into {{}}"
        )
        return self.define((count,), ["?" if "?" in value.dims else count], value.element, text)

    def add(self, value):
        self.adds = True
        other = self.operand(value.element, value.shape)
        if self.chance(0.4):
            indices, rule = self.indices(value.shape[:1], value.shape[:1])
            text = f"gather.take {other.name}[{indices.name}]{rule} : ({other.type}, {indices.type}) -> {{}}"
        else:
            other = self.static(other)
            text = f"tensor.cast {other.name} : {other.type} to {{}}"
        other = self.define(value.shape, value.dims, value.element, text)
        text = f"arith.add{'f' if value.element.is_float else 'i'} {value.name}, {other.name} : {{}}"
        return self.define(value.shape, value.dims, value.element, text)

    def convert(self, value):
        self.adds = True
        op = {"f32": "negf", "f64": "truncf", "f16": "extf", "bf16": "extf"}.get(value.element.name, "sitofp")
        return self.define(
            value.shape,
            value.dims,
            F32,
            f"arith.{op} {value.name} : {value.type}" + " to {}" * (op != "negf"),
        )

    def reduce(self, value):
        self.needs_cpu = True
        summed = sorted(
            {int(d) for d in self.random.integers(min(len(value.shape), 2), size=self.pick([1, 1, 2]))}
        )
        value = self.static(value) if "?" in value.dims else value
        shape = [size for d, size in enumerate(value.shape) if d not in summed]
        zeros = self.define(
            shape,
            shape,
            value.element,
            f"arith.constant dense<{0.0 if value.element.is_float else 0}> : {{}}",
        )
        return self.sum_into(zeros, value, summed)

    def sum_into(self, start, value, summed):
        self.adds, name = True, value.element.name
        text = (
            f"linalg.reduce ins({value.name} : {value.type}) outs({start.name} : {{}}) dimensions = {summed}"
            f" (%x: {name}, %y: {name}) {{ %s = arith.add{'f' if value.element.is_float else 'i'} %y, %x : {name}"
            f" linalg.yield %s : {name} }}"
        )
        return self.define(start.shape, start.dims, value.element, text)

    def summed_take(self, data):
        """A take and a sum over index dimensions, which the manual says will fuse if it starts from zero."""
        indices, rule = self.indices(self.sizes(self.pick([1, 2, 2, 2, 3])), [data.shape[0]])
        indices = indices if indices.is_plain else self.dynamic(indices)
        shape = indices.shape + data.shape[1:]
        dims = ["?" if self.chance(0.5) else dim for dim in indices.dims + data.dims[1:]]
        text = f"gather.take {data.name}[{indices.name}]{rule} : ({data.type}, {indices.type}) -> {{}}"
        rows = self.define(shape, dims, data.element, text)
        self.keep_unless_read([data], shape)
        summed = sorted({int(d) for d in self.random.integers(len(indices.shape), size=self.pick([1, 1, 2]))})
        start = self.start_of_sum(rows, [d for d in range(len(shape)) if d not in summed])
        return self.sum_into(start, rows, summed)

    def start_of_sum(self, rows, kept):
        element, is_zero = rows.element, self.chance(0.9)
        self.needs_cpu |= not is_zero
        number = self.scalar(f"arith.constant {int(not is_zero)}{'.0' * element.is_float} : {element.name}")
        shape, dims = [rows.shape[d] for d in kept], [rows.dims[d] for d in kept]
        sizes = ", ".join(self.size_of(rows, d) for d in kept if rows.dims[d] == "?")
        if self.chance(0.5):
            return self.define(
                shape, dims, element, f"tensor.splat {number}{f'[{sizes}]' * bool(sizes)} : {{}}"
            )
        empty = self.define(shape, dims, element, f"tensor.empty({sizes}) : {{}}")
        text = f"linalg.fill ins({number} : {element.name}) outs({empty.name} : {{}}) -> {{}}"
        return self.define(shape, dims, element, text)

    def size_of(self, value, d):
        """Asked of the value, or passed in, and then now and again wrong."""
        if self.chance(0.5):
            which = self.scalar(f"arith.constant {d} : index")
            return self.scalar(f"tensor.dim {value.name}, {which} : {value.type}")
        size = value.shape[d]
        if self.chance(0.15):
            self.has_bad_shape = self.has_bad_start = True
            size += self.pick([1, -1] if size else [1])
        given = self.given(INDEX, np.array(size, INDEX.dtype), is_open=True)
        return self.scalar(f"tensor.extract {given.name}[] : {given.type}")


def generate(seed):
    attempt = 0
    while True:
        try:
            return Program(seed, attempt)
        except TooLarge:
            attempt += 1
