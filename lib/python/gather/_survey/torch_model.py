"""Reads a program that torch.export.save wrote."""

import functools
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils import _pytree

from gather._survey import torch_archive, torch_snippets, torch_tensors
from gather._survey.model import Array, Gather, Input, Model, Sample, Size, as_problem
from gather._survey.torch_tensors import time_without_gradients, to_array, to_tensor

COPIES = ("aten.lift_fresh_copy.default", "aten.detach_.default", "aten.detach.default", "aten.clone.default")
OFFSETS = 2  # the argument, in each of the bags


def _size(size: int | torch.SymInt) -> Size:
    return size if isinstance(size, int) else str(size)


def _is_op(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def _writes_in_place(node: Node) -> bool:
    target: Any = node.target
    return _is_op(node) and target._schema.is_mutable and str(target) not in COPIES


def _integer_sources(start: Node) -> set[Node]:
    """The nodes whose values reach this one by arithmetic on integers."""
    seen, pending = set(), [start]
    while pending:
        node = pending.pop()
        example = node.meta.get("val")
        if node in seen or not isinstance(example, torch.Tensor) or example.dtype.is_floating_point:
            continue
        seen.add(node)
        # The indices of an earlier gather choose values, but do not become them.
        pending += node.all_input_nodes[: 1 if torch_tensors.is_gather(str(node.target)) else None]
    return seen


def _indexed_sizes(node: Node) -> list[tuple[Node, Size]]:
    """Each tensor of indices, with the size of the dimension that it indexes."""
    target: Any = node.target
    named = dict(
        zip(
            (each.name for each in target._schema.arguments),
            torch_snippets.positional_arguments(node),
            strict=True,
        )
    )
    table, indices = node.all_input_nodes[0].meta["val"], named.get("indices", named.get("index"))
    by_axis = enumerate(indices) if isinstance(indices, list | tuple) else [(named.get("dim") or 0, indices)]
    return [
        (each, _size(table.shape[axis])) for axis, each in by_axis if isinstance(each, Node) and table.ndim
    ]


class _Site:
    def __init__(self, node: Node, model: "TorchModel") -> None:
        self.node, self._model = node, model
        snippet, self._arguments = torch_snippets.write(node, model.ranges, model.constant_of) or (None, [])
        # The innermost module that holds it, as in transformer.wte.
        owners = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
        name = ":".join([*owners[-1:], node.name])
        self.gather = Gather(name, str(node.target).removesuffix(".default"), snippet)
        self.gather.why_not_run = "its branch was not taken, or its loop made no turn"
        self.op: Any = node.target

    def record(self, *args: Any, **kwargs: Any) -> Any:
        """Stands in for the op."""
        result = self.op(*args, **kwargs)
        if self.gather.sample is None and self.gather.snippet is not None:
            first = result[0] if isinstance(result, tuple | list) else result
            if self._model.writes_in_place:
                first, args, kwargs = _pytree.tree_map_only(torch.Tensor, torch.clone, (first, args, kwargs))
            nodes, values = (
                _pytree.tree_leaves(each) for each in ((self.node.args, self.node.kwargs), (args, kwargs))
            )
            given = dict(zip(nodes, values, strict=True))
            timer = functools.partial(time_without_gradients, functools.partial(self.op, *args, **kwargs))
            self.gather.sample = Sample(
                [to_array(given[each]) for each in self._arguments], to_array(first), timer
            )
        return result


class TorchModel(Model):
    framework = torch_tensors.FRAMEWORK

    def __init__(self, path: Path) -> None:
        program = torch_archive.load(path)
        with as_problem(f"PyTorch cannot make a module of {path}"):
            self._module = program.module()
        self.ranges = program.range_constraints
        self._buffers = set(program.graph_signature.buffers)
        self._graphs = [each for each in self._module.modules() if isinstance(each, GraphModule)]
        nodes = [node for each in self._graphs for node in each.graph.nodes]
        self.writes_in_place = any(map(_writes_in_place, nodes))
        lookups = [node for node in nodes if _is_op(node) and torch_tensors.is_gather(str(node.target))]
        self._sites = [_Site(node, self) for node in lookups]
        self.gathers = [site.gather for site in self._sites]

        self._placeholders = self._module.graph.find_nodes(op="placeholder")
        self._examples = [node.meta.get("val") for node in self._placeholders]
        if program.example_inputs:
            self._examples = _pytree.tree_leaves(program.example_inputs)
        pairs = zip(self._placeholders, self._examples, strict=True)
        self.inputs = [
            self._input(node, example if program.example_inputs else None)
            for node, example in pairs
            if isinstance(example, torch.Tensor)
        ]

    def constant_of(self, node: Node) -> torch.Tensor | None:
        while str(node.target) in COPIES:
            node = node.all_input_nodes[0]
        if node.op != "get_attr" or (self.writes_in_place and node.target in self._buffers):
            return None
        value = functools.reduce(getattr, str(node.target).split("."), node.graph.owning_module)
        return value if isinstance(value, torch.Tensor) else None

    def _input(self, node: Node, example: torch.Tensor | None) -> Input:
        traced = node.meta["val"]
        made = Input(node.name, torch_tensors.numpy_type_of(traced.dtype), tuple(map(_size, traced.shape)))
        made.example = None if example is None else to_array(example)
        for site in self._sites:
            lookup = site.node
            made.table_sizes += [
                size for each, size in _indexed_sizes(lookup) if node in _integer_sources(each)
            ]
            if "embedding_bag" in site.gather.op and lookup.args[OFFSETS:][:1] == (node,):
                made.offsets_into = _size(lookup.all_input_nodes[1].meta["val"].numel())
        return made

    def _call(self, inputs: dict[str, Array]) -> functools.partial[Any]:
        pairs = zip(self._placeholders, self._examples, strict=True)
        flat = [to_tensor(inputs[node.name]) if node.name in inputs else example for node, example in pairs]
        args, kwargs = _pytree.tree_unflatten(flat, self._module._in_spec)
        return functools.partial(self._module, *args, **kwargs)

    def _set_targets(self, records: bool) -> None:
        """Branches and loops run their own graphs, so a gather is caught where it stands."""
        for site in self._sites:
            site.node.target = site.record if records else site.op
        for each in self._graphs:
            each.recompile()

    def run(self, inputs: dict[str, Array]) -> None:
        self._set_targets(records=True)
        try:
            with as_problem("PyTorch cannot run the model"), torch.no_grad():
                self._call(inputs)()
        finally:
            self._set_targets(records=False)

    def time_whole(self, inputs: dict[str, Array]) -> float:
        with as_problem("PyTorch cannot run the model"):
            return time_without_gradients(self._call(inputs))

    def time_empty_call(self) -> float:
        return torch_tensors.time_empty_call()
