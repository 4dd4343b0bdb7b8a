"""What an ONNX model says of its values: who makes them, their types, and which are constants."""

import contextlib
import math
from collections import ChainMap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.version_converter

from gather._survey.model import Size

# Before this opset, ONNX's inference loses the rank at each Reshape to a computed shape.
OPSET_THAT_INFERS_RANKS = 17
MOST_ELEMENTS_FOR_INFERENCE = 1024


class Type(NamedTuple):
    dtype: np.dtype[Any] | None = None
    shape: tuple[Size, ...] | None = None


def subgraphs(node: onnx.NodeProto) -> dict[str, onnx.GraphProto]:
    return {each.name: each.g for each in node.attribute if each.HasField("g")}


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def outer_names(graph: onnx.GraphProto) -> list[str]:
    """What a subgraph reads from the graphs around it."""
    own = {each.name for each in (*graph.input, *graph.initializer)}
    own |= {name for node in graph.node for name in node.output}
    read = [name for node in graph.node for name in node.input]
    read += [name for node in graph.node for inner in subgraphs(node).values() for name in outer_names(inner)]
    return [name for name in dict.fromkeys(read) if name and name not in own]


def type_of(value: onnx.ValueInfoProto) -> Type:
    tensor = value.type.tensor_type
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)) if tensor.elem_type else None
    sizes = (
        size.dim_value
        if size.HasField("dim_value") and size.dim_value >= 0
        else str(size.dim_param) or f"{value.name}.{axis}"
        for axis, size in enumerate(tensor.shape.dim)
    )
    return Type(dtype, tuple(sizes) if tensor.HasField("shape") else None)


def _without_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """Inference copies the model several times, and needs only the small constants."""
    graph, declared = model.graph, {each.name for each in model.graph.input}
    small, inputs = [], list(graph.input)
    for each in graph.initializer:
        if math.prod(each.dims) <= MOST_ELEMENTS_FOR_INFERENCE and not each.external_data:
            small.append(each)
        elif each.name not in declared:
            inputs.append(onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims))
    light = onnx.helper.make_graph(
        graph.node, "main", inputs, graph.output, small, value_info=graph.value_info
    )
    return onnx.helper.make_model(light, opset_imports=model.opset_import, ir_version=model.ir_version)


def inferred(model: onnx.ModelProto) -> onnx.GraphProto:
    """The main graph, with all the types that ONNX can find. Where it finds none, a run will."""
    light = _without_weights(model)
    if any(each.domain == "" and each.version < OPSET_THAT_INFERS_RANKS for each in model.opset_import):
        with contextlib.suppress(
            RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError
        ):
            light = onnx.version_converter.convert_version(light, OPSET_THAT_INFERS_RANKS)
    with contextlib.suppress(onnx.shape_inference.InferenceError):
        light = onnx.shape_inference.infer_shapes(light, data_prop=True)
    return light.graph


def _constant_of(node: onnx.NodeProto) -> onnx.TensorProto | None:
    plain = {
        "value_int": np.int64,
        "value_ints": np.int64,
        "value_float": np.float32,
        "value_floats": np.float32,
    }
    for name, value in attributes(node).items():
        if name == "value":
            return value
        if name in plain:
            return onnx.numpy_helper.from_array(np.array(value, plain[name]))
    return None


class Scope:
    """A graph, with what it sees of those around it. `typed` is the same graph after inference."""

    def __init__(self, graph: onnx.GraphProto, typed: onnx.GraphProto, outer: "Scope | None" = None) -> None:
        self.graph = graph
        self.producers: ChainMap[str, onnx.NodeProto] = outer.producers.new_child() if outer else ChainMap()
        self.constants: ChainMap[str, onnx.TensorProto] = outer.constants.new_child() if outer else ChainMap()
        self.types: ChainMap[str, Type] = outer.types.new_child() if outer else ChainMap()
        self.constants.update({each.name: each for each in graph.initializer})
        self.types.update(
            {each.name: type_of(each) for each in (*typed.output, *typed.value_info, *typed.input)}
        )
        for node in graph.node:
            self.producers.update(dict.fromkeys(node.output, node))
            if node.op_type == "Constant" and (constant := _constant_of(node)) is not None:
                self.constants[node.output[0]] = constant
            elif node.op_type == "Identity" and node.input[0] in self.constants:
                self.constants[node.output[0]] = self.constants[node.input[0]]
        for name, tensor in self.constants.maps[0].items():
            self.types[name] = Type(
                np.dtype(onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)), tuple(tensor.dims)
            )
        typed_graphs = {tuple(node.output): subgraphs(node) for node in typed.node}
        self.inner: dict[int, dict[str, Scope]] = {
            position: {
                name: Scope(inner, typed_graphs.get(tuple(node.output), {}).get(name, inner), self)
                for name, inner in subgraphs(node).items()
            }
            for position, node in enumerate(graph.node)
        }

    def nodes(self) -> Iterator[tuple["Scope", onnx.NodeProto]]:
        """Those of its subgraphs too, in the order of the file."""
        for position, node in enumerate(self.graph.node):
            yield self, node
            for inner in self.inner[position].values():
                yield from inner.nodes()

    def type(self, name: str) -> Type:
        return self.types.get(name, Type())

    def integer_sources(self, name: str) -> set[str]:
        """The inputs whose values reach this one by arithmetic on integers."""
        seen, pending = {name}, [name]
        while pending:
            value = pending.pop()
            node, dtype = self.producers.get(value), self.type(value).dtype
            if (
                node is None
                or node.op_type in ("Shape", "Size")
                or (dtype is not None and dtype.kind not in "iu")
            ):
                continue
            # The indices of an earlier gather choose values, but do not become them.
            for operand in set(node.input[: 1 if "Gather" in node.op_type else None]) - seen:
                seen.add(operand)
                pending.append(operand)
        return seen - self.producers.keys()
