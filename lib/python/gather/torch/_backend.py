"""torch.compile's back end. It rewrites Dynamo's graph before autograd, so each gradient is ours too."""

import logging
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from gather.torch import _functional

log = logging.getLogger("gather.torch")

# By a node's target, which for a method is its name.
SPELLINGS: dict[object, Callable[..., Tensor]] = {
    torch.nn.functional.embedding: _functional.embedding,
    torch.nn.functional.embedding_bag: _functional.embedding_bag,
    torch.embedding: _functional.aten_embedding,
    torch.index_select: _functional.index_select,
    "index_select": _functional.index_select,
    torch.gather: _functional.gather,
    "gather": _functional.gather,
    operator.getitem: _functional.subscript,
}


def _example(node: fx.Node) -> Any:
    return node.meta.get("example_value")


def _is_lookup(node: fx.Node) -> bool:
    if node.op not in ("call_function", "call_method") or node.target not in SPELLINGS:
        return False
    return sum(isinstance(_example(each), Tensor) for each in node.all_input_nodes) > 1


def _check_fit(node: fx.Node) -> None:
    """Tries our spelling on Dynamo's tensors, which have no elements. It raises what stands in the way."""
    from torch._subclasses import FakeTensor

    theirs = _example(node)
    for tensor in (theirs, *map(_example, node.all_input_nodes)):
        if isinstance(tensor, Tensor) and (
            type(tensor) is not FakeTensor
            or tensor.layout != torch.strided
            or tensor.device.type not in ("cpu", "cuda")
            or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        ):
            raise TypeError("a tensor is not a plain one on the CPU or CUDA")
    # Later views were traced for its strides.
    if not theirs.is_contiguous():
        raise ValueError("PyTorch's result is not contiguous")
    arguments, keywords = fx.node.map_arg((node.args, node.kwargs), _example)
    with theirs.fake_mode, torch.no_grad():
        ours = SPELLINGS[node.target](*arguments, **keywords)
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        raise ValueError("PyTorch's result has another shape or type")


def _rewrite(module: fx.GraphModule) -> None:
    for node in filter(_is_lookup, module.graph.nodes):
        try:
            _check_fit(node)
        except (TypeError, ValueError) as reason:
            log.info("%s is left to PyTorch: %s", node.name, reason)
            continue
        log.info("%s is sent to gather", node.name)
        node.op, node.target = "call_function", SPELLINGS[node.target]
    module.recompile()


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="gather")` runs.

    PyTorch's own kernels run the other ops, or with `options={"rest": "inductor"}` or one of its modes, Inductor's.

    >>> lookup = torch.compile(lambda table, ids: table[ids] + 1, backend=gather.torch.backend)
    >>> lookup(torch.tensor([10, 20]), torch.tensor([1, -2])).tolist()
    [21, 11]
    """
    if options not in (None, {}, {"rest": "eager"}, {"rest": "inductor"}):
        raise ValueError(f"gather's one option is rest, which is 'eager' or 'inductor', but got {options}")
    for each in module.modules():
        if isinstance(each, fx.GraphModule):
            _rewrite(each)
    compiled: Callable[..., Any] = module.forward
    if mode or options == {"rest": "inductor"}:
        settings = torch._inductor.list_mode_options(mode or "default")
        compiled = torch._inductor.compile(module, list(example_inputs), settings)
    return compiled
