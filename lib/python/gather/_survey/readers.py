"""Chooses the reader for a file. Each imports its producer's library, so it is imported only if it is chosen."""

import importlib
import os
import re
from pathlib import Path

from gather._survey.model import Model, Problem, as_problem, one_line

ZIP = b"PK\x03\x04"
# By the pip extra that each needs.
READERS = {
    "onnx": ("onnx_model", "OnnxModel"),
    "torch": ("torch_model", "TorchModel"),
    "torch-mlir": ("torch_mlir_model", "TorchMlirModel"),
    "jax": ("stablehlo_model", "StablehloModel"),
    "tensorflow": ("tensorflow_model", "TensorflowModel"),
}
# Bytecode has torch's types as text, and its dialects' names each ended by a NUL.
DIALECTS = {
    "torch-mlir": rb"!torch\.\w",
    "tensorflow": rb'"tf\.[A-Z]\w*"\(',
    "jax": rb"(stablehlo|vhlo)[.\0]|mhlo\.\w*gather",
}


def _kind_of(path: Path) -> str:
    with path.open("rb") as file:
        if path.suffix.lower() == ".onnx":
            return "onnx"
        if file.read(len(ZIP)) == ZIP:
            return "torch"
    source = path.read_bytes()
    for kind, pattern in DIALECTS.items():
        if re.search(pattern, source):
            return kind
    raise Problem(
        f"{path} is not a model that we read: an .onnx file, a saved torch.export program,"
        " or MLIR in the stablehlo, torch or tf dialect"
    )


def read_model(path: Path) -> Model:
    kind = _kind_of(path)
    module, name = READERS[kind]
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # TensorFlow would log its build options as it loads.
    try:
        reader = getattr(importlib.import_module(f"gather._survey.{module}"), name)
    except ImportError as error:
        raise Problem(f"to read {path}, pip install 'gather[{kind}]' ({one_line(error)})") from error
    with as_problem(f"cannot read {path}"):
        model: Model = reader(path)
    return model
