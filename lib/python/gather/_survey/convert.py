"""Writes a model's gathers as one module of our ops, a function for each."""

import re
import textwrap

from gather._functions import run_passes
from gather._survey.analysis import Analysis, analyse
from gather._survey.inputs import Wishes, make_inputs
from gather._survey.measure import compiled
from gather._survey.model import Model
from gather._survey.snippet import quoted


def _function(module: str, name: str, prefix: str) -> tuple[str, str]:
    """A module's aliases and its @main, renamed so that they can lie beside another's."""
    aliases, _, function = module.partition("module {\n")
    function = textwrap.dedent(function.rstrip().removesuffix("}")).replace("@main", f"@{name}", 1)
    for alias in re.findall(r"^#(\w+) =", aliases, re.MULTILINE):
        aliases, function = (
            re.sub(rf"#{alias}\b", f"#{prefix}{alias}", each) for each in (aliases, function)
        )
    return aliases, function


def _why_left_out(analysis: Analysis) -> str | None:
    """One function that the other tools refuse would spoil the whole module."""
    if analysis.why_left:
        return analysis.why_left
    function = compiled(analysis)
    if isinstance(function, str):
        return function
    is_ranked = not any(each.startswith("tensor<*") for each in function.inputs)
    return None if is_ranked else "neither the model nor its run gives an operand a rank"


def convert(model: Model, wishes: Wishes, fold: bool) -> tuple[str, list[str]]:
    """The IR, and a line for each gather that is not in it. Functions have the numbers that a survey shows."""
    needs_run = any(gather.needs_run for gather in model.gathers)
    if needs_run or wishes.shapes or wishes.files:  # A wrong name is an error even where nothing is run.
        inputs = {name: made.array for name, made in make_inputs(model.inputs, wishes).items()}
        if needs_run:
            model.run(inputs)
    parts, omissions = [], []
    for number, gather in enumerate(model.gathers):
        analysis = analyse(gather)
        title = f"{quoted(gather.op)} {quoted(gather.name)}"
        if reason := _why_left_out(analysis):
            omissions.append(f"gather {number}, {title}, is left out: {reason}")
            parts.append(f"// {title} is left out: {quoted(reason)}\n")
        else:
            name = f"gather_{number}"
            aliases, function = _function(analysis.folded if fold else analysis.imported, name, f"{name}_")
            parts.append(f"{aliases}// {title}\n{function}")
    text = "\n".join(parts) + "\n"
    run_passes(text, "symbol-dce")  # Verifies what was joined as text.
    return text, omissions
