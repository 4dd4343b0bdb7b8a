"""Runs our code for a gather on the framework's operands, and compares."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gather._functions import Function, compile
from gather._survey.analysis import Analysis, without_location
from gather._survey.model import Array, Gather, Problem, as_problem, one_line
from gather._survey.timing import median_seconds

Agreement = Literal["exact", "rounding", "differs", "not run"]

# How far a sum in another order may lie, as a share of the largest element, for each size of float.
ROUNDING = {2: 2.0**-7, 4: 2.0**-16, 8: 2.0**-45}
_compile = functools.cache(compile)


@dataclass
class Measurement:
    agreement: Agreement
    reason: str | None = None
    our_seconds: float | None = None
    framework_seconds: float | None = None


def compare(ours: Array, theirs: Array, rounds: bool) -> tuple[Agreement, str | None]:
    # Our integers are signless, so PyTorch's uint8 may come back as int8.
    if ours.dtype.kind in "iu" and theirs.dtype.kind in "iu" and ours.itemsize == theirs.itemsize:
        ours = ours.view(theirs.dtype)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        mine, other = (f"{each.dtype}{list(each.shape)}" for each in (ours, theirs))
        return "differs", f"we give {mine}, and the framework {other}"
    bits = np.dtype((np.void, ours.itemsize))
    differs = np.ravel(ours).view(bits) != np.ravel(theirs).view(bits)
    if not differs.any():
        return "exact", None
    if rounds and ours.dtype.kind not in "biuc":
        x, y = (np.ravel(each).astype(np.float64) for each in (ours, theirs))
        allowed = ROUNDING.get(ours.itemsize, 0) * np.abs(y[np.isfinite(y)]).max(initial=0)
        differs = ~np.isclose(x, y, rtol=0, atol=allowed, equal_nan=True)
        if not differs.any():
            return "rounding", None
    where = tuple(map(int, np.unravel_index(differs.argmax(), ours.shape)))
    return "differs", f"at {list(where)} we give {ours[where]}, and the framework {theirs[where]}"


def compiled(analysis: Analysis) -> Function | str:
    """Or why it does not compile."""
    try:
        return _compile(analysis.imported)
    except (ValueError, TypeError) as error:
        return f"we cannot compile it: {without_location(one_line(error))}"


def measure(gather: Gather, analysis: Analysis) -> Measurement:
    sample = gather.sample
    if analysis.why_left or sample is None:
        return Measurement("not run", analysis.why_left or gather.why_not_run)
    function = compiled(analysis)
    if isinstance(function, str):
        return Measurement("not run", function)
    try:
        ours = function(*sample.arguments)
    except (ValueError, TypeError, IndexError) as error:
        return Measurement("differs", f"we refuse its operands: {without_location(one_line(error))}")
    agreement, reason = compare(ours, sample.expected, analysis.rounds)
    our_seconds = median_seconds(lambda: function(*sample.arguments))
    try:
        with as_problem("the framework cannot run it alone"):
            return Measurement(agreement, reason, our_seconds, sample.time_framework())
    except Problem as problem:
        return Measurement(agreement, reason or str(problem), our_seconds)


def time_our_empty_call() -> float:
    function = _compile("func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {\nreturn %x : tensor<1xf32> }")
    element = np.zeros(1, np.float32)
    return median_seconds(lambda: function(element))
