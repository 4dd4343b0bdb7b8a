"""What a reader makes of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gather._survey.snippet import Snippet

Array = NDArray[Any]
Size = int | str  # a number, or a symbol's name

BRANCH_NOT_TAKEN = "its branch was not taken"
LOOP_NOT_ENTERED = "its loop made no turn"
RANK_FROM_RUN = "the model gives an operand no rank, so that is taken from the run"
FIRST_TURN = "measured on its loop's first turn"


class Problem(Exception):
    """Something that the user can put right. It is told in one line."""


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__


@contextmanager
def as_problem(what: str) -> Iterator[None]:
    """For calls into a framework, whose errors have no common class."""
    try:
        yield
    except (Problem, ImportError):
        raise
    except Exception as error:
        raise Problem(f"{what}: {one_line(error)}") from error


@dataclass
class Input:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[Size, ...] | None
    example: Array | None = None
    """One that was saved with the model."""
    table_sizes: list[Size] = field(default_factory=list)
    """Of the dimensions that its values are used to index."""
    offsets_into: Size | None = None
    """If it holds a bag's offsets, the number of indices."""


@dataclass
class Sample:
    """One gather, as the framework ran it."""

    arguments: list[Array]
    """For the gather's snippet."""
    expected: Array
    time_framework: Callable[[], float]


@dataclass
class Gather:
    name: str
    op: str
    snippet: Snippet | None
    """None while an operand's type is unknown."""
    needs_run: bool = False
    """The model leaves a type open, which a run would tell."""
    notes: list[str] = field(default_factory=list)
    sample: Sample | None = None
    why_not_run: str = ""


class Model(ABC):
    framework: str
    """What runs it, with its version."""
    inputs: list[Input]
    gathers: list[Gather]

    @abstractmethod
    def run(self, inputs: dict[str, Array]) -> None:
        """Gives each gather its `sample` or its `why_not_run`, or raises a Problem if the model fails."""

    @abstractmethod
    def time_whole(self, inputs: dict[str, Array]) -> float | None:
        """The seconds for the whole model, if it can be run as its users would run it."""

    @abstractmethod
    def time_empty_call(self) -> float:
        """The seconds that the framework takes to copy one element, when it is called as for a gather."""
