"""Parses MLIR with jaxlib."""

import re
from pathlib import Path
from typing import Any

import jax.extend.mlir
import jax.interpreters.mlir
from jaxlib.mlir import ir

from gather._survey.model import as_problem

BYTECODE = b"ML\xefR"


def parse(path: Path, source: bytes, allows_any_dialect: bool = False) -> Any:
    context = jax.interpreters.mlir.make_ir_context()
    context.allow_unregistered_dialects = allows_any_dialect
    with as_problem(f"jaxlib cannot parse {path}"):
        # What jax.export serialises names its producer just after the magic number and the version.
        if re.match(BYTECODE + rb".StableHLO_v", source, re.DOTALL):
            return jax.extend.mlir.deserialize_portable_artifact(source, context)
        return ir.Module.parse(source, context)
