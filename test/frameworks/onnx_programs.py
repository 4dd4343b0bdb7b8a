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


def outcome(session, given):
    try:
        return session.run(None, given)[0]
    except Exception:  # Its errors have no common class
        return None


def quantised(code_type, shape, has_zero_points, scale_type="float32", **attributes):
    """A GatherBlockQuantized. Some scales are negative, and some indices bad."""
    random, helper = np.random.default_rng(0), onnx.helper
    in_a_byte = 8 // attributes.get("bits", 4) if code_type == "UINT8" else 1
    axis, gather_axis = attributes.get("quantize_axis", 1), attributes.get("gather_axis", 0)
    of_scales, of_zero_points, of_result = list(shape), list(shape), list(shape)
    of_result[axis] *= in_a_byte
    of_scales[axis] = -(-of_result[axis] // attributes["block_size"])
    of_zero_points[axis] = -(-of_scales[axis] // in_a_byte)
    of_result[gather_axis : gather_axis + 1] = ["N", 2]
    low, high = {"UINT8": (0, 256), "UINT4": (0, 16), "INT4": (-8, 8)}[code_type]
    codes = {"data": shape, "zero_points": of_zero_points} if has_zero_points else {"data": shape}
    codes = {name: random.integers(low, high, sizes, "i1" if low else "u1") for name, sizes in codes.items()}
    stored = getattr(onnx.TensorProto, code_type)
    constants = [helper.make_tensor(name, stored, each.shape, each) for name, each in codes.items()]
    operands = ["data", "i", "scales", "zero_points"][: 3 + has_zero_points]
    node = helper.make_node("GatherBlockQuantized", operands, ["y"], domain="com.microsoft", **attributes)
    real = helper.np_dtype_to_tensor_dtype(np.dtype(scale_type))
    described = helper.make_tensor_value_info
    inputs = [described("i", onnx.TensorProto.INT64, ["N", 2]), described("scales", real, of_scales)]
    graph = helper.make_graph([node], "main", inputs, [described("y", real, of_result)], constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    session, rows = onnxruntime.InferenceSession(model.SerializeToString()), shape[gather_axis]
    every = [
        {
            "i": random.integers(-limit, limit, (3, 2)),
            "scales": random.normal(size=of_scales).astype(scale_type),
        }
        for limit in (rows, rows, 4 * rows)
    ]
    runs = [(list(given.values()), outcome(session, given)) for given in every]
    if code_type != "UINT8":  # torch-mlir imports no constant of four bits
        del model.graph.initializer[:]
        model.graph.input.extend(described(name, stored, each.shape) for name, each in codes.items())
        runs = [([*given, *codes.values()], result) for given, result in runs]
    return Program(
        f"GatherBlockQuantized of {code_type}{shape}, {attributes}",
        generic_form(model),
        runs,
        keeps_signs=True,
    )


def programs(count):
    onnxruntime.set_default_logger_severity(4)
    for has_zero_points in (False, True):
        for bits in (2, 4, 8):
            for row in (4, 40, 48):
                yield quantised("UINT8", [5, row], has_zero_points, bits=bits, block_size=32)
        yield quantised("UINT8", [5, 2, 16], has_zero_points, "float16", quantize_axis=2, block_size=16)
        yield quantised("UINT4", [5, 35], has_zero_points, block_size=16)
        yield quantised("INT4", [32, 5, 3], has_zero_points, gather_axis=1, quantize_axis=0, block_size=16)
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
            runs.append((list(given.values()), outcome(session, given)))
        yield Program(name, generic_form(model), runs)
