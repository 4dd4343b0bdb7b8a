"""For a dialect whose own library runs no IR: each op is run as the framework's op of the same name."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gather._survey.mlir_model import MlirModel, Site
from gather._survey.mlir_ops import body, element_of, ops_of, shape_of
from gather._survey.model import RANK_FROM_RUN, Array, Sample, as_problem
from gather._survey.snippet import element_type, tensor_type
from gather._survey.timing import median_seconds


@dataclass
class Unknown:
    """In place of a value that could not be computed."""

    reason: str


class InterpretedModel(MlirModel):
    @abstractmethod
    def bind(self, op: Any, operands: list[Any]) -> Callable[[], Any] | None:
        """A call that gives the op's result or results, if the framework has such an op."""

    @abstractmethod
    def to_value(self, array: Array) -> Any: ...

    @abstractmethod
    def to_array(self, value: Any) -> Array: ...

    def _give_ranks(self, site: Site, arrays: list[Array]) -> None:
        types = [str(each.type) for each in site.arguments]
        for position, (value, array) in enumerate(zip(site.arguments, arrays, strict=True)):
            if types[position].startswith("tensor<*") and shape_of(value) is None:
                ranked = tensor_type("?" * array.ndim, element_type(array.dtype.name) or element_of(value))
                types[position] = (
                    f"tensor<!tf_type.resource<{ranked}>>" if "resource" in types[position] else ranked
                )
                site.gather.notes = [RANK_FROM_RUN]
        self.write(site, types)

    def _results(self, op: Any, known: dict[Any, Any], callers: tuple[Any, ...]) -> list[Any] | Unknown:
        operands = [known[value] for value in op.operands]
        callee = self.callee(op)
        if callee is not None and callee not in callers:
            return self._call(callee, operands, known, callers)
        if unknown := next((each for each in operands if isinstance(each, Unknown)), None):
            return unknown
        with as_problem(f"{self.framework} cannot run {self.name_of(op)}"):
            call = None if op.regions else self.bind(op, operands)
            if call is None:
                return Unknown(f"{self.name_of(op)} is not an op that we can have {self.framework} run")
            found = call()
            results = [found] if len(op.results) == 1 else list(found or ())
            for site in self.sites:
                if site.op == op and site.gather.sample is None:
                    arguments = [self.to_array(known[value]) for value in site.arguments]
                    timer = functools.partial(median_seconds, call)
                    site.gather.sample = Sample(arguments, self.to_array(results[0]), timer)
                    self._give_ranks(site, arguments)
        return results

    def _call(
        self, function: Any, operands: list[Any], known: dict[Any, Any], callers: tuple[Any, ...]
    ) -> list[Any]:
        known.update(zip(body(function).arguments, operands, strict=True))
        *ops, end = ops_of(body(function))
        for op in ops:
            results = self._results(op, known, (*callers, function))
            if isinstance(results, Unknown):
                for site in self.sites:
                    if site.op == op:
                        site.gather.why_not_run = results.reason
                results = [results] * len(op.results)
            known.update(zip(op.results, results, strict=False))
        return [known[value] for value in end.operands]

    def run(self, inputs: dict[str, Array]) -> None:
        self._call(self.main, [self.to_value(inputs[each.name]) for each in self.inputs], {}, ())
        for gather in self.gathers:
            gather.why_not_run = (
                gather.why_not_run or "it lies in a region or a function that we cannot enter"
            )

    def time_whole(self, inputs: dict[str, Array]) -> None:
        """Nobody would run a model as we do here."""
