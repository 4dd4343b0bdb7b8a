"""Loads a program that torch.export.save wrote, without the code of its model."""

import logging
import re
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree

import gather.torch  # noqa: F401  (a program may already use our ops)
from gather._survey.model import as_problem


def _stand_in_for(name: str) -> None:
    def flatten(pair: Any) -> tuple[list[Any], Any]:
        return pair[0], pair[1]

    def flatten_with_keys(pair: Any) -> tuple[list[Any], Any]:
        return [(_pytree.SequenceKey(position), each) for position, each in enumerate(pair[0])], pair[1]

    kind = type("Container", (tuple,), {})
    _pytree.register_pytree_node(
        kind,
        flatten,
        lambda children, context: kind((list(children), context)),
        serialized_type_name=name,
        flatten_with_keys_fn=flatten_with_keys,
    )


def _container_names(path: Path) -> set[str]:
    """The classes that hold its inputs and results. They are named in JSON that lies in a string of JSON."""
    with zipfile.ZipFile(path) as archive:
        programs = [
            archive.read(name) for name in archive.namelist() if re.search(r"models/[^/]*\.json$", name)
        ]
    return {name.decode() for each in programs for name in re.findall(rb'\\"type\\": \\"([^\\]+)\\"', each)}


def _raise_cause(record: logging.LogRecord) -> bool:
    """PyTorch logs the cause of a failure with its traceback, and then raises an error that lacks it."""
    if record.exc_info and record.exc_info[1]:
        raise record.exc_info[1]
    return True


def load(path: Path) -> torch.export.ExportedProgram:
    logger = logging.getLogger("torch.export")
    logger.addFilter(_raise_cause)
    try:
        with as_problem(f"cannot load {path} as a saved torch.export program"), path.open("rb") as file:
            # A model of transformers gives its results in a class of that library. We need only the tensors.
            for name in _container_names(path) - _pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.keys():
                _stand_in_for(name)
            return torch.export.load(file)
    finally:
        logger.removeFilter(_raise_cause)
