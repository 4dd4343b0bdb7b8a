"""What the readers of MLIR share."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gather._survey.mlir_ops import (
    attributes,
    body,
    element_of,
    holds_integers,
    located_name,
    ops_under,
    producer,
    shape_of,
)
from gather._survey.model import Gather, Input, Model, Problem, Size
from gather._survey.snippet import Snippet, Value, numpy_type

MOST_OPS_AROUND_A_GATHER = 64


@dataclass
class Site:
    op: Any
    ops: list[Any]
    """The gather, after those around it that its snippet holds."""
    arguments: list[Any]
    gather: Gather


class MlirModel(Model):
    def __init__(self, path: Path, module: Any) -> None:
        self.module = module
        self.ops = list(ops_under(module.operation))
        self.has_dynamic_shapes = any(
            "?" in str(each.type) for op in self.ops for each in (*op.operands, *op.results)
        )
        defined = [op for op in self.ops if op.name == "func.func" and len(op.regions[0].blocks)]
        self.functions = {op.attributes["sym_name"].value: op for op in defined}
        public = [op for op in defined if str(attributes(op).get("sym_visibility")) != '"private"']
        if "main" not in self.functions and len(public) != 1:
            raise Problem(f"{path} must have @main, or only one public function")
        self.main = self.functions["main"] if "main" in self.functions else public[0]
        self._passed: dict[Any, list[Any]] = {}
        for call in self.ops:
            if (callee := self.callee(call)) is not None:
                for argument, operand in zip(body(callee).arguments, call.operands, strict=True):
                    self._passed.setdefault(argument, []).append(operand)
        self.sites = [
            self._site(op, f"@{name}:{number}")
            for name, function in self.functions.items()
            for number, op in enumerate(filter(self.is_gather, ops_under(function)))
        ]
        self.gathers = [site.gather for site in self.sites]
        self.arguments = list(body(self.main).arguments)
        self._names = [self.input_name(number, each) for number, each in enumerate(self.arguments)]
        if len(set(self._names)) < len(self._names):
            self._names = [f"arg{number}" for number in range(len(self._names))]
        self.inputs = list(map(self._input, self._names, self.arguments))

    @abstractmethod
    def is_gather(self, op: Any) -> bool: ...

    @abstractmethod
    def goes_with_gather(self, op: Any) -> bool:
        """Whether the import must see this op, where it makes a gather's operand."""

    @abstractmethod
    def indexed_axes(self, op: Any) -> list[tuple[Any, int]]:
        """A gather's tensors of indices, each with an axis of its first operand that it indexes."""

    def input_element(self, argument: Any) -> str:
        return element_of(argument)

    def written_attributes(self, op: Any) -> dict[str, str]:
        return {name: str(value) for name, value in attributes(op).items()}

    def name_of(self, op: Any) -> str:
        return str(op.name)

    def input_name(self, number: int, argument: Any) -> str:
        return located_name(argument) or f"arg{number}"

    def callee(self, op: Any) -> Any:
        key = {"func.call": "callee", "stablehlo.composite": "decomposition"}.get(op.name)
        return self.functions.get(op.attributes[key].value) if key else None

    def origin(self, value: Any) -> Any:
        """An argument of a function that is called once is what that call passes."""
        for _ in self.functions:  # No chain of calls is longer, unless it is a cycle.
            if len(self._passed.get(value, [])) != 1:
                break
            (value,) = self._passed[value]
        return value

    def _reach(self, op: Any, ops: list[Any], arguments: list[Any], kept: Sequence[Any] = ()) -> None:
        for value in map(self.origin, op.operands):
            maker = producer(value)
            if value in arguments or (maker is not None and maker in ops):
                continue
            has_room = len(ops) + len(arguments) < MOST_OPS_AROUND_A_GATHER
            if maker is not None and value not in kept and has_room and self.goes_with_gather(maker):
                self._reach(maker, ops, arguments)
            else:
                arguments.append(value)
        ops.append(op)

    def _site(self, op: Any, name: str) -> Site:
        ops: list[Any] = []
        arguments: list[Any] = []
        self._reach(op, ops, arguments)
        table = self.origin(op.operands[0])
        # A table stays an argument, unless its elements could be folded or it is only a list of sizes.
        if arguments and producer(table) is not None and not self.name_of(producer(table)).endswith(".Shape"):
            ops, arguments = [], []
            self._reach(op, ops, arguments, [table])
        title = " ".join(filter(None, (name, located_name(op))))
        site = Site(op, ops, arguments, Gather(title, self.name_of(op), None))
        site.gather.needs_run = any(str(each.type).startswith("tensor<*") for each in arguments)
        self.write(site, [str(each.type) for each in arguments])
        return site

    def write(self, site: Site, argument_types: list[str]) -> None:
        snippet = site.gather.snippet = Snippet()
        values: dict[Any, Value] = dict(
            zip(site.arguments, map(snippet.argument, argument_types), strict=True)
        )
        for op in site.ops:
            operands = [values[self.origin(value)] for value in op.operands]
            types = [str(result.type) for result in op.results]
            values[op.results[0]] = snippet.op(
                op.name, operands, *types, attributes=self.written_attributes(op)
            )

    def integer_sources(self, start: Any) -> set[Any]:
        """The values that reach this one by arithmetic on integers."""
        seen, pending = set(), [start]
        while pending:
            value = pending.pop()
            if value in seen or (element_of(value) and not holds_integers(value)):
                continue
            seen.add(value)
            maker = producer(value)
            if maker is None:
                pending += self._passed.get(value, [])
                holder = value.owner.owner.operation
                pending += list(holder.operands)[value.arg_number :][:1]  # what a loop starts from
            elif not re.search(r"Shape|size", self.name_of(maker)):
                # The indices of an earlier gather choose values, but do not become them.
                pending += list(maker.operands)[: 1 if self.is_gather(maker) else None]
        return seen

    def _size(self, table: Any, axis: int) -> Size:
        shape = shape_of(table)
        axis = axis % len(shape) if shape else axis
        if shape and isinstance(shape[axis], int):
            return shape[axis]
        return f"{self._names[self.arguments.index(table)]}.{axis}" if table in self.arguments else "?"

    def _input(self, name: str, argument: Any) -> Input:
        dtype, shape = numpy_type(self.input_element(argument)), shape_of(argument)
        if dtype is None:
            raise Problem(f"the input {name} is a {argument.type}, and we make only tensors of numbers")
        made = Input(name, dtype, shape and tuple(self._size(argument, axis) for axis in range(len(shape))))
        made.table_sizes = [
            self._size(self.origin(site.op.operands[0]), axis)
            for site in (self.sites if holds_integers(argument) else ())
            for indices, axis in self.indexed_axes(site.op)
            if argument in self.integer_sources(indices)
        ]
        return made
