"""ONNX graphs through torch-mlir's importer, with ONNX Runtime's results."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime
from program import Program

GRAPHS = {
    "Gather": ("float[10,8] x, int64[N] i) => (float[10,N] y", "y = Gather <axis = 1> (x, i)"),
    "GatherElements": ("float[10,8] x, int64[4,2] m) => (float[4,2] y", "y = GatherElements (x, m)"),
    "GatherND": ("float[10,8] x, int64[4,2] m) => (float[4] y", "y = GatherND (x, m)"),
    "a constant table": (
        "int64[N] i) => (int64[N] y",
        "t = Constant <value = int64[8] {3, 1, 4, 1, 5, 9, 2, 6}> () y = Gather (t, i)",
    ),
    "a size": (
        "float[N,8] x) => (int32 y",
        "s = Shape (x) c = Cast <to = 6> (s) k = Constant <value = int64 {-2}> () y = Gather (c, k)",
    ),
    "some sizes": (
        "float[N,8] x) => (int64[2] y",
        "s = Shape <start = 1> (x) k = Constant <value = int64[2] {0, -1}> () y = Gather (s, k)",
    ),
}


def generic_form(model):
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/model.onnx")
        text = subprocess.check_output([tools / "torch-mlir-import-onnx", f"{folder}/model.onnx"])
    return subprocess.check_output([tools / "torch-mlir-opt", "--mlir-print-op-generic"], input=text).decode()


def programs(count):
    onnxruntime.set_default_logger_severity(4)
    for name, (signature, body) in GRAPHS.items():
        model = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 17]> main ({signature}) {{ {body} }}'
        )
        session, runs = onnxruntime.InferenceSession(model.SerializeToString()), []
        for seed in range(max(count // 10, 2)):
            random = np.random.default_rng(seed)
            made = {
                "x": random.random((10, 8), "float32"),
                "i": random.integers(-8, 9, 3),
                "m": random.integers(-8, 9, (4, 2)),
            }
            given = {each.name: made[each.name] for each in session.get_inputs()}
            try:
                (result,) = session.run(None, given)
            except Exception:  # Its errors have no common class
                result = None
            runs.append((list(given.values()), result))
        yield Program(name, generic_form(model), runs)
