"""Each op's gradient, in terms of the others."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gather._kernels import overloads
from gather._spelling import OPS
from gather.torch._shapes import take_dimensions

Run = Callable[[str, tuple[Any, ...], tuple[Any, ...], None], Any]
Arguments = dict[str, Any]
Gradients = dict[str, Tensor | None]


class Backward(NamedTuple):
    """One op's turn in a backward pass."""

    op: str
    arguments: Arguments  # as the op had them, but that data may have lost its elements
    wanted: set[str]
    grad: Tensor
    run: Run

    def _arguments_of(self, op: str, changes: Arguments) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        given = {"accumulate": False, "sparse": False, "widen": False, **self.arguments, **changes}
        return tuple(given[name] for name in OPS[op].operands), tuple(given[name] for name in OPS[op].clauses)

    def call(self, op: str, **changes: Any) -> Any:
        """Another op, on the arguments of the same names."""
        return self.run(op, *self._arguments_of(op, changes), None)

    def call_for_coo(self, op: str) -> Any:
        operands, clauses = self._arguments_of(op, {"grad": self.grad})
        return getattr(torch.ops.gather, f"{op}_coo").default(*operands, *clauses)


def _of_copy(turn: Backward) -> Gradients:
    if turn.arguments.get("sparse"):
        return {"data": turn.call_for_coo("sparse_grad")}
    return {"data": turn.call(f"{turn.op}_grad", grad=turn.grad)}


def _of_bag(turn: Backward) -> Gradients:
    found: Gradients = {}
    if "data" in turn.wanted and turn.arguments["sparse"]:
        found["data"] = turn.call_for_coo("sparse_bag_grad")
    elif "data" in turn.wanted:
        found["data"] = turn.call("bag_grad", grad=turn.grad)
    if "weights" in turn.wanted:
        found["weights"] = turn.call("bag_weights_grad", grad=turn.grad)
    return found


def _without_padding(turn: Backward) -> Tensor:
    """The padding index may lie outside the table, so it is not looked up."""
    data, indices = turn.grad, turn.arguments["indices"]
    axis, batch_dims = take_dimensions(data, indices, turn.arguments["axis"], turn.arguments["batch_dims"])
    is_padding = indices == turn.arguments["padding"]
    taken: Tensor = turn.call("take", data=data, indices=indices.masked_fill(is_padding, 0))
    between, after = [1] * (axis - batch_dims), [1] * (data.dim() - axis - 1)
    shape = (*indices.shape[:batch_dims], *between, *indices.shape[batch_dims:], *after)
    return taken.masked_fill(is_padding.reshape(shape), 0)


def _of_gradient(turn: Backward) -> Gradients:
    found: Gradients = {"data": turn.grad if turn.arguments["accumulate"] else None}
    if "grad" in turn.wanted and turn.arguments.get("padding") is not None:
        found["grad"] = _without_padding(turn)
    elif "grad" in turn.wanted:
        found["grad"] = turn.call(turn.op.removesuffix("_grad"), data=turn.grad)
    return found


def _refuse(turn: Backward) -> Gradients:
    raise NotImplementedError(f"gather.{turn.op} has no gradient")


RULES: dict[str, Callable[[Backward], Gradients]] = {
    **dict.fromkeys(("take", "elements", "nd"), _of_copy),
    **dict.fromkeys(("take_grad", "elements_grad", "nd_grad"), _of_gradient),
    "bag": _of_bag,
}


def _remember(ctx: Any, op: str, arrays: tuple[Any, ...], clauses: tuple[Any, ...]) -> None:
    data, indices, *of_bag = arrays[OPS[op].operands[0] == "grad" :]
    offsets, weights = of_bag or (None, None)
    # A table that is not read again may be changed before the backward pass, as in PyTorch.
    reads_data = op == "bag" and (clauses[0] == "max" or (weights is not None and weights.requires_grad))
    ctx.op, ctx.clauses, ctx.data_shape, ctx.data_type = op, clauses, data.shape, data.dtype
    ctx.save_for_backward(data if reads_data else None, indices, offsets, weights)


def _gradients(ctx: Any, grad: Tensor, run: Run) -> list[Tensor | None]:
    """One for each operand."""
    roles, clauses = OPS[ctx.op]
    data, indices, offsets, weights = ctx.saved_tensors
    if data is None:
        data = grad.new_empty_strided(ctx.data_shape, [0] * len(ctx.data_shape), dtype=ctx.data_type)
    arguments = {"data": data, "indices": indices, "offsets": offsets, "weights": weights}
    arguments.update(zip(clauses, ctx.clauses, strict=True))
    wanted = {role for role, is_wanted in zip(roles, ctx.needs_input_grad, strict=False) if is_wanted}
    found = RULES.get(ctx.op, _refuse)(Backward(ctx.op, arguments, wanted, grad, run))
    return [found.get(role) if role in wanted else None for role in roles]


def register(name: str, op: str, run: Run, library: torch.library.Library) -> None:
    count = len(OPS[op].operands)

    def remember(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, op, inputs[:count], inputs[count:])

    def backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        return (*_gradients(ctx, grad, run), *[None] * len(ctx.clauses))

    torch.library.register_autograd(f"gather::{name}", backward, setup_context=remember, lib=library)


class Gather(torch.autograd.Function):
    """The same without the dispatcher, in a fraction of the time. It takes the operands, then (op, clauses, run)."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        arrays, (op, clauses, ctx.run) = arguments[:-1], arguments[-1]
        _remember(ctx, op, arrays, clauses)
        return overloads(op, clauses).call(arrays, None)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return (*_gradients(ctx, grads[0], ctx.run), None)
