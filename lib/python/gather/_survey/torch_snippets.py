"""Writes a node of a torch.export graph as the op of torch-mlir's dialect."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from gather._survey.snippet import Snippet, Value, quoted, tensor_type
from gather._survey.torch_tensors import element_of, to_array

# PyTorch traces as if a dynamic size were at least this, but lets it be smaller when the program is run.
ASSUMED_LEAST_SIZE = 2


def positional_arguments(node: Node) -> list[Any]:
    """All of the op's, with the defaults filled in."""
    target: Any = node.target
    rest = target._schema.arguments[len(node.args) :]
    return [*node.args, *(node.kwargs.get(each.name, each.default_value) for each in rest)]


def _interval(size: int | torch.SymInt, ranges: dict[Any, Any]) -> str:
    if isinstance(size, int):
        return "?"
    allowed = {
        symbol: ValueRanges(each.lower if each.lower > ASSUMED_LEAST_SIZE else 0, each.upper)
        for symbol, each in ranges.items()
    }
    if not size.node.expr.free_symbols <= allowed.keys():
        return "?"
    found = bound_sympy(size.node.expr, allowed)
    low, high = (
        int(each) if each.is_Integer and abs(each) < 2**62 else None for each in (found.lower, found.upper)
    )
    return (
        "?"
        if high is None and max(low or 0, 0) == 0
        else f"[{max(low or 0, 0)}, {'?' if high is None else high}]"
    )


def _type(example: torch.Tensor, ranges: dict[Any, Any]) -> str:
    intervals = [_interval(size, ranges) for size in example.shape]
    bounds = f"#gather.bounds<{', '.join(intervals)}>" if set(intervals) - {"?"} else ""
    return tensor_type(example.shape, element_of(example.dtype) or "", bounds)


def write(
    node: Node, ranges: dict[Any, Any], constant_of: Callable[[Node], torch.Tensor | None]
) -> tuple[Snippet, list[Node]] | None:
    """The snippet, and the nodes that are its arguments. None if an operand is no tensor of ours."""
    results = node.meta["val"] if isinstance(node.meta.get("val"), tuple | list) else [node.meta.get("val")]
    examples = [*results, *(each.meta.get("val") for each in node.all_input_nodes)]
    if not all(isinstance(each, torch.Tensor) and element_of(each.dtype) for each in examples):
        return None
    snippet, arguments = Snippet(), []
    # A table stays an argument, unless its elements could be folded.
    table = node.args[0] if any(constant_of(each) is None for each in node.all_input_nodes) else None

    def operand(value: Any) -> Value:
        if isinstance(value, Node):
            constant = None if value is table else constant_of(value)
            if constant is not None:
                return snippet.constant(to_array(constant), element_of(constant.dtype) or "")
            arguments.append(value)
            return snippet.argument(_type(value.meta["val"], ranges))
        if isinstance(value, list | tuple):
            entries = [operand(each) for each in value]
            return snippet.op("torch.prim.ListConstruct", entries, "!torch.list<optional<vtensor>>")
        if value is None:
            return snippet.op("torch.constant.none", [], "!torch.none")
        kind = "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "str"
        written = quoted(str(value)) if kind == "str" else str(value).lower()
        return snippet.op(f"torch.constant.{kind}", [], f"!torch.{kind}", attributes={"value": written})

    operands = [operand(each) for each in positional_arguments(node)]
    # The result's sizes are left to our inference.
    types = [tensor_type("?" * each.ndim, element_of(each.dtype) or "") for each in results]
    snippet.op(f"torch.{str(node.target).removesuffix('.default')}", operands, *types)
    return snippet, arguments
