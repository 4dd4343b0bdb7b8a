"""Reads StableHLO with jaxlib, and runs it with XLA."""

import functools
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np

from gather._survey import jax_mlir, xla
from gather._survey.mlir_model import MlirModel, Site
from gather._survey.mlir_ops import body, holds_integers, ops_of, ops_under
from gather._survey.model import BRANCH_NOT_TAKEN, FIRST_TURN, LOOP_NOT_ENTERED, Array, Sample, as_problem
from gather._survey.timing import median_seconds

GATHERS = ("gather", "dynamic_gather", "torch_index_select")
# With these JAX wraps negative indices and lays out their tuples, which the import turns into clauses.
INDEXING = (
    "broadcast_in_dim",
    "reshape",
    "concatenate",
    "convert",
    "compare",
    "select",
    "add",
    "get_dimension_size",
)
LARGEST_RANK = 32
FIRST_CALL = "measured on the first call of its function"
ONE_ELEMENT = b"""func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %y = stablehlo.negate %x : tensor<1xf32>
  return %y : tensor<1xf32>
}"""

Known = dict[Any, Array]


def _short_name(op: Any) -> str:
    dialect, _, name = op.name.partition(".")
    return str(name) if dialect in ("stablehlo", "mhlo") else ""


def _may_be_sizes(array: Array) -> bool:
    return array.dtype.kind == "i" and array.ndim <= 1 and array.size <= LARGEST_RANK


def _outer_values(block: Any) -> list[Any]:
    """What a block reads from those around it."""
    ops = [each for op in ops_of(block) for each in (op, *ops_under(op))]
    blocks = [block, *(inner for op in ops for region in op.regions for inner in region.blocks)]
    own = {result for op in ops for result in op.results} | {
        value for each in blocks for value in each.arguments
    }
    return list(dict.fromkeys(value for op in ops for value in op.operands if value not in own))


class StablehloModel(MlirModel):
    framework = f"XLA, of JAX {jax.__version__}"

    def __init__(self, path: Path, source: bytes | None = None) -> None:
        super().__init__(path, jax_mlir.parse(path, source or path.read_bytes()))
        self._entered: set[Any] = set()

    def is_gather(self, op: Any) -> bool:
        return _short_name(op) in GATHERS

    def goes_with_gather(self, op: Any) -> bool:
        is_indexing = (
            _short_name(op) in INDEXING and holds_integers(op.result) and op.result.type.has_static_shape
        )
        return is_indexing or _short_name(op) in ("constant", "iota")

    def indexed_axes(self, op: Any) -> list[tuple[Any, int]]:
        if _short_name(op) == "torch_index_select":
            return [(op.operands[1], op.attributes["dim"].value)]
        listed = re.search(r"start_index_map = \[(.*?)\]", str(op.attributes["dimension_numbers"]))
        return [(op.operands[1], int(axis)) for axis in re.findall(r"\d+", listed[1] if listed else "")]

    def _blocks(self, op: Any) -> list[Any]:
        callee = self.callee(op)
        return (
            [body(callee)]
            if callee is not None
            else [each for region in op.regions for each in region.blocks]
        )

    def _sites_under(self, block: Any) -> list[Site]:
        seen: set[Any] = set()
        pending = [block]
        while pending:
            for op in set(ops_of(pending.pop())) - seen:
                seen.add(op)
                pending += self._blocks(op)
        return [site for site in self.sites if site.op in seen]

    def _evaluate(self, block: Any, known: Known, wanted: list[Any]) -> Known:
        results = [value for value in dict.fromkeys(wanted) if value not in known]
        if not results:
            return known
        arguments = {value: known[value] for value in (*block.arguments, *_outer_values(block))}
        sizes = [value for value, array in arguments.items() if _may_be_sizes(array)]
        found = xla.compiled(self, ops_of(block)[:-1], arguments, results, sizes)()
        return known | {value: np.asarray(each) for value, each in zip(results, found, strict=True)}

    def _first_operands(self, op: Any, position: int, known: Known) -> list[Array] | str:
        """What one of an op's blocks is first run with, or why it is not run."""
        operands = [known[value] for value in op.operands]
        if _short_name(op) in ("if", "case"):
            last, chosen = len(op.regions) - 1, int(operands[0])
            taken = 1 - chosen if _short_name(op) == "if" else chosen if 0 <= chosen <= last else last
            return [] if position == taken else BRANCH_NOT_TAKEN
        if _short_name(op) == "while" and position == 1:
            condition = op.regions[0].blocks[0]
            goes_on = ops_of(condition)[-1].operands[0]
            given = known | dict(zip(condition.arguments, operands, strict=True))
            return operands if self._evaluate(condition, given, [goes_on])[goes_on] else LOOP_NOT_ENTERED
        if _short_name(op) == "while" or self.callee(op) is not None:
            return operands
        return f"we cannot look into a {op.name} as it runs"

    def _run(self, block: Any, known: Known, notes: list[str]) -> None:
        """XLA tells nothing of what happens in a region or a callee, so each is then run on its own."""
        self._entered.add(block)
        ops = ops_of(block)
        nested = [
            (op, position, inner)
            for op in ops
            for position, inner in enumerate(self._blocks(op))
            if self._sites_under(inner)
        ]
        wanted = [value for site in self._sites_under(block) for value in (*site.arguments, site.op.result)]
        for op, _, _ in nested:
            wanted += [*op.operands, *(value for each in self._blocks(op) for value in _outer_values(each))]
        own = {result for op in ops for result in op.results}
        known = self._evaluate(block, known, [value for value in wanted if value in own])
        for site in self.sites:
            if site.op in ops:
                arguments = {value: known[value] for value in site.arguments}
                # What a dynamic_gather reads after its table and indices are the sizes of its slices.
                sizes = [
                    each
                    for each in site.arguments[2:]
                    if len(site.op.operands) > 2 and _may_be_sizes(known[each])
                ]
                timer = functools.partial(self._time, site.ops, arguments, [site.op.result], sizes)
                site.gather.sample = Sample(list(arguments.values()), known[site.op.result], timer)
                site.gather.notes += dict.fromkeys(notes)
        for op, position, inner in nested:
            operands = self._first_operands(op, position, known)
            if isinstance(operands, str):
                for site in self._sites_under(inner):
                    site.gather.why_not_run = operands
            elif inner not in self._entered:
                is_shared = sum(inner in self._blocks(each) for each in self.ops if not each.regions) > 1
                more = [FIRST_TURN] * (_short_name(op) == "while") + [FIRST_CALL] * is_shared
                self._run(inner, known | dict(zip(inner.arguments, operands, strict=True)), notes + more)

    def _time(self, ops: list[Any], arguments: Known, results: list[Any], sizes: list[Any]) -> float:
        return median_seconds(xla.compiled(self, ops, arguments, results, sizes))

    def _arguments(self, inputs: dict[str, Array]) -> Known:
        return {value: inputs[each.name] for value, each in zip(self.arguments, self.inputs, strict=True)}

    def run(self, inputs: dict[str, Array]) -> None:
        with as_problem("XLA cannot run the model"):
            self._run(body(self.main), self._arguments(inputs), [])
        for gather in self.gathers:
            gather.why_not_run = gather.why_not_run or "its function is never called"

    def time_whole(self, inputs: dict[str, Array]) -> float:
        *ops, end = ops_of(body(self.main))
        with as_problem("XLA cannot run the model"):
            return self._time(ops, self._arguments(inputs), list(end.operands), [])

    def time_empty_call(self) -> float:
        return StablehloModel(Path(), ONE_ELEMENT).time_whole({"arg0": np.zeros(1, np.float32)})
