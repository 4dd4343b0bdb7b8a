"""Reads an .onnx file."""

import functools
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
import onnxruntime

from gather._survey.model import (
    FIRST_TURN,
    RANK_FROM_RUN,
    Array,
    Gather,
    Input,
    Model,
    Problem,
    Sample,
    Size,
    as_problem,
)
from gather._survey.onnx_graphs import Scope, Type, attributes, inferred, outer_names, type_of
from gather._survey.onnx_runtime import Runtime, Values, first_operands, settle_external_data
from gather._survey.snippet import Snippet, Value, element_type, tensor_type

INDICES = 1  # the operand, in each of ONNX's gathers


def _is_gather(node: onnx.NodeProto) -> bool:
    return str(node.op_type).startswith("Gather")


def _integers(node: onnx.NodeProto) -> dict[str, str]:
    return {name: f"{value} : si64" for name, value in attributes(node).items() if isinstance(value, int)}


class _Site:
    """A gather, and the Shape nodes and constants that it reads."""

    def __init__(self, scope: Scope, node: onnx.NodeProto, folder: Path) -> None:
        self.scope, self.node, self._folder = scope, node, folder
        self._operands = [name for name in node.input if name]
        self._seen: Values = {}
        self.gather = Gather(node.name or node.output[0], f"onnx.{node.op_type}", None)
        self._write()

    def _array(self, name: str) -> Array:
        if name not in self.scope.constants:
            return np.asarray(self._seen[name])
        with as_problem(f"cannot read the tensor {name}"):
            # Reading external data fills the tensor in, and the model must stay small enough to serialise.
            tensor = onnx.TensorProto()
            tensor.CopyFrom(self.scope.constants[name])
            array: Array = onnx.numpy_helper.to_array(tensor, str(self._folder))
        return (
            array.astype(array.dtype.name.replace("4", "8")) if array.dtype.name.endswith("int4") else array
        )

    def _type(self, name: str) -> Type:
        known = self.scope.type(name)
        if name not in self._seen or (known.dtype is not None and known.shape is not None):
            return known
        return Type(self._seen[name].dtype, ("?",) * self._seen[name].ndim)

    def _element(self, name: str) -> str | None:
        dtype = self._type(name).dtype
        return None if dtype is None else element_type(dtype.name)

    def _shape_node(self, name: str) -> onnx.NodeProto | None:
        node = self.scope.producers.get(name)
        is_shape = node is not None and node.op_type == "Shape"
        # We compile no function that takes strings, so their sizes are passed instead.
        return node if node is not None and is_shape and self._type(node.input[0]).dtype != object else None

    def _source(self, name: str) -> str:
        shape = self._shape_node(name)
        return str(shape.input[0]) if shape else name

    def _is_written_out(self, name: str) -> bool:
        """A table stays an argument, unless its elements could be folded."""
        constants = self.scope.constants
        may_fold = name == self._operands[INDICES] or all(each in constants for each in self._operands)
        return name in constants and may_fold and self._type(name).dtype != object

    def _operand(self, snippet: Snippet, name: str) -> Value:
        source = self._source(name)
        element, shape = self._element(source) or "", self._type(source).shape
        if self._is_written_out(name):
            return snippet.constant(self._array(name), element)
        argument = snippet.argument(tensor_type(shape, element))
        if node := self._shape_node(name):
            options = attributes(node)
            count = "?" if shape is None else len(shape[options.get("start") : options.get("end")])
            return snippet.op(
                "onnx.Shape", [argument], tensor_type([count], "i64"), attributes=_integers(node)
            )
        return argument

    def _write(self) -> None:
        sources = [self._source(name) for name in self._operands]
        self.gather.needs_run = any(each is None for name in sources for each in self._type(name))
        if len(sources) <= INDICES or not all(map(self._element, sources)):
            return
        snippet = Snippet()
        operands = [self._operand(snippet, name) for name in self._operands]
        like = self._operands[2 if self.node.op_type == "GatherBlockQuantized" else 0]
        element = "i64" if self._shape_node(like) else self._element(like) or ""
        # The result's shape is left to our inference.
        snippet.op(self.gather.op, operands, tensor_type(None, element), attributes=_integers(self.node))
        self.gather.snippet = snippet

    def wanted(self) -> list[str]:
        names = [*self._operands, *map(self._source, self._operands), self.node.output[0]]
        return [name for name in names if name not in self.scope.constants]

    def take_sample(self, values: Values, runtime: Runtime) -> None:
        self._seen = values
        if self.gather.needs_run:
            self.gather.notes.append(RANK_FROM_RUN)
            self._write()
        arguments = [
            self._array(self._source(name)) for name in self._operands if not self._is_written_out(name)
        ]
        timer = functools.partial(runtime.time_node, self.node, self.scope, values)
        self.gather.sample = Sample(arguments, values[self.node.output[0]], timer)

    def table_sizes(self) -> list[Size]:
        shape, options = self.scope.type(self._operands[0]).shape, attributes(self.node)
        if not shape:
            return ["?"]
        if self.node.op_type == "GatherND":
            length = (self.scope.type(self._operands[INDICES]).shape or ("?",))[-1]
            return list(shape[options.get("batch_dims", 0) :][: length if isinstance(length, int) else None])
        return [shape[options.get("axis", options.get("gather_axis", 0)) % len(shape)]]


class OnnxModel(Model):
    framework = f"ONNX Runtime {onnxruntime.__version__}"

    def __init__(self, path: Path) -> None:
        with as_problem(f"{path} is not an ONNX model"):
            model = onnx.load(path, format="protobuf", load_external_data=False)
            if not model.graph.output:
                raise ValueError("it has no graph with an output")
            if model.functions:
                model = onnx.inliner.inline_local_functions(model)
            self._main = Scope(model.graph, inferred(model))
            folder = settle_external_data(self._main, path)
            nodes = [(scope, node) for scope, node in self._main.nodes() if _is_gather(node)]
            self._sites = [_Site(scope, node, folder) for scope, node in nodes]
        self._runtime = Runtime(model, path, folder)
        self.gathers = [site.gather for site in self._sites]
        self.inputs = [
            self._input(each) for each in model.graph.input if each.name not in self._main.constants
        ]

    def _input(self, value: onnx.ValueInfoProto) -> Input:
        dtype, shape = type_of(value)
        if dtype is None:
            raise Problem(f"the input {value.name} is not a tensor")
        indexed = [
            site
            for site in self._sites
            if dtype.kind in "iu"
            and value.name in site.scope.integer_sources([*site.node.input, ""][INDICES])
        ]
        return Input(
            value.name, dtype, shape, table_sizes=[size for site in indexed for size in site.table_sizes()]
        )

    def _sites_under(self, scope: Scope) -> list[_Site]:
        scopes = {each for each, _ in scope.nodes()}
        return [site for site in self._sites if site.scope in scopes]

    def _run(self, scope: Scope, given: Values) -> None:
        """A session tells nothing of what happens in a subgraph, so each is then run on its own."""
        own = [site for site in self._sites if site.scope is scope]
        nested = [
            (scope.graph.node[position], attribute, inner)
            for position, graphs in scope.inner.items()
            for attribute, inner in graphs.items()
            if self._sites_under(inner)
        ]
        wanted = [name for site in own for name in site.wanted()]
        for node, _, inner in nested:
            wanted += [name for name in node.input if name] + self._reads(inner)
        values = self._runtime.values(scope, given, wanted)
        for site in own:
            site.take_sample(values, self._runtime)
        for node, attribute, inner in nested:
            operands = first_operands(node, attribute, values)
            for site in self._sites_under(inner):
                if isinstance(operands, str):
                    site.gather.why_not_run = operands
                elif node.op_type != "If" and FIRST_TURN not in site.gather.notes:
                    site.gather.notes.append(FIRST_TURN)
            if not isinstance(operands, str):
                arguments = dict(zip((each.name for each in inner.graph.input), operands, strict=True))
                self._run(inner, {name: values[name] for name in self._reads(inner)} | arguments)

    def _reads(self, inner: Scope) -> list[str]:
        """The outer values that a subgraph needs, and those whose Shape its gathers read."""
        made_inside = {name for _, node in inner.nodes() for name in node.output}
        made_inside |= {each.name for scope, _ in inner.nodes() for each in scope.graph.input}
        sampled = [
            name for site in self._sites_under(inner) for name in site.wanted() if name not in made_inside
        ]
        return [name for name in (*outer_names(inner.graph), *sampled) if name not in inner.constants]

    def run(self, inputs: dict[str, Array]) -> None:
        with as_problem("ONNX Runtime cannot run the model"):
            self._run(self._main, inputs)

    def time_whole(self, inputs: dict[str, Array]) -> float:
        with as_problem("ONNX Runtime cannot run the model"):
            return self._runtime.time_whole(inputs)

    def time_empty_call(self) -> float:
        return self._runtime.time_empty_call()
