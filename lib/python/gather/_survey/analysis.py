"""Reads off what the dialect's passes make of one gather."""

import functools
import re
from dataclasses import dataclass

from gather._functions import run_passes
from gather._survey.model import Gather, one_line

_OP_NAME = re.compile(r'^\s*%\S+ = "?([\w.]+)', re.MULTILINE)
_GATHER_OP = re.compile(r"= gather\.(.*?) : \(")
_OPERANDS = re.compile(r" %\S+\]| \w+\(%[^)]*\)| %\S+| \{.*\}")
_OUR_DIALECTS = ("gather", "arith", "tensor", "linalg", "cf", "scf", "math", "complex", "index", "affine")


@dataclass(frozen=True)
class Analysis:
    why_left: str | None = None
    """Why it did not become our op. Then there is nothing more to tell."""
    spelling: str | None = None
    type: str | None = None
    folds_to: str | None = None
    notes: tuple[str, ...] = ()
    imported: str = ""
    folded: str = ""

    @property
    def rounds(self) -> bool:
        """Whether it computes, and does not only copy."""
        return bool(re.search(r"\b(bag (sum|mean)|dequantize)\b", self.spelling or ""))


def without_location(message: str) -> str:
    """The snippet's lines mean nothing to the user."""
    return re.sub(r"<text>:\d+:\d+: ((remark|warning|error): )?", "", message)


def _what_remains(folded: str) -> str | None:
    ops = set(_OP_NAME.findall(folded))
    if any(op.startswith("gather.") for op in ops):
        return None
    if "tensor.dim" in ops and not ops & {"tensor.extract_slice", "linalg.generic"}:
        return "size"
    if "tensor.extract_slice" in ops:
        return "slice"
    if not ops:
        return "data"
    return "constant" if ops == {"arith.constant"} else "plain ops"


def _result_type(text: str) -> str:
    (type,) = re.findall(r"^\s*return \S+ : (.*)$", text, re.MULTILINE)
    return str(type)


@functools.cache  # A model's layers repeat their gathers.
def _analyse(text: str) -> Analysis:
    remarks: list[str] = []
    try:
        imported = run_passes(text, "gather-import{whole=true}", on_remark=remarks.append)
        if not all(op.partition(".")[0] in _OUR_DIALECTS for op in _OP_NAME.findall(imported)):
            return Analysis(
                "; ".join(dict.fromkeys(map(without_location, remarks)))
                or "--gather-import has no rule for it"
            )
        imported = run_passes(imported, "gather-infer-shapes")
        folded = run_passes(imported, "gather-fold", "gather-infer-shapes", on_remark=remarks.append)
    except (ValueError, TypeError, IndexError) as error:
        return Analysis(without_location(one_line(error)))
    ops = dict.fromkeys(_OPERANDS.sub("", op) for op in _GATHER_OP.findall(imported))
    return Analysis(
        spelling=", ".join(ops) or "plain ops",
        type=_result_type(imported),
        folds_to=_what_remains(folded),
        notes=tuple(map(without_location, remarks)),
        imported=imported,
        folded=folded,
    )


def analyse(gather: Gather) -> Analysis:
    if gather.snippet is None:
        return Analysis("an operand's element type is unknown, or is none of ours")
    return _analyse(gather.snippet.text())
