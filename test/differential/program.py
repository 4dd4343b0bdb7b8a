"""A program being written, with its inputs, and the random choices that all its parts make."""

from contextlib import contextmanager
from dataclasses import dataclass
from math import prod

import numpy as np
from elements import INDEX, INDICES, Element, random_elements, random_indices

# Just below, at and above the sizes at which the emitters change strategy.
THRESHOLDS = [edge + step for edge in (8, 16, 32, 64, 128, 256, 1024, 4096) for step in (-1, 0, 1)] + [16385]
MOST_ELEMENTS = 200_000
# What catch_abort.c can pass, beside the results.
MOST_INPUTS = 23


@dataclass
class Value:
    name: str
    shape: tuple
    element: Element
    type: str
    is_result: bool = False  # of an op that may fail, or made from one

    @property
    def is_plain(self):
        """Whether upstream ops may have it."""
        return "*" not in self.type and "bounds" not in self.type and not self.element.is_quantised

    @property
    def dims(self):
        return self.type[len("tensor<") :].split("x")[: len(self.shape)]


class Unfit(Exception):
    """Ends an attempt, mostly for being too large."""


def spell(dims, element, encoding=""):
    return "tensor<" + "".join(f"{dim}x" for dim in dims) + element.name + encoding + ">"


class Program:
    def __init__(self, seed, attempt):
        self.seed, self.random = seed, np.random.default_rng([seed, attempt])
        self.arguments, self.inputs, self.lines, self.results, self.resources = [], [], [], [], {}
        self.views = []  # the inputs as compiled code gets them, not all compact
        self.adds = self.has_bad_shape = False
        # Upstream's patterns assume that sizes agree, and its lowering lacks some forms, such as f8.
        self.misleads_upstream = self.needs_our_lowering = False
        # Why a back end may refuse it.
        self.has_open_rank = False  # no type gives it
        self.is_for_cpu_only = False  # it has an op that the table gives no GPU
        self.names, self.dense_forms = 0, {}
        self.is_large = self.chance(0.2)
        self.dynamic_share = self.pick([0, 0, 0.3, 1])
        self.constant_share = 0 if self.is_large else self.pick([0, 0, 0.5, 1])
        self.bad_share, self.empty_share = 0.2, 0.025
        self.may_fail_checks = False  # an assertion, or a position in a region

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

    def below(self, limit):
        return int(self.random.integers(limit))

    def some_of(self, count, share=0.5):
        return [i for i in range(count) if self.chance(share)]

    def size(self):
        if self.is_large and self.chance(0.45):
            return self.pick(THRESHOLDS)
        return 0 if self.chance(self.empty_share) else self.pick([1, 1, 2, 2, 3, 3, 4, 5, 7])

    def sizes(self, rank):
        return tuple(self.size() for _ in range(rank))

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def new(self, shape, element, type_text, is_result=False):
        if prod(max(size, 1) for size in shape) > MOST_ELEMENTS or len(shape) > 7:
            raise Unfit
        return Value(self.name(), tuple(shape), element, type_text, is_result)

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
        if len(self.inputs) > MOST_INPUTS:
            raise Unfit
        return self.arguments[-1]

    def operand(self, element, shape, may_be_wrong=False):
        self.new(shape, element, "")
        is_wrong = may_be_wrong and bool(shape) and self.chance(0.02)
        if is_wrong:
            self.has_bad_shape, shape = True, (shape[0] + 1, *shape[1:])
        array = random_elements(self.random, element, shape)
        if array.size and self.chance(0.08):
            array[...] = array.flat[0] if self.chance(0.7) else 0
        elif array.size and shape and self.chance(0.08):
            array[...] = array.take([0], self.below(len(shape)))
        return self.given(element, array, is_wrong)

    def indices(self, shape, sizes, skips=False):
        """Gives them, and the clauses of the index rule."""
        element, wraps = self.pick(INDICES), self.chance(0.4)
        mode = self.pick(["error", "error", "zero", "clamp"] + ["unchecked"] * all(sizes))
        self.new(shape, element, "")
        may_be_bad = self.chance({"error": self.bad_share, "unchecked": 0}.get(mode, 0.7))
        array = random_indices(self.random, element, shape, sizes or [1], wraps, may_be_bad)
        rule = " wrap_negative" * wraps + f" out_of_range({mode})"
        if skips and self.chance(0.3):
            padding = self.pick([0, 1, 7] + [-1, -1] * (element.dtype.kind != "u"))
            is_padding = self.random.random(shape) < self.pick([0.3, 0.3, 1])
            array = np.where(is_padding, array.dtype.type(padding), array)
            rule += f" padding({padding})"
        return self.given(element, array), rule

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

    def define(self, shape, dims, element, text, is_result=True):
        """`text` has {} where the result's type goes."""
        result = self.new(shape, element, spell(dims, element), is_result)
        self.lines.append(f"{result.name} = {text.replace('{}', result.type)}")
        return result

    def dynamic(self, value):
        result = self.new(
            value.shape, value.element, spell("?" * len(value.shape), value.element), value.is_result
        )
        self.lines.append(f"{result.name} = tensor.cast {value.name} : {value.type} to {result.type}")
        return result

    def scalar(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    @contextmanager
    def region(self, opening):
        """What is defined inside cannot be returned, so it cannot be kept for its error's sake."""
        results = len(self.results)
        self.lines.append(opening + " {")
        yield
        self.lines.append("}")
        if len(self.results) > results:
            raise Unfit

    def static(self, value):
        return self.define(
            value.shape, value.shape, value.element, f"tensor.cast {value.name} : {value.type} to {{}}"
        )

    def derive(self, operands, shape, dims, element, text):
        """The result of an op that cannot fail by itself."""
        self.keep_unless_read(operands, shape)
        return self.define(shape, dims, element, text, any(value.is_result for value in operands))

    def some_dims(self, shape):
        return ["?" if self.chance(self.dynamic_share) else str(size) for size in shape]

    def with_dims(self, value, dims):
        if value.type == spell(dims, value.element):
            return value
        text = f"tensor.cast {value.name} : {value.type} to {{}}"
        return self.define(value.shape, dims, value.element, text, value.is_result)

    def plain(self, value):
        return value if value.is_plain else self.dynamic(value)

    def passed_scalar(self, element, array):
        given = self.plain(self.given(element, array, is_open=True))
        return self.scalar(f"tensor.extract {given.name}[] : {given.type}")

    def passed_index(self, number):
        return self.passed_scalar(INDEX, np.array(number, INDEX.dtype))

    def index(self, number):
        """As a value, which the compiler may or may not know."""
        if self.chance(0.5) and len(self.inputs) < MOST_INPUTS // 2:
            return self.passed_index(number)
        return self.scalar(f"arith.constant {number} : index")

    def dynamic_sizes(self, shape, dims):
        return ", ".join(self.index(size) for size, dim in zip(shape, dims, strict=True) if dim == "?")

    def empty(self, shape, dims, element):
        return self.define(
            shape, dims, element, f"tensor.empty({self.dynamic_sizes(shape, dims)}) : {{}}", False
        )
