"""Runs ONNX graphs in ONNX Runtime, and gives their inner values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from gather._survey.model import BRANCH_NOT_TAKEN, LOOP_NOT_ENTERED, Array
from gather._survey.onnx_graphs import Scope, attributes, outer_names
from gather._survey.timing import median_seconds

Values = dict[str, Any]  # arrays, and lists of them for ONNX's sequences
ONLY_FATAL_ERRORS = 4  # The others come to us as exceptions.
FIRST_IR_WITH_PLAIN_INITIALIZERS = 4


def _described(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        element = onnx.helper.np_dtype_to_tensor_dtype(value[0].dtype) if value else onnx.TensorProto.FLOAT
        return onnx.helper.make_tensor_sequence_value_info(name, element, None)
    return onnx.helper.make_tensor_value_info(
        name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
    )


def _renamed(tensor: onnx.TensorProto, name: str) -> onnx.TensorProto:
    copy = onnx.TensorProto()
    copy.CopyFrom(tensor)
    copy.name = name
    return copy


def first_operands(node: onnx.NodeProto, attribute: str, values: Values) -> list[Array] | str:
    """What a subgraph is first run with, or why it is not run."""
    operands = [values.get(name) for name in node.input]
    if node.op_type == "If":
        return [] if bool(values[node.input[0]].item()) == (attribute == "then_branch") else BRANCH_NOT_TAKEN
    if node.op_type == "Loop":
        count, condition = [*operands, None][:2]
        if (count is not None and count.item() <= 0) or (condition is not None and not condition.item()):
            return LOOP_NOT_ENTERED
        go_on = np.array(True) if condition is None else condition
        return [np.array(0, np.int64), go_on, *(values[name] for name in node.input[2:])]
    if node.op_type == "Scan":
        options, arrays = attributes(node), [values[name] for name in node.input if name]
        count = options["num_scan_inputs"]
        axes, reverses = (options.get(f"scan_input_{what}", [0] * count) for what in ("axes", "directions"))
        scanned = list(zip(arrays[-count:], axes, reverses, strict=True))
        if any(array.shape[axis] == 0 for array, axis, _ in scanned):
            return LOOP_NOT_ENTERED
        return [
            *arrays[:-count],
            *(np.asarray(array.take(-reverse, axis)) for array, axis, reverse in scanned),
        ]
    return f"we cannot look into a {node.op_type} as it runs"


def settle_external_data(main: Scope, path: Path) -> Path:
    """Gives the folder in which the constants' locations lie.

    In Hugging Face's cache, a model and its data are links into one folder. ONNX follows no link, lest it lead
    away from the model. These do not, so the locations are changed to name the real files.
    """
    named, real = path.absolute().parent, path.resolve().parent
    scopes = {scope for scope, _ in main.nodes()}
    tensors = [tensor for scope in scopes for tensor in scope.constants.maps[0].values()]
    entries = [entry for tensor in tensors for entry in tensor.external_data if entry.key == "location"]
    files = [(named / entry.value).resolve() for entry in entries]
    if not path.is_symlink() or not all(file.parent == real for file in files):
        return named
    for entry, file in zip(entries, files, strict=True):
        entry.value = file.name
    return real


class Runtime:
    def __init__(self, model: onnx.ModelProto, path: Path, folder: Path) -> None:
        self._model, self._path, self._folder = model, path, folder
        onnxruntime.set_default_logger_severity(ONLY_FATAL_ERRORS)

    def _session(self, graph: onnx.GraphProto) -> onnxruntime.InferenceSession:
        """It runs the nodes as they are written."""
        options = onnxruntime.SessionOptions()
        options.log_severity_level = ONLY_FATAL_ERRORS
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self._folder)
        )
        version = max(self._model.ir_version, FIRST_IR_WITH_PLAIN_INITIALIZERS)
        model = onnx.helper.make_model(graph, opset_imports=self._model.opset_import, ir_version=version)
        return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def values(self, scope: Scope, given: Values, wanted: Iterable[str]) -> Values:
        """Runs a graph, or a subgraph as if it were a model."""
        graph, outputs = scope.graph, [name for name in dict.fromkeys(wanted) if name not in given]
        if not outputs:
            return given
        outer = [name for name in outer_names(graph) if name not in given]
        alone = onnx.helper.make_graph(
            graph.node,
            "main",
            [_described(name, value) for name, value in given.items()],
            [onnx.ValueInfoProto(name=name) for name in outputs],
            [
                *graph.initializer,
                *(_renamed(scope.constants[name], name) for name in outer if name in scope.constants),
            ],
            sparse_initializer=graph.sparse_initializer,
        )
        return given | dict(zip(outputs, self._session(alone).run(outputs, given), strict=True))

    def time_node(self, node: onnx.NodeProto, scope: Scope, values: Values) -> float:
        names = [name for name in dict.fromkeys(node.input) if name]
        constants = [_renamed(scope.constants[name], name) for name in names if name in scope.constants]
        given = {name: values[name] for name in names if name not in scope.constants}
        return self._time(node, given, constants)

    def time_empty_call(self) -> float:
        return self._time(onnx.helper.make_node("Identity", ["x"], ["y"]), {"x": np.zeros(1, np.float32)}, [])

    def _time(self, node: onnx.NodeProto, given: Values, constants: list[onnx.TensorProto]) -> float:
        inputs, outputs = [_described(name, value) for name, value in given.items()], list(node.output)
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        session = self._session(onnx.helper.make_graph([node], "main", inputs, results, constants))
        return median_seconds(lambda: session.run(outputs, given))

    def time_whole(self, inputs: Values) -> float:
        session = onnxruntime.InferenceSession(self._path, providers=["CPUExecutionProvider"])
        return median_seconds(lambda: session.run(None, inputs))
